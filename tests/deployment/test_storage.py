"""The model file: old ones still open, and damaged or forged ones are refused."""

import contextlib
import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import medfast
from medfast import InputError
from medfast.deployment.file import container
from medfast.deployment.file.container import read_container, write_container
from medfast.pipeline.catalogue import CATALOGUE
from tests.deployment.forgery import forge, uses
from tests.deployment.patients import patients
from tests.tables.test_formats import damage

VERSION_1 = Path(__file__).with_name("version1")
ROWS = VERSION_1 / "rows.csv"
VERSION_2 = VERSION_1.with_name("version2")
FILES = sorted(VERSION_1.parent.glob("version*/*.medfast"))


@pytest.mark.parametrize("path", FILES, ids=lambda p: "/".join(p.parts[-2:]))
def test_saved_files_give_their_probabilities(path, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    model = medfast.load(path)
    np.testing.assert_allclose(model.predict_proba(ROWS), expected["probabilities"], atol=1e-5)
    assert model.predict(ROWS)["prediction"].tolist() == expected["predictions"]
    model.save(tmp_path / "again")
    assert read_container(tmp_path / "again")[0] == 2
    assert medfast.load(tmp_path / "again").predict(ROWS).equals(model.predict(ROWS))


def test_a_saved_model_consults_no_catalogue():
    expected = medfast.load(VERSION_1 / "svm.medfast").predict(ROWS)
    with patch.dict(CATALOGUE, clear=True):
        model = medfast.load(VERSION_1 / "svm.medfast")
        assert model.predict(ROWS).equals(expected)
        assert repr(model).startswith("Support vector machine (svm)")


def test_every_model_is_the_same_in_a_new_process(tmp_path):
    before = {}
    for name in CATALOGUE:
        model = medfast.train(patients(40), model=name, folds=2, output=tmp_path / name)
        before[name] = model.predict_proba(ROWS).tolist()
        assert (model.n_patient_rows > 0) == (name in ("knn", "svm", "svm-pso"))
    code = (
        "import json, sys, medfast; rows, *names = sys.argv[1:];"
        "print(json.dumps({n: medfast.load(n).predict_proba(rows).tolist() for n in names}))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, ROWS, *CATALOGUE], cwd=tmp_path)
    assert json.loads(output) == before


def test_any_cut_or_changed_byte_is_noticed(model, tmp_path):
    path = tmp_path / "model"
    model.save(path)
    content = path.read_bytes()
    for at in [*range(40), *range(40, len(content), 97), len(content) - 1]:
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"damaged|not a medfast model"):
                medfast.load(path)


def stored_knn(path, **changes):
    medfast.load(VERSION_1 / "knn.medfast").save(path)
    _, content = read_container(path)
    content["pipeline"]["predictor"]["estimator"] |= changes
    return content


def test_other_files_are_refused(model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    with pytest.raises(InputError, match="cannot read"):
        medfast.load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(InputError, match="not a medfast model"):
        medfast.load(path)
    write_container(path, stored_knn(path, estimator="Path"))
    with pytest.raises(InputError, match="estimator: Path is unknown"):
        medfast.load(path)
    with monkeypatch.context() as context:
        context.setattr(container, "FORMAT_VERSION", 3)
        model.save(path)
    with pytest.raises(InputError, match=r"version 3.*newer medfast"):
        medfast.load(path)
    monkeypatch.setattr(container, "MAX_MODEL_BYTES", 1000)
    for action in (lambda: medfast.load(VERSION_1 / "knn.medfast"), lambda: model.save(path)):
        with pytest.raises(InputError, match="the limit is 1,000"):
            action()


def test_a_parameter_that_the_file_lacks_takes_its_default(tmp_path):
    path = tmp_path / "model"
    write_container(path, stored_knn(path, parameters={"n_neighbors": 15}))
    assert medfast.load(path).pipeline.predictor.estimator.tie_break == "nearest"


def forged(name, path):
    """The contents of a file of that model, and a call that loads them as they are by then."""
    _, content = read_container(VERSION_2 / f"{name}.medfast")
    return content, lambda: write_container(path, content) or medfast.load(path)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("logistic", lambda pipeline: pipeline["transform"]["scaling"]["level"]),
        ("logistic", lambda pipeline: pipeline["transform"]["scaling"]["fill"]),
        ("forest", lambda pipeline: pipeline["predictor"]["branch_category"]),
        ("blend", lambda p: p["predictor"]["members"][-1]["predictor"]["branch_category"]),
    ],
)
def test_a_code_cannot_size_an_allocation(name, place, tmp_path):
    content, load = forged(name, tmp_path / "model")
    place(content["pipeline"])[-1] = 2**31 - 2
    with pytest.raises(InputError, match="a category that no column has"):
        load()


def test_a_card_cannot_have_totals_without_end(tmp_path):
    content, load = forged("points", tmp_path / "model")
    content["pipeline"]["predictor"]["point_scale"]["per_point"] = 1e-9
    with pytest.raises(InputError, match="too many points"):
        load()


def test_an_array_serves_once(tmp_path):
    content, load = forged("logistic", tmp_path / "model")
    content["summary"]["importance"] = [["age", {"array": 0}]]
    with pytest.raises(InputError, match=r"not a valid model.*KeyError"):
        load()


def test_a_leaf_that_holds_no_probabilities_is_noticed_when_a_row_reaches_it(tmp_path):
    content, load = forged("tree", tmp_path / "model")
    trees, link = content["pipeline"]["predictor"], content["pipeline"]["link"]
    link["calibration"] = None
    of_blanks = load().pipeline.predict_proba(np.full((1, 4), np.nan))
    trees["values"][(trees["values"] != of_blanks).any(axis=1)] = 0.9
    model = load()
    with pytest.raises(InputError, match="no probabilities"):
        model.predict(patients())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", FILES, ids=lambda p: "/".join(p.parts[-2:]))
def test_a_forged_file_with_a_right_checksum_works_or_is_refused(source, tmp_path, monkeypatch):
    version, original = read_container(source)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(container, "FORMAT_VERSION", version)
    generator, path = random.Random(source.stem), tmp_path / "model"
    n_trials, n_loaded = 40, 0
    for _ in range(n_trials):
        write_container(path, forge(original, generator))
        with contextlib.suppress(InputError):
            quick, slow = uses(medfast.load(path), tmp_path)
            n_loaded += 1
            for use in quick + [generator.choice(slow)] * (generator.random() < 0.3):
                with contextlib.suppress(InputError):
                    use()
    assert 0 < n_loaded < n_trials


def test_a_damaged_table_is_scored_or_refused(tmp_path):
    generator, model = random.Random(0), medfast.load(VERSION_1 / "naive-bayes.medfast")
    n_trials, n_worked = 100, 0
    for _ in range(n_trials):
        (tmp_path / "rows").write_bytes(damage(ROWS.read_bytes(), generator))
        with contextlib.suppress(InputError):
            assert np.allclose(model.predict_proba(tmp_path / "rows").sum(axis=1), 1)
            n_worked += 1
    assert 0 < n_worked < n_trials
