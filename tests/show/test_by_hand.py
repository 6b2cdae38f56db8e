"""What `show` states is the model: worked by hand, it gives the probabilities of `predict`."""

import json

import numpy as np
import pandas as pd
import pytest

import medfast
from tests.show.by_hand import from_json, from_text, known
from tests.show.clinic import CASES, clinic, new_patients
from tests.show.conftest import VERSION_1, trained


def predicted(model, rows):
    """Each row that gets a prediction, and its probabilities by class."""
    table = model.predict_proba(rows, extrapolate=True)
    pairs = zip(rows.to_dict("records"), table, strict=True)
    found = [(row, dict(zip(model.classes, p, strict=True))) for row, p in pairs if p[0] >= 0]
    assert len(found) >= len(rows) - 1
    return found


@pytest.mark.parametrize("case", CASES)
def test_the_json_gives_the_probabilities(cases, case):
    model, rows = cases[case]
    shown = json.loads(json.dumps(model.show().to_dict(), allow_nan=False))
    for row, expected in predicted(model, rows):
        assert from_json(shown, row) == pytest.approx(expected, abs=1e-9)
    example = shown["example"]
    assert from_json(shown, example["values"]) == pytest.approx(example["probabilities"], abs=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_so_does_the_printed_equation(cases, case):
    model, rows = cases[case]
    text, inputs, book = str(model.show()), model.show().to_dict()["inputs"], model.codebook
    for row, expected in predicted(model, rows):
        values = {item["column"]: known(item, row[item["column"]]) for item in inputs}
        named = {book.title(name): book.level(name, value) for name, value in values.items()}
        found = from_text(text, named)
        assert found == pytest.approx({name: expected[name] for name in found}, abs=1e-5)


def meets(condition, item, value):
    if (value := known(item, value)) is None:
        return condition["missing"]
    if "levels" in condition:
        return value in condition["levels"]
    above, at_most = condition["above"], condition["at_most"]
    return (above is None or value > above) and (at_most is None or value <= at_most)


@pytest.mark.parametrize("name", ["tree", "decision-table"])
@pytest.mark.parametrize("n_classes", [2, 3, None])
def test_a_row_meets_one_rule_which_gives_its_probabilities(name, n_classes):
    if n_classes is None:
        model, rows = (
            medfast.load(VERSION_1 / f"{name}.medfast"),
            pd.read_csv(VERSION_1 / "rows.csv"),
        )
    else:
        table = clinic(n_classes=n_classes, n_rows=600)
        model, rows = trained(name, table), pd.concat([new_patients(), table.head(150)])
    shown = model.show().to_dict()
    inputs = {item["column"]: item for item in shown["inputs"]}
    rules = [rule for rule in shown["rules"] if rule["conditions"] is not None]
    assert len(rules) > 1
    for row, expected in predicted(model, rows):
        (met,) = [
            rule
            for rule in rules
            if all(meets(c, inputs[c["column"]], row[c["column"]]) for c in rule["conditions"])
        ] or [rule for rule in shown["rules"] if rule["conditions"] is None]
        assert met["probabilities"] == pytest.approx(expected, abs=1e-12)
    assert np.sum([rule["rows"] for rule in rules]) == shown["rows"]
