"""Columns that trip up other libraries, against every estimator whose method can ignore them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.estimators import ESTIMATORS, answers, configured, table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

COUNTING = ["bayes", "kernel bayes", "soft set", "decision table", "tree", "fisher-hmm"]
# No random number of theirs belongs to a column or a class.
UNIT_FREE = [*COUNTING, "fisher selector", "hmm classifier"]
BINNED_NETS = ["rough net", "in-rnn"]

# On a grid, as measurements are, so that values and gaps tie. The classes are equally large.
X, y = table(120, 6)
X = np.round(64 * (2 * X + np.random.default_rng(1).normal(size=X.shape))) / 64
PLAIN = X, y
# Each change, and the estimators whose answers it must leave alone.
CHANGES = {
    "other units": ((X * [1e9, 1, 1, 1, 1, 1], y), [*UNIT_FREE, *BINNED_NETS]),
    "1e-30 beside 1e30": ((X * [1e-30, 1e30, 1, 1, 1, 1], y), [*UNIT_FREE, *BINNED_NETS]),
    "offset": ((X + 1.7e9, y), [*UNIT_FREE, "knn", "in-rnn"]),
    "constant column": (
        (np.c_[X, np.full(120, 1.7e9 + 0.1)], y),
        [*COUNTING, "knn", "fisher selector", "consensus selector"],
    ),
    "duplicate columns": (
        (np.c_[X, X[:, :2]], y),
        ["decision table", "tree", "fisher-hmm", "fisher selector"],
    ),
    "huge outlier": ((np.vstack([np.full(6, 1e30), X[1:]]), y), []),
    "renamed labels": (
        (X, np.array(["c", "b", "a"])[y]),
        [*UNIT_FREE, "knn", "consensus selector"],
    ),
}


def outcome(name, X, y):
    """The columns that a selector keeps, or the scores with classes in order of appearance."""
    rows = X[:, None] if name == "hmm classifier" else X
    model = configured(ESTIMATORS[name], random_state=0, max_iter=30).fit(rows, y)
    if hasattr(model, "get_support"):
        return model.get_support(indices=True)
    if name == "points":  # which has two classes of its own
        return answers(model, rows)
    return answers(model, rows)[:, model.classes_.searchsorted(list(dict.fromkeys(y)))]


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if not name.endswith(" hmm")])
def test_a_change_that_the_method_cannot_see_changes_nothing(name):
    expected = outcome(name, *PLAIN)
    for change, (changed, unmoved) in CHANGES.items():
        if name in unmoved:
            assert_allclose(outcome(name, *changed), expected, atol=1e-5, err_msg=change)
        elif name == "mlp" and np.abs(changed[0]).max() >= 1e30:
            with pytest.raises(ValueError, match="scale the columns"):
                outcome(name, *changed)
        else:
            assert np.isfinite(outcome(name, *changed)).all(), change


@pytest.mark.parametrize("name", [*COUNTING, "knn", "hmm classifier", "mlp", *BINNED_NETS])
def test_a_constant_column_alone_gives_the_class_shares(name):
    model = configured(ESTIMATORS[name], random_state=0, n_neighbors=4)
    shares = model.fit(np.ones((4, 1)), [0, 1, 1, 1]).predict_proba([[1.0]])
    assert_allclose(shares, [[0.25, 0.75]], atol=0.02 if name in ["mlp", *BINNED_NETS] else 1e-12)


@pytest.mark.parametrize("values", [(1e-9, 5e-8), (1.7e9, 1.7e9 + 30)])
@pytest.mark.parametrize(
    "name", [*COUNTING, "knn", "hmm classifier", "svm", "svm-pso", *BINNED_NETS]
)
def test_close_values_of_different_classes_are_told_apart(name, values):
    rows, labels = np.repeat(values, 10)[:, None], np.repeat([0, 1], 10)
    assert configured(ESTIMATORS[name], random_state=0).fit(rows, labels).score(rows, labels) == 1


@pytest.mark.parametrize("name", [name for name in COUNTING if name != "soft set"])
def test_a_new_category_counts_as_missing(name):
    rows = np.array(["a", "None", "b"], dtype=object)[y, None]
    model = configured(ESTIMATORS[name], random_state=0).fit(rows, y)
    assert model.score(rows, y) == 1
    assert_allclose(*model.predict_proba([["z"], [None]]))
