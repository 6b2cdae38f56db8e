"""The model file: old ones still open, and damaged or forged ones are refused."""

import contextlib
import copy
import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import medfast
from medfast import InputError
from medfast.deployment import container
from medfast.deployment.container import read_container, write_container
from medfast.evaluation.catalog import MODELS
from tests.deployment.patients import patients
from tests.tables.test_formats import damage

VERSION_1 = Path(__file__).with_name("version1")
ROWS = VERSION_1 / "rows.csv"


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_give_their_probabilities(name):
    expected = json.loads((VERSION_1 / "expected.json").read_text())[name]
    model = medfast.load(VERSION_1 / f"{name}.medfast")
    np.testing.assert_allclose(model.predict_proba(ROWS), expected["probabilities"], atol=1e-5)
    assert model.predict(ROWS)["prediction"].tolist() == expected["predictions"]


def test_every_model_is_the_same_in_a_new_process(tmp_path):
    before = {}
    for name in MODELS:
        model = medfast.train(patients(40), model=name, folds=2, output=tmp_path / name)
        before[name] = model.predict_proba(ROWS).tolist()
        assert (model.n_patient_rows > 0) == (name in ("knn", "svm", "svm-pso"))
    code = (
        "import json, sys, medfast; rows, *names = sys.argv[1:];"
        "print(json.dumps({n: medfast.load(n).predict_proba(rows).tolist() for n in names}))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, ROWS, *MODELS], cwd=tmp_path)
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


def test_other_files_are_refused(model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    with pytest.raises(InputError, match="cannot read"):
        medfast.load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(InputError, match="not a medfast model"):
        medfast.load(path)
    write_container(path, {"class": "Path", "state": {}}, [])
    with pytest.raises(InputError, match="unknown kind of value, Path"):
        medfast.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", 2)
        model.save(path)
    with pytest.raises(InputError, match=r"version 2.*newer medfast"):
        medfast.load(path)
    monkeypatch.setattr(container, "MAX_MODEL_BYTES", 1000)
    for action in (lambda: medfast.load(VERSION_1 / "knn.medfast"), lambda: model.save(path)):
        with pytest.raises(InputError, match="the limit is 1,000"):
            action()


def test_a_parameter_that_the_file_lacks_takes_its_default(tmp_path):
    content, arrays = read_container(VERSION_1 / "knn.medfast")
    del content["state"]["pipeline"]["state"]["estimator"]["state"]["tie_break"]
    write_container(tmp_path / "model", content, arrays)
    assert medfast.load(tmp_path / "model").pipeline.estimator.tie_break == "nearest"


VALUES = [None, True, -1, 0, 2, 2**31, 10**30, 0.5, "x", [], [[1]], {"array": 0}, {"float": "nan"}]


def places(node):
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def forge(content, arrays, generator):
    content, arrays = copy.deepcopy(content), list(arrays)
    at = generator.randrange(len(arrays))
    if generator.random() < 0.5:
        estimator = content["state"]["pipeline"]["state"]["estimator"]
        node, key = generator.choice(list(places(generator.choice([content, estimator]))))
        node[key] = generator.choice(VALUES)
    elif generator.random() < 0.5 and arrays[at].size:
        arrays[at] = arrays[at].copy()
        value = np.array(generator.choice([-1, 0, 1, 7, 2**31 - 1])).astype(arrays[at].dtype)
        arrays[at].flat[generator.randrange(arrays[at].size)] = value
    else:
        array = arrays[at]
        arrays[at] = generator.choice([array[1:], array.T, array[None], array > 0, array[:0]])
    return content, arrays


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_a_forged_file_with_a_right_checksum_works_or_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    generator, rows = random.Random(name), patients(12)
    original = read_container(VERSION_1 / f"{name}.medfast")
    n_trials, n_worked = 60, 0
    for _ in range(n_trials):
        write_container(tmp_path / "model", *forge(*original, generator))
        with contextlib.suppress(InputError):
            medfast.load(tmp_path / "model").predict(rows)
            n_worked += 1
    assert 0 < n_worked < n_trials


def test_a_damaged_table_is_scored_or_refused(tmp_path):
    generator, model = random.Random(0), medfast.load(VERSION_1 / "naive-bayes.medfast")
    n_trials, n_worked = 100, 0
    for _ in range(n_trials):
        (tmp_path / "rows").write_bytes(damage(ROWS.read_bytes(), generator))
        with contextlib.suppress(InputError):
            assert np.allclose(model.predict_proba(tmp_path / "rows").sum(axis=1), 1)
            n_worked += 1
    assert 0 < n_worked < n_trials
