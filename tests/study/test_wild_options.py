"""Whatever an option of a study is given, the study runs or the error is one for its user."""

from contextlib import suppress

import numpy as np
import pytest

import medfast
from medfast.options import CompareKeywords
from tests.study.tables import hospitals

VALUES = [
    10**9,
    2**63,
    1e308,
    np.inf,
    np.nan,
    0,
    -1,
    1e-320,
    "",
    "text",
    "x0=",
    [],
    [None],
    object(),
]
FRAME = hospitals((20, 20, 20)).assign(days=np.arange(1, 61))
#: What an option needs beside it.
BESIDE = {
    "time": {"horizon": 30},
    "horizon": {"time": "days"},
    "censored": {"time": "days", "horizon": 30},
}


# Any text may be a scheduler's address, and none is to be tried.
@pytest.mark.parametrize("name", sorted(CompareKeywords.__annotations__.keys() - {"scheduler"}))
def test_a_wild_option_is_refused_or_gives_a_study(name):
    for value in VALUES:
        options = {"models": [], "folds": 2} | BESIDE.get(name, {}) | {name: value}
        with suppress(medfast.InputError, FileNotFoundError):
            study = medfast.compare(FRAME, "ill", **options)
            assert study.models["majority"].scores.metrics["auc"].value == 0.5, value
