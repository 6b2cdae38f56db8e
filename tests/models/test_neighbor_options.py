"""k-NN's other distances, its row weights, and the parameters that it shares with scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from medfast import KNNClassifier
from tests.reference import neighbors as reference


def fitted(train, k=5, sample_weight=None, **parameters):
    return KNNClassifier(k, **parameters).fit(train, np.arange(len(train)) % 3, sample_weight)


def normal_table(n_columns=7):
    rng = np.random.default_rng(n_columns)
    return (
        rng.normal(size=(300, n_columns)),
        rng.integers(3, size=300),
        rng.normal(size=(41, n_columns)),
    )


@pytest.mark.parametrize("n_columns", [2, 7])
@pytest.mark.parametrize("weights", [None, "distance"])
@pytest.mark.parametrize(
    "metric",
    [
        "minkowski",
        "p",
        "euclidean",
        "l2",
        "manhattan",
        "cityblock",
        "l1",
        "chebyshev",
        "infinity",
        "cosine",
    ],
)
def test_each_name_means_what_it_does_in_scikit_learn(metric, weights, n_columns):
    X, y, queries = normal_table(n_columns)
    peer = KNeighborsClassifier(metric=metric, p=3, weights=weights).fit(X, y)
    ours = KNNClassifier(**peer.get_params()).fit(X, y)
    assert_array_equal(ours.kneighbors()[1], peer.kneighbors()[1])
    assert_allclose(ours.kneighbors(queries)[0], peer.kneighbors(queries)[0], atol=1e-14)
    assert_allclose(ours.predict_proba(queries), peer.predict_proba(queries), atol=1e-6)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("own", [False, True])
def test_graph_is_that_of_scikit_learn(mode, own):
    X, y, queries = normal_table()
    ours, peer = (
        kind(algorithm="kd_tree", leaf_size=4)
        .fit(X, y)
        .kneighbors_graph(None if own else queries, 3, mode)
        for kind in (KNNClassifier, KNeighborsClassifier)
    )
    assert type(ours) is type(peer)
    assert_array_equal(ours.indices, peer.indices)
    assert_allclose(ours.toarray(), peer.toarray())


@pytest.mark.every_isa
@pytest.mark.parametrize(("n_columns", "k"), [(1, 3), (4, 300), (19, 9)])
def test_equal_cosines_are_ordered_by_index(n_columns, k):
    rows = np.random.default_rng(k).choice([0, 0, 0, 1, 2, 3, -1], size=(611, n_columns))
    rows[[5, -1]] = 0
    found = fitted(rows[:600], k, metric="cosine").kneighbors(rows[600:])[1]
    assert_array_equal(found, reference.cosine_ranking(rows[:600], rows[600:], k))


@pytest.mark.every_isa
def test_cosine_ignores_the_size_of_a_row():
    X, _, queries = normal_table()
    sizes = 2.0 ** np.linspace(-1000, 1000, len(X)).round()[:, None]
    expected = fitted(X, metric="cosine").kneighbors(queries)
    assert_array_equal(fitted(X * sizes, metric="cosine").kneighbors(queries * 2.0**900), expected)
    assert not fitted(X, 1, metric="cosine").kneighbors(X)[0].any()


def test_zeros_are_at_right_angles_to_every_row():
    model = fitted([[-1, 0], [0, 0], [0, 2], [5, 0]], 4, metric="cosine")
    distances, indices = model.kneighbors([[1, 0], [0, 0]])
    assert distances.tolist() == [[0, 1, 1, 2], [1, 1, 1, 1]]
    assert indices.tolist() == [[3, 1, 2, 0], [0, 1, 2, 3]]


def assert_gower(train, queries, is_categorical, k, **parameters):
    model = fitted(train, k, metric="gower", categorical_features=is_categorical, **parameters)
    expected = reference.nearest(reference.gower(train, queries, is_categorical), k)
    assert_array_equal(model.kneighbors(queries), expected)


@pytest.mark.every_isa
@pytest.mark.parametrize("missing", [0, 0.1, 0.8])
@pytest.mark.parametrize(("n_columns", "k", "n_threads"), [(2, 400, 1), (9, 5, 3), (300, 2, 2)])
def test_gower_is_that_of_the_definition(n_columns, k, n_threads, missing):
    rng = np.random.default_rng(k)
    rows = rng.normal(size=(701 + 71, n_columns)) * np.logspace(-30, 30, n_columns)
    rows[:, ::2] = rng.integers(5, size=rows[:, ::2].shape) * 10
    rows[-9:] *= 3
    rows[rng.random(rows.shape) < missing] = np.nan
    assert_gower(rows[:701], rows[701:], np.arange(n_columns) % 4 == 0, k, n_threads=n_threads)


@given(st.data())
def test_gower_on_small_tables_of_any_values(data):
    shape = data.draw(st.integers(2, 40)), data.draw(st.integers(1, 6))
    values = st.floats(width=32, allow_infinity=False) | st.sampled_from([0, 1, np.nan])
    rows = data.draw(arrays(np.float32, shape, elements=values)).astype(float)
    train = rows[: data.draw(st.integers(1, len(rows)))]
    assert_gower(train, rows, data.draw(arrays(bool, shape[1])), len(train))


@pytest.mark.parametrize("unit", [1e-320, 1, 4e307])
def test_gower_takes_any_range(unit):
    model = fitted(np.array([[-4], [4], [2]]) * unit, 3, metric="gower")
    assert_allclose(model.kneighbors([[4 * unit]])[0], [[0, 0.25, 1]])


def test_gower_on_a_frame_worked_by_hand():
    train = pd.DataFrame(
        {"age": [20, 60, 40, None], "sex": ["f", "m", None, None], "stage": [1, 3, 2, None]}
    )
    model = fitted(train, 4, metric="gower", categorical_features=["stage"])
    queries = pd.DataFrame({"age": [30, 30, 900], "sex": ["f", "x", None], "stage": [3, None, 7]})
    graph = pickle.loads(pickle.dumps(model)).kneighbors_graph(queries, mode="distance")
    expected = [[1.25 / 3, 1.75 / 3, 1.25 / 2, 1], [1.25 / 2, 1.75 / 2, 0.25, 1], [1, 1, 1, 1]]
    assert_allclose(graph.toarray(), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "gower"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_row_of_weight_w_counts_as_w_rows(metric, weights):
    X, y, queries = normal_table()
    counts = np.random.default_rng(0).integers(4, size=len(X))
    model = KNNClassifier(metric=metric, weights=weights)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict_proba_at(
        queries, [6, 1]
    )
    assert_allclose(model.fit(X, y, counts).predict_proba_at(queries, [6, 1]), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_query_among_light_rows_takes_as_many_as_it_needs(metric):
    X, y, queries = normal_table()
    weights = np.where(X[:, 0] > 0.5, 2, 2.0 ** np.round(3 * X[:, 0] - 6))
    model = KNNClassifier(metric=metric).fit(X, y, weights)
    order = model.kneighbors(queries, len(X), return_distance=False)
    votes = np.diff(np.minimum(weights[order].cumsum(axis=1), 5), prepend=0)
    assert np.count_nonzero(votes, axis=1).min() < 10 < 40 < np.count_nonzero(votes, axis=1).max()
    expected = np.einsum("qr,qrc->qc", votes, np.eye(3)[y[order]]) / 5
    assert_allclose(model.predict_proba(queries), expected)


def test_n_samples_fit_counts_the_rows_that_indices_refer_to():
    assert not hasattr(KNNClassifier(), "n_samples_fit_")
    model = fitted([[0], [1], [2], [3]], 1, sample_weight=[0, 5, 1, 0])
    assert model.n_samples_fit_ == 4 == model.kneighbors_graph([[0]]).shape[1]


def test_the_last_neighbour_votes_with_the_weight_that_is_left():
    model = KNNClassifier(2).fit([[0], [1], [2], [3], [4]], list("abcde"), [0.5, 0, 0.25, 9, 1])
    assert_allclose(model.predict_proba([[0]]), [[0.25, 0, 0.125, 0.625, 0]])
    assert model.kneighbors(return_distance=False)[:2].tolist() == [[2, 3], [0, 2]]
    assert model.fit([[0], [1]], ["a", "b"]).kneighbors([[1]])[1].tolist() == [[1, 0]]


def test_weights_that_sum_to_one_still_choose_k_rows():
    X, y, queries = normal_table()
    weighted = KNNClassifier().fit(X, y, np.full(len(X), 1 / len(X)))
    expected = KNNClassifier().fit(X, y).predict_proba(queries)
    assert_allclose(weighted.predict_proba(queries), expected, atol=1e-12)


def test_all_rows_vote_where_they_count_for_less_than_k():
    model = KNNClassifier(3).fit([[0], [1], [2]], [0, 1, 2], [0.2, 0.2, 1.6])
    assert_allclose(model.predict_proba([[0]]), [[0.1, 0.1, 0.8]])


def test_bagging_which_passes_counts_agrees_with_scikit_learn():
    X, y, queries = normal_table()
    peer = BaggingClassifier(KNeighborsClassifier(), 3, random_state=0).fit(X, y)
    ours = BaggingClassifier(KNNClassifier(), 3, random_state=0).fit(X, y)
    assert_allclose(ours.predict_proba(queries), peer.predict_proba(queries))


def test_leaving_each_row_out_points_to_cross_validation():
    X, y, _ = normal_table()
    with pytest.raises(ValueError, match="use cross_val_predict"):
        KNNClassifier().fit(X, y).predict(None)
    found = cross_val_predict(KNNClassifier(1), X[:20], y[:20], cv=LeaveOneOut())
    assert_array_equal(found, KNeighborsClassifier(1).fit(X[:20], y[:20]).predict(None))


def test_index_follows_a_new_metric_or_says_that_it_cannot():
    model = fitted([[1, 0], [9, 9]], 1)
    assert model.predict([[1, 1]]) == 0
    assert model.set_params(metric="cosine").predict([[1, 1]]) == 1
    with pytest.raises(ValueError, match="fit again"):
        model.set_params(metric="gower").predict([[1, 1]])
    assert model.fit([[1, 0], [9, 9]], [0, 1]).predict([[np.nan, 8]]) == 1
    assert model.set_params(metric="l1").fit([[1, 0], [9, 9]], [0, 1]).predict([[1, 1]]) == 0


@pytest.mark.parametrize(
    ("parameters", "value", "message"),
    [
        ({"metric": "mahalanobis"}, 0, "metric must be one of .*'gower'"),
        ({"metric": max}, 0, "metric must"),
        ({"metric_params": {"w": [1]}}, 0, "metric_params is not offered"),
        ({"algorithm": "quick"}, 0, "algorithm must"),
        ({"leaf_size": 0}, 0, "leaf_size must"),
        ({"categorical_features": [0]}, 0, 'needs metric="gower"'),
        ({"sample_weight": [0, 0, 0, 0, 2, 2]}, 0, "only 4 training rows"),
        ({"metric": "cosine"}, np.nan, "NaN"),
        ({"metric": "gower"}, np.inf, "infinity"),
    ],
)
def test_what_is_not_offered_is_a_clear_error(parameters, value, message):
    with pytest.raises(ValueError, match=message):
        fitted(np.full((6, 1), value), **parameters).predict([[0]])
