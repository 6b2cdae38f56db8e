import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import medfast
from medfast.data.dataset import Dataset
from medfast.data.outcome import Outcome
from medfast.data.schema import Schema
from medfast.options import CompareOptions
from medfast.report import phrases
from medfast.report.validation_page import validation_html
from medfast.stats.intervals import Estimate
from medfast.study.external import ColumnShift, ValidationResult, evaluate
from tests.report.pages import MARKUP, Page

CLASSES = ["well", "ill"]


def validation(slope=1.0, offset=0.0, one_class=False):
    rng = np.random.default_rng(1)
    odds = rng.normal(0, 1.5, 600)
    labels = ((rng.random(600) < expit(odds)) | one_class).astype(np.int32)
    risk = expit(slope * odds + offset)
    probabilities = np.column_stack([1 - risk, risk])
    shifts = [
        ColumnShift("age", "54 (9)", "55 (8)", 0.1, 0, 0, 0.01),
        ColumnShift(MARKUP, "246 (52)", "0 (0)", -6.7, 0, 0, 1),
        ColumnShift("vessels", "0.7 (0.9)", "–", math.nan, 0.01, 1, 0),
    ]
    data = Dataset(Schema([]), np.empty((600, 0)), Outcome(labels, CLASSES, positive=1))
    return ValidationResult(
        **vars(evaluate(data, probabilities, CompareOptions())),
        model="logistic",
        title="Logistic",
        target="disease",
        findings=[],
        training_counts={"well": 160, "ill": 140},
        shifts=shifts,
    )


def test_a_drop_and_its_likely_causes_are_named():
    result = replace(validation(offset=1), expected={"auc": Estimate(0.95, 0.92, 0.97)})
    text = Page(validation_html(result)).text
    assert f"the AUC is {result.scores.metrics['auc'].value:.3f}" in text
    assert "lower than the 0.950 found in development" in text
    assert "too high on average" in text
    assert f"differ markedly from the training table: {MARKUP}, vessels." in text
    assert "nan" not in text.split()


def test_a_table_of_one_class():
    text = Page(validation_html(validation(one_class=True))).text
    assert "all of one class" in text
    assert "ROC curve" not in text


@pytest.mark.parametrize(
    ("slope", "offset", "words"),
    [(1, 0, "no clear sign"), (3, 0, "too extreme"), (0.3, 0, "too cautious"), (1, -1, "too low")],
)
def test_calibration_in_words(slope, offset, words):
    assert words in phrases.calibration(validation(slope, offset).scores, "ill")


def test_a_threshold_gives_its_counts_unless_a_class_has_few_patients():
    model, table = medfast.train(model="logistic", threshold=0.2), medfast.inspect().frame
    result = model.validate(table.head(200))
    text, point = Page(result.to_html()).text, result.operating_point
    assert "at a threshold of 0.2" in text
    assert f"or more {point.true_positives:.0f} {point.false_positives:.0f} " in text
    few = pd.concat([table.head(3), table[table["diagnosis"] == "benign"]])
    text = Page(model.validate(few).to_html()).text
    assert "Sensitivity – " in text
    assert "0.2 or more" not in text
