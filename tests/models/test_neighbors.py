import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from medfast import KNNClassifier
from tests.reference import neighbors as reference

pytestmark = pytest.mark.every_isa


def with_outlier(rng, shape):
    rows = rng.normal(size=shape)
    rows[[3, -2], 0] = 1e15, -1e12
    return rows


def with_shifted_queries(rng, shape):
    rows = rng.normal(size=shape)
    rows[-20:] += rng.normal(size=(20, 1)) * 20
    return rows


TABLES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "discrete": lambda rng, shape: rng.integers(3, size=shape) / 10,
    "sparse": lambda rng, shape: 1.0 * (rng.random(shape) < 0.03),
    "duplicated": lambda rng, shape: rng.normal(size=shape)[rng.integers(5, size=shape[0])],
    "constant": lambda rng, shape: np.full(shape, 7.0),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "tight clusters": lambda rng, shape: (
        rng.integers(2, size=(shape[0], 1)) + 1e-9 * rng.random(shape)
    ),
    "offset": lambda rng, shape: 1.7e9 + rng.integers(50, size=shape),
    "mixed units": lambda rng, shape: rng.integers(4, size=shape) * np.logspace(-15, 15, shape[1]),
    "outlier": with_outlier,
    "shifted": with_shifted_queries,
}


def fitted(train, **parameters):
    return KNNClassifier(**parameters).fit(train, np.arange(len(train)) % 3)


def assert_exact(train, queries, k, p):
    distances, indices = fitted(train, n_neighbors=k, p=p).kneighbors(queries)
    expected_distances, expected_indices = reference.kneighbors(train, queries, k, p)
    assert_array_equal(indices, expected_indices)
    assert_allclose(distances, expected_distances, rtol=1e-14)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"),
    [(4000, 1, 5), (4000, 3, 1), (1500, 21, 50), (700, 66, 600), (150, 3000, 4)],
)
def test_neighbours_are_those_of_the_definition(table, p, n_rows, n_columns, k):
    rows = TABLES[table](np.random.default_rng(n_columns), (n_rows + 45, n_columns))
    assert_exact(rows[:n_rows], rows[n_rows:], k, p)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("n_columns", "k"), [(17, 1), (70, 10), (135, 3)])
def test_long_euclidean_scans_which_use_the_sieve(table, n_columns, k):
    rows = TABLES[table](np.random.default_rng(k), (8200 + 37, n_columns))
    assert_exact(np.asfortranarray(rows[:8200]), rows[8200:], k, 2)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("p", [0.05, 0.5, 1.5, 3, 7, 14.5, 16])
def test_any_exponent(table, p):
    rows = TABLES[table](np.random.default_rng(0), (421, 5))
    assert_exact(rows[:400], rows[400:], 7, p)


@pytest.mark.parametrize("p", [0.5, 1, 2, 16])
@pytest.mark.parametrize("n_columns", [1, 3])
@pytest.mark.parametrize("spreads", [(1e-3,), (1e-4,), (1e-6, 1e-12), (1e-4, 1e-8, 1e-12, 1e-15)])
def test_crowds_within_crowds_which_get_finer_grids(p, n_columns, spreads):
    rng = np.random.default_rng(len(spreads))
    shape = 3150, n_columns
    rows = rng.normal(size=shape) * spreads[-1]
    for spread in (1, *spreads[:-1]):
        rows += spread * rng.normal(size=(2, n_columns))[rng.integers(2, size=len(rows))]
    rows[::20] = rng.normal(size=shape)[::20]
    assert_exact(rows[:3000], rows[3000:], 4, p)


def with_crowd(rows):
    """Half of the rows are moved into one cell of the grid."""
    rows[::2] = rows[1] * (1 + 1e-10 * np.random.default_rng(0).random(rows[::2].shape))
    return rows


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("p", "k"), [(1, 1), (2, 5), (2, 200), (3, 7), (np.inf, 40)])
@pytest.mark.parametrize("n_columns", [1, 2])
def test_crowded_rows_of_few_columns_which_get_a_kd_tree(table, p, k, n_columns):
    rows = with_crowd(1 + TABLES[table](np.random.default_rng(k), (1030, n_columns)))
    assert_exact(rows[:1000], rows[1000:], k, p)


def test_more_queries_than_the_kd_tree_orders_at_once():
    rows = with_crowd(np.random.default_rng(0).normal(size=(1000, 1)))
    assert_array_equal(
        fitted(rows, n_neighbors=1).kneighbors(np.tile(rows[1::2], (540, 1)))[1].ravel(),
        np.tile(np.arange(1, 1000, 2), 540),
    )


@pytest.mark.parametrize("p", [1, 2, 7])
@pytest.mark.parametrize("unit", [2.0**-900, 2.0**1020])
def test_boxes_of_the_kd_tree_hide_no_neighbour_at_any_scale(p, unit):
    rows = with_crowd(np.random.default_rng(0).normal(size=(1050, 2)))
    found = fitted(rows[:1000] * unit, p=p).kneighbors(rows[1000:] * unit)[0]
    assert_allclose(found / unit, reference.kneighbors(rows[:1000], rows[1000:], 5, p)[0])


@pytest.mark.parametrize("k", [1, 6, 90, 2000])
@pytest.mark.parametrize("p", [2, np.inf])
def test_copies_of_equally_near_rows_take_turns_by_index(k, p):
    rng = np.random.default_rng(k)
    rows = rng.choice([-1, -0.0, 0.0, 1], size=(2040, 4))
    rows[::3] += rng.normal(size=(680, 4))
    assert_exact(rows[:2000], rows[2000:] + 0.5 * (k > 1), k, p)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("column", "n_columns"), [(0, 9), (8, 9), (1, 2)])
@pytest.mark.parametrize("table", ["normal", "duplicated", "tight clusters"])
def test_one_value_that_is_not_finite_is_found(value, p, column, n_columns, table):
    rows = TABLES[table](np.random.default_rng(0), (5000, n_columns))
    rows[4321, column] = value
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        fitted(rows, p=p)


@pytest.mark.parametrize("n_continuous", [0, 2])
@pytest.mark.parametrize("hair", [0, 1e-12])
@pytest.mark.parametrize("k", [1, 7])
def test_chebyshev_distances_that_nearly_all_tie(n_continuous, hair, k):
    rng = np.random.default_rng(k)
    rows = 1.0 * rng.integers(2, size=(3060, 12))
    rows[:, :n_continuous] = rng.random((len(rows), n_continuous))
    rows[2000:2004] = np.where(rows[2000:2004] == 1, 1 - hair, rows[2000:2004] + hair)
    assert_exact(rows[:3000], rows[3000:], k, np.inf)


@given(st.data(), st.sampled_from([0.5, 1, 2, 3, np.inf]))
def test_small_tables_of_any_values(data, p):
    shape = data.draw(st.integers(1, 40)), data.draw(st.integers(1, 9))
    rows = data.draw(arrays(np.float32, shape, elements=st.floats(-(2.0**90), 2.0**90, width=32)))
    rows = rows.astype(float)
    assert_exact(rows, rows[::-1] * 0.5, data.draw(st.integers(1, len(rows))), p)


@pytest.mark.parametrize("p", [1, 2])
def test_corners_of_a_very_wide_table_do_not_overflow_a_score(p):
    rng = np.random.default_rng(0)
    rows = rng.choice([-1.0, 1.0], size=(12, 70_000)) * rng.choice([1, 1, 50], size=(12, 1))
    queries = np.vstack([-100 * rows[:2], 100 * rows[:2]])
    expected = np.argsort((np.abs(queries[:, None] - rows) ** p).sum(axis=2), kind="stable")
    assert_array_equal(fitted(rows, p=p).kneighbors(queries)[1], expected[:, :5])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("p", [1, 2, 3])
def test_probabilities_agree_with_scikit_learn(weights, p):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(600, 8)), rng.integers(4, size=500)
    ours = KNNClassifier(p=p, weights=weights).fit(X[:500], y)
    peer = KNeighborsClassifier(p=p, weights=weights).fit(X[:500], y)
    assert_allclose(ours.predict_proba(X[500:]), peer.predict_proba(X[500:]), atol=1e-12)
    assert_array_equal(ours.kneighbors()[1], peer.kneighbors()[1])


def test_large_offset_loses_nothing():
    train = np.full((4, 16), 1.7e9)
    train[:, 0] += [3, 2, 1, 0]
    distances, indices = fitted(train, n_neighbors=4).kneighbors(train[3:])
    assert indices.tolist() == [[3, 2, 1, 0]]
    assert distances.tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("p", [0.3, 2, 100, 1e6, np.inf])
@pytest.mark.parametrize("unit", [1e-310, 1e-200, 1, 1e200, 1e304])
def test_powers_neither_overflow_nor_underflow(p, unit):
    train = np.array([[9000.0], [2000.0], [0.0]]) * unit
    distances, indices = fitted(train, n_neighbors=3, p=p).kneighbors([[0]])
    assert indices.tolist() == [[2, 1, 0]]
    assert_allclose(distances[0], train[::-1, 0], rtol=1e-12)


def test_rows_are_ranked_even_where_their_difference_overflows():
    model = fitted([[1.7e308], [1.5e308]], n_neighbors=2, weights="distance")
    assert model.kneighbors([[-1.7e308]])[1].tolist() == [[1, 0]]
    assert model.predict([[-1.7e308]]) == 1


def test_tiny_columns_decide_where_huge_ones_tie():
    train = np.array([[1e30, 3e-30], [1e30, 1e-30], [-1e30, 0], [1e30, 2e-30]])
    assert fitted(train, n_neighbors=4).kneighbors([[1e30, 0]])[1].tolist() == [[1, 3, 0, 2]]


def test_threads_and_batches_change_nothing():
    rng = np.random.default_rng(2)
    rows = rng.integers(3, size=(6000, 6)).astype(float)
    expected = fitted(rows, n_neighbors=20, n_threads=1).kneighbors(rows[:1100])[1]
    model = fitted(rows, n_neighbors=20, n_threads=3)
    assert_array_equal(model.kneighbors(rows[:1100])[1], expected)
    assert_array_equal(model.kneighbors(rows[77:78])[1], expected[77:78])


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_tied_vote_goes_to_the_nearest_neighbour(labels):
    model = KNNClassifier(n_neighbors=2).fit([[1], [2]], labels)
    assert model.predict([[0], [3]]).tolist() == labels
    probabilities = model.predict_proba([[0], [3]])
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == labels
    assert_allclose(probabilities, 0.5, rtol=1e-15)


def test_lot_is_fair_and_depends_on_the_seed_and_the_row_alone():
    queries = np.linspace(-5, 0, 3000)[:, None]

    def lots(seed, labels=(0, 1, 2)):
        model = KNNClassifier(3, tie_break="random", random_state=seed)
        return model.fit([[1], [2], [3]], labels)

    drawn = lots(0).predict(queries)
    assert_allclose(np.bincount(drawn), 1000, rtol=0.1)
    assert_array_equal(lots(0).predict(queries[::-1]), drawn[::-1])
    assert_array_equal(lots(0, (2, 1, 0)).predict(queries), 2 - drawn)
    assert (lots(1).predict(queries) != drawn).mean() > 0.5


def test_equal_rows_decide_under_distance_weights():
    model = KNNClassifier(4, weights="distance").fit([[0], [0], [0], [1e-9]], [0, 1, 1, 2])
    assert_allclose(model.predict_proba([[0]]), [[1 / 3, 2 / 3, 0]])


def test_a_training_row_is_not_its_own_neighbour():
    indices = fitted(np.zeros((4, 1)), n_neighbors=2).kneighbors(return_distance=False)
    assert indices.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_one_search_serves_several_k():
    rows = np.random.default_rng(3).normal(size=(60, 2))
    together = fitted(rows).predict_proba_at(rows + 0.1, [4, 1, 9])
    for k, probabilities in zip([4, 1, 9], together, strict=True):
        assert_array_equal(probabilities, fitted(rows, n_neighbors=k).predict_proba(rows + 0.1))


def test_index_follows_pickling_and_a_new_exponent():
    model = pickle.loads(pickle.dumps(fitted([[3, 3], [0, 5]], n_neighbors=1)))
    assert model.predict([[0, 0]]) == 0
    assert model.set_params(p=1).predict([[0, 0]]) == 1


@pytest.mark.parametrize(
    ("parameters", "train", "queries", "message"),
    [
        ({}, [[np.nan]] * 6, [[0]], "NaN"),
        ({}, np.zeros((6, 1)), np.array([[np.inf]]), "infinity"),
        ({}, np.zeros((0, 1)), [[0]], "0 sample"),
        ({}, np.zeros((6, 2)), np.zeros((1, 3)), "3 features.*expecting 2"),
        ({"n_neighbors": 7}, np.zeros((6, 1)), [[0]], "n_neighbors is 7.*only 6"),
        ({"n_neighbors": 0}, np.zeros((6, 1)), [[0]], "n_neighbors must"),
        ({"p": 0}, np.zeros((6, 1)), [[0]], "p must"),
        ({"p": np.nan}, np.zeros((6, 1)), [[0]], "p must"),
        ({"weights": "far"}, np.zeros((6, 1)), [[0]], "weights must"),
        ({"n_threads": 0}, np.zeros((6, 1)), [[0]], "n_threads must"),
    ],
)
def test_bad_input_names_its_cause(parameters, train, queries, message):
    with pytest.raises(ValueError, match=message):
        fitted(train, **parameters).predict(queries)


def test_altered_labels_are_refused():
    model = fitted(np.zeros((6, 1)))
    model.labels_ = model.labels_ - 5
    with pytest.raises(ValueError, match="labels must"):
        model.predict([[0]])
