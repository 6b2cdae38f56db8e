import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from medfast.models.linear.curves import Curves
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.trees import Trees
from tests.deployment.kinds import VERSION_1, new_rows, trained, with_links
from tests.deployment.patients import patients

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

NAMES = ["logistic", "additive", "tree", "forest", "boosting", "blend"]
KINDS = [(name, n_classes) for name in NAMES for n_classes in (2, 3)] + [("cox", 2), ("points", 2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(model, rows, path):
    model.export(path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feeds = {
        given.name: rows[[given.name]].to_numpy(float)
        if given.type == "tensor(double)"
        else rows[[given.name]].fillna("").to_numpy(object)
        for given in session.get_inputs()
    }
    return session.run(["probabilities"], feeds)[0]


def assert_equals_predict(model, rows, path):
    expected = model.predict_proba(rows, extrapolate=True)
    np.testing.assert_allclose(run(model, rows, path), expected, rtol=0, atol=1e-10)


def around(values):
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def at_thresholds(model, column):
    """Rows whose value in a column is each of its thresholds, and the doubles next to them."""
    trees, transform = model.pipeline.predictor, model.pipeline.transform
    at = transform.sources.searchsorted(model.pipeline.schema.names.index(column))
    cuts = np.unique(trees.threshold[(trees.feature == at) & np.isfinite(trees.threshold)])
    if transform.scaling:
        cuts = cuts * transform.scaling.scale[at] + transform.scaling.center[at]
    values = around(around(cuts))
    return new_rows(len(values) + 7)[7:].assign(**{column: values})


@pytest.mark.parametrize(("name", "n_classes"), KINDS)
def test_it_equals_predict_under_every_link(name, n_classes, path):
    rows = new_rows(60)
    rows.loc[7, ["age", "marker", "smoker"]] = np.nan  # which gets no prediction
    rows.loc[8:9, "site"] = "NORTH", "West"
    for model in with_links(trained(name, n_classes)):
        assert_equals_predict(model, rows, path)
    assert run(model, rows[:0], path).shape == (0, n_classes)
    assert_equals_predict(model, rows[:1], path)


@pytest.mark.parametrize("name", ["logistic", "tree", "forest", "boosting"])
def test_version_1_files(name, path):
    assert_equals_predict(medfast.load(VERSION_1 / f"{name}.medfast"), new_rows(), path)


@pytest.mark.parametrize("name", ["tree", "forest", "boosting", "forest.medfast"])
def test_values_on_and_next_to_thresholds(name, path):
    model = medfast.load(VERSION_1 / name) if "." in name else trained(name)
    rows = pd.concat([at_thresholds(model, column) for column in ("age", "marker")])
    assert len(rows) >= 9
    assert_equals_predict(model, rows, path)


def test_knots_on_neighbouring_doubles_and_columns_without_any(path):
    model, cuts = trained("additive"), np.array([50.0, 0.0])
    knots = np.column_stack([np.nextafter(cuts, -np.inf), cuts]).ravel()
    steps = Curves(
        np.array([-1.0]),
        starts=np.array([0, 2, 4, 4, 4], np.int32),
        knots=knots,
        values=np.array([[0.0], [1], [0], [2]]),
        missing=np.array([[0.0], [2], [0], [0]]),
    )
    model = replace(model, pipeline=replace(model.pipeline, predictor=Additive(steps)))
    rows = new_rows(9).assign(age=around(cuts[:1]).repeat(3), marker=np.tile(around(cuts[1:]), 3))
    assert len(np.unique(model.predict_proba(rows)[:, 1])) == 4
    assert_equals_predict(model, rows, path)


@pytest.mark.parametrize("name", ["tree", "blend"])
def test_many_categories_missing_codes_and_odd_names(name, path):
    generator, table = np.random.default_rng(0), patients(900)
    shifts = 15 * (table["outcome"] == "sick")
    table["t1"] = [f"Ü{code}" for code in generator.integers(0, 25, 900) + shifts]
    table.loc[::9, "age"] = -99
    table = table.rename(columns={"age": 'âge "<b>", 年'})
    model = medfast.train(table[:700], "outcome", model=name, missing=-99, folds=2)
    table.loc[::10, "t1"] = "new"
    assert_equals_predict(model, table[700:], path)
    facts = {fact.key: json.loads(fact.value) for fact in onnx.load(path).metadata_props}
    assert facts["classes"] == ["healthy", "sick"]
    assert "Ü39" in facts["categories"]["t1"]


def test_one_column_that_has_the_outputs_name(path):
    table = patients()[["marker", "outcome"]].dropna().rename(columns={"marker": "probabilities"})
    model = medfast.train(table, model="logistic", folds=2)
    found = run(model, table.rename(columns={"probabilities": "probabilities.1"}), path)
    np.testing.assert_allclose(found, model.predict_proba(table), atol=1e-10)


def test_trees_that_are_lone_leaves(path):
    stump = medfast.DecisionTreeClassifier(min_samples_split=9).fit(np.eye(4), [0, 1, 1, 1])
    model = trained("tree")
    model = replace(model, pipeline=replace(model.pipeline, predictor=Trees.of(stump)))
    assert_equals_predict(model, new_rows(), path)


def test_a_forest_is_compact(path):
    run(trained("forest"), new_rows(), path)
    assert path.stat().st_size < 20 * len(trained("forest").pipeline.predictor.feature)
    assert len(onnx.load(path).graph.node) < 100


@pytest.mark.parametrize("name", ["svm", "naive-bayes"])
def test_other_models_are_refused(name, path):
    with pytest.raises(medfast.InputError, match=f"{name} cannot be exported to ONNX"):
        trained(name).export(path)
    assert not path.exists()


def test_a_missing_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "medfast.deployment.onnx.conversion", raising=False)
    with pytest.raises(medfast.InputError, match=r"pip install onnx"):
        trained("logistic").export(path)


def test_the_command_warns_of_a_rare_category(path):
    table = patients()
    table.loc[1:2, "site"] = "east"
    medfast.train(table, model="logistic", folds=2, output=path.with_suffix(".medfast"))
    command = ["export", path.with_suffix(".medfast"), "-o", path]
    assert "site" in CliRunner().invoke(app, [*map(str, command)]).stdout
    assert [item.name for item in onnx.load(path).graph.input] == [*table.columns[1:-1]]
