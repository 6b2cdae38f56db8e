"""Whatever an option is given, using a model ends in a result or an `InputError`."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest

import medfast
from medfast.options import PredictKeywords, UpdateKeywords, ValidateKeywords
from tests.deployment.patients import patients

VALUES = [-1, 1.5, np.nan, np.inf, 10**30, "", "x", [None], object()]
KEYWORDS = {
    "predict": [*PredictKeywords.__annotations__, "data"],
    "validate": [*ValidateKeywords.__annotations__, "target", "negative", "drop"],
    "update": [*UpdateKeywords.__annotations__, "negative"],
    "score": [*ValidateKeywords.__annotations__, "target", "risk"],
}


@pytest.mark.parametrize("name", KEYWORDS)
def test_a_wild_option_works_or_is_refused(model, name):
    call = getattr(medfast if name == "score" else model, name)
    usual = {"data": patients(40, seed=1).assign(risk=np.linspace(0.1, 0.9, 40))}
    usual |= {"score": {"target": "outcome", "risk": "risk"}, "update": {"folds": 2}}.get(name, {})
    call(**usual)
    n_worked, trials = 0, list(product(KEYWORDS[name], VALUES))
    for keyword, value in trials:
        with suppress(medfast.InputError):
            call(**usual | {keyword: value})
            n_worked += 1
    assert 0 < n_worked < len(trials)
