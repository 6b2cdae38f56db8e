import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from medfast import DecisionTableClassifier
from tests.models.test_bayes import table
from tests.reference import rules as reference


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("missing", "patience"), [(0, 5), (0.1, 5), (0.1, 1)])
def test_matches_the_reference(seed, missing, patience):
    X, y = table(150, 7, seed, missing)
    X = X.round(1)
    cuts = [reference.mdl_cuts(x[~np.isnan(x)], y[~np.isnan(x)]) for x in X.T]
    keys = np.column_stack(list(map(reference.bins, X.T, cuts)))
    columns, accuracy = reference.best_first(keys, y, patience)

    model = DecisionTableClassifier(patience).fit(X, y)
    assert (model.columns_.tolist(), model.search_score_) == (columns, accuracy)
    assert_allclose(np.concatenate(model.cuts_), np.concatenate([cuts[c] for c in columns]))
    new = table(200, 7, seed + 9, missing=0.2)[0]
    new_keys = np.column_stack(list(map(reference.bins, new.T, cuts)))
    matches = (new_keys[:, None, columns] == keys[:, columns]).all(axis=2)
    counts = matches @ np.eye(3)[y] + np.bincount(y) / len(y)
    assert_allclose(model.predict_proba(new), counts / counts.sum(axis=1, keepdims=True))


def test_a_constant_column_leaves_the_priors():
    model = DecisionTableClassifier().fit(np.ones((4, 1)), [0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1], [3]]), [[0.25, 0.75]] * 2)
    assert model.table_.to_dict("records") == [{"rows_0": 1, "rows_1": 3, "prediction": 1}]


def test_finds_a_pair_of_columns_and_ignores_an_identifier():
    X = pd.DataFrame({"id": map(str, range(40)), "a": list("xxyy") * 10, "b": ["u", None] * 20})
    model = DecisionTableClassifier().fit(X, [0, 1, 1, 0] * 10)
    assert model.table_.to_numpy().tolist() == [
        ["x", "missing", 0, 10, 1],
        ["x", "u", 10, 0, 0],
        ["y", "missing", 10, 0, 0],
        ["y", "u", 0, 10, 1],
    ]
    assert_allclose(model.predict_proba(X.assign(a="z")), 0.5)


def test_numbers_can_be_declared_categories():
    X = pd.DataFrame({"ward": [7.0, 12, 30, np.nan] * 3})
    y = [0, 1, 0, 1] * 3
    declared = DecisionTableClassifier(categorical_features=["ward"]).fit(X, y)
    assert declared.table_["ward"].tolist() == ["missing", "7", "12", "30"]
    assert declared.table_.equals(DecisionTableClassifier().fit(X.astype("category"), y).table_)


def test_bins_can_be_read():
    model = DecisionTableClassifier().fit(np.arange(60)[:, None], np.repeat([0, 1, 2], 20))
    assert model.table_["x0"].tolist() == ["<= 19.5", "(19.5, 39.5]", "> 39.5"]


def test_units_and_threads_do_not_matter():
    X, y = table(5000)
    expected = DecisionTableClassifier(n_threads=1).fit(X, y).predict_proba(X)
    assert_array_equal(
        DecisionTableClassifier(n_threads=3).fit(X * 1e9, y).predict_proba(X * 1e9), expected
    )


def test_damaged_state_is_refused():
    X, y = table(200)
    model = DecisionTableClassifier().fit(X, y)
    model.columns_ = model.columns_ + 99
    with pytest.raises(ValueError, match="do not fit"):
        model.predict(X)
