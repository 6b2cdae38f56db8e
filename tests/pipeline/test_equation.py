from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast.pipeline.calibration import Calibration
from medfast.pipeline.equation import Equation


def table(n_classes):
    rng = np.random.default_rng(0)
    age, ward = rng.normal(60, 10, 300), rng.choice(["east", "west", "north"], 300)
    signal = (age - 60) / 10 + (ward == "west") + rng.logistic(size=300)
    return pd.DataFrame(
        {
            "age": np.where(rng.random(300) < 0.1, np.nan, age),
            "smokes": rng.integers(1, 3, 300),
            "sex": rng.choice(["f", "m"], 300, p=[0.3, 0.7]),
            "ward": ward,
            "y": np.array(["a", "b", "c"])[np.digitize(signal, [0, 1.5][: n_classes - 1])],
        }
    )


def wild_rows(model):
    rng = np.random.default_rng(1)
    columns = [
        rng.integers(len(c.categories), size=200)
        if c.categories
        else c.mean + c.sd * rng.standard_cauchy(200)
        for c in model.columns
    ]
    return np.where(rng.random((200, len(columns))) < 0.2, np.nan, np.transpose(columns))


@pytest.mark.parametrize("name", ["logistic", "additive"])
@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (3, None)])
def test_the_equation_gives_the_pipelines_probabilities(name, n_classes, positive):
    model = medfast.train(table(n_classes), "y", model=name, folds=2)
    rows, plain = wild_rows(model), model.pipeline
    link = plain.link.then(Calibration(0.7, np.linspace(0, 1, n_classes)))
    for pipeline in (plain, replace(plain, link=link)):
        equation = Equation.of(pipeline, model.columns, positive)
        assert equation.link.calibration is None
        assert positive is None or equation.classes == [positive]
        expected = pipeline.predict_proba(rows)
        np.testing.assert_allclose(equation.probabilities(rows), expected, atol=1e-12)


def test_so_does_that_of_a_version_1_file():
    paths = list(Path(__file__).parents[1].glob("deployment/version1/logistic*.medfast"))
    assert paths
    for model in map(medfast.load, paths):
        rows, equation = wild_rows(model), Equation.of(model.pipeline, model.columns)
        expected = model.pipeline.predict_proba(rows)
        np.testing.assert_allclose(equation.probabilities(rows), expected, atol=1e-12)
