"""The engine's arithmetic against finite differences, plain NumPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn import neural_network
from sklearn.base import clone

from medfast import MLPClassifier, NeutrosophicRoughNetClassifier, RoughNetClassifier
from tests.reference import network as reference

pytestmark = pytest.mark.every_isa

PLAIN = {"dropout": 0, "l1_ratio": 0, "alpha": 0, "shuffle": False, "random_state": 0}
ONE_STEP = {"solver": "sgd", "momentum": 0, "learning_rate_init": 1, "max_iter": 1}
ACTIVATIONS = ["logistic", "tanh", "relu", "rough"]


def table(n_rows=40, n_columns=5, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)), rng.permutation(n_rows) % n_classes


def make(activation, sizes, **options):
    if activation == "rough":
        return RoughNetClassifier(sizes, standardize=False, **PLAIN | options)
    return MLPClassifier(sizes, activation, **PLAIN | options)


def net_of(model, index=()):
    layers = zip(model.coefs_, model.intercepts_, strict=True)
    return [values[index] for layer in layers for values in layer]


def start_of(model, X, y, index=()):
    """The weights that `model` starts from: those left by steps too small to move them."""
    return net_of(clone(model).set_params(learning_rate_init=1e-30).fit(X, y), index)


def finite_differences(objective, net):
    slopes = [np.empty_like(values) for values in net]
    for values, slope in zip(net, slopes, strict=True):
        for at, value in np.ndenumerate(values.copy()):
            values[at] = value + 1e-6
            above = objective(net)
            values[at] = value - 1e-6
            slope[at] = (above - objective(net)) / 2e-6
            values[at] = value
    return slopes


def assert_nets_close(found, expected, atol):
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=atol)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradient_matches_finite_differences(activation, loss):
    X, y = table(300)  # more than one chunk
    by_class = np.array([1.0, 3.0, 0.5])
    options = {"alpha": 6, "l1_ratio": 0.25, "class_weight": dict(enumerate(by_class))}
    model = make(activation, (4, 3), loss=loss, batch_size=300, **ONE_STEP, **options).fit(X, y)

    def objective(net):
        losses = reference.row_losses(net, X, np.eye(3)[y], activation, model.loss_function_)
        penalty = 4.5 / 2 * sum((w**2).sum() for w in net[::2]) + 1.5 * np.abs(net[0]).sum()
        return np.average(losses, weights=by_class[y]) + penalty / len(X)

    start = start_of(model, X, y)
    steps = [before - after for before, after in zip(start, net_of(model), strict=True)]
    assert_nets_close(steps, finite_differences(objective, start), 2e-6)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("side", [0, 1], ids=["truth", "falsity"])
def test_binned_gradient_matches_finite_differences(side, loss):
    X, y = table(300, 4)
    X[:, 1], X[:, 2] = 7, X[:, 2] > 1
    model = NeutrosophicRoughNetClassifier(
        3, n_pairs=2, n_bins=4, loss=loss, batch_size=300, **PLAIN, **ONE_STEP
    ).fit(X, y)
    assert model.n_knots_.tolist() == [5, 1, 2, 5]
    weights_of_knots = reference.interpolation_weights(X, model.n_knots_, model.knots_)
    targets = np.abs(side - np.eye(3)[y])

    def objective(net):
        return reference.row_losses(
            net, weights_of_knots, targets, "rough", model.loss_function_
        ).mean()

    start = start_of(model, X, y, (side, 1))
    assert model.loss_curves_[2 * side + 1][0] == pytest.approx(objective(start), rel=1e-5)
    expected = finite_differences(objective, start)
    # The first layer steps in its implied inputs, and is stored as values at the knots.
    cuts = model.n_knots_.cumsum()[:-1]
    basis = block_diag(
        *map(reference.knot_basis, np.hsplit(weights_of_knots, cuts), np.split(model.knots_, cuts))
    )
    expected[0] = basis @ basis.T @ expected[0]
    steps = [before - after for before, after in zip(start, net_of(model, (side, 1)), strict=True)]
    assert_nets_close(steps, expected, 2e-6)


@given(
    activation=st.sampled_from(ACTIVATIONS),
    sizes=st.lists(st.integers(1, 70), min_size=1, max_size=3),
    n_columns=st.integers(1, 35),
    n_classes=st.integers(2, 19),
    batch_size=st.sampled_from([1, 2, 7, 19, 100]),
    loss=st.sampled_from(["log_loss", "squared_error"]),
    falling=st.booleans(),
)
def test_descent_and_prediction_match_numpy(
    activation, sizes, n_columns, n_classes, batch_size, loss, falling
):
    X, y = table(19, n_columns, n_classes)
    options = {"solver": "sgd", "momentum": 0.5, "learning_rate_init": 0.02, "alpha": 0.1}
    schedule = {"max_iter": 2, "learning_rate": "linear" if falling else "constant"}
    model = make(activation, sizes, loss=loss, batch_size=batch_size, **options, **schedule).fit(
        X, y
    )
    firsts = [(epoch, first) for epoch in (0, 1) for first in range(0, 19, batch_size)]
    batches = [slice(first, first + batch_size) for _, first in firsts]
    rates = [0.02 * (1 - falling * (epoch + first / 19) / 2) for epoch, first in firsts]
    kinds = activation, model.loss_function_
    net = start_of(model, X, y)
    reference.train(net, X, np.eye(n_classes)[y], batches, rates, *kinds, 0.1, 0.5)
    assert_nets_close(net_of(model), net, 1e-5)
    outputs = reference.forward(net_of(model), X, *kinds)[0]
    assert_allclose(model.predict_proba(X), outputs / outputs.sum(axis=1)[:, None], rtol=1e-10)


@pytest.mark.parametrize("sizes", [(), (300, 260)], ids=["no hidden layer", "shared products"])
def test_adam_matches_numpy(sizes):
    X, y = table(120, 270)
    options = {"learning_rate": "constant", "learning_rate_init": 1e-3, "alpha": 0.1}
    model = make("tanh", sizes, batch_size=60, max_iter=2, **options).fit(X, y)
    batches = [slice(0, 60), slice(60, 120)] * 2
    net = start_of(model, X, y)
    reference.train(net, X, np.eye(3)[y], batches, [1e-3] * 4, "tanh", "cross_entropy", 0.1)
    assert_nets_close(net_of(model), net, 1e-4)  # of 4e-3 travelled
    for n_threads in (1, 3):
        assert_nets_close(
            net_of(clone(model).set_params(n_threads=n_threads).fit(X, y)), net_of(model), 0
        )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_parameters_mean_what_they_mean_in_scikit_learn(solver):
    X, y = table(64)
    shared = {
        "hidden_layer_sizes": (9,),
        "solver": solver,
        "alpha": 0.3,
        "batch_size": 16,
        "learning_rate": "constant",
        "learning_rate_init": 0.01,
        "momentum": 0.8,
        "max_iter": 5,
        "shuffle": False,
        "random_state": 0,
    }
    ours = MLPClassifier(**shared).fit(X, y)
    start = start_of(ours, X, y)

    class SameStart(neural_network.MLPClassifier):
        def _init_coef(self, fan_in, fan_out, dtype):
            return start.pop(0), start.pop(0)

    peer = SameStart(nesterovs_momentum=False, **shared).fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    assert_allclose(ours.loss_curve_, peer.loss_curve_, rtol=0.01)


def test_dropout_keeps_the_expected_step():
    X, y = table(20_000, 2)
    X[:, 0] += y
    plain = make("logistic", 8, batch_size=20_000, **ONE_STEP).fit(X, y)
    dropped = clone(plain).set_params(dropout=0.1).fit(X, y)
    gap = np.abs(dropped.coefs_[0] - plain.coefs_[0]).max()
    assert 0 < gap < 0.05 * np.abs(plain.coefs_[0] - start_of(plain, X, y)[0]).max()


def test_saturated_rough_neurons_keep_their_ratio():
    X, y = table()
    model = make("rough", 5, max_iter=1).fit(X, y)
    model.intercepts_[0] = model.intercepts_[0] - 200
    expected = reference.forward(net_of(model), X, "rough", "cross_entropy")[0]
    assert_allclose(model.predict_proba(X), expected, rtol=1e-10)
    model.intercepts_[0] -= 2000  # both sigmoids underflow
    assert_allclose(model.predict_proba(X), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "kind", [MLPClassifier, RoughNetClassifier, NeutrosophicRoughNetClassifier]
)
def test_threads_and_prediction_batches_change_nothing(kind):
    X, y = table(700, 9, 11)
    one, three = (kind(max_iter=2, random_state=1, n_threads=n).fit(X, y) for n in (1, 3))
    whole = one.predict_proba(X)
    assert_array_equal(three.predict_proba(X), whole)
    parts = [three.predict_proba(part) for part in np.split(X, [1, 2, 5, 12, 75])]
    assert_array_equal(np.vstack(parts), whole)


# Batches that are summed in halves: even and odd, with a last batch of one row, and in rounds.
@pytest.mark.parametrize(("n_rows", "batch_size"), [(600, 200), (403, 201), (5000, 5000)])
def test_a_halved_batch_is_the_same_on_any_threads(n_rows, batch_size):
    X, y = table(n_rows, 21)
    options = {"batch_size": batch_size, "max_iter": 8, "random_state": 0}
    one, two = (RoughNetClassifier(64, n_threads=n, **options).fit(X, y) for n in (1, 2))
    assert_array_equal(one.coefs_[0], two.coefs_[0])
    assert_array_equal(one.loss_curve_, two.loss_curve_)


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "units"), [(201, 21, 64), (4500, 21, 64), (130, 300, 104)]
)
def test_a_step_of_a_shared_batch_follows_its_gradient(n_rows, n_columns, units):
    X, y = table(n_rows, n_columns)
    model = make("tanh", (units,), batch_size=n_rows, **ONE_STEP)
    first, first_biases, last, last_biases = start_of(model, X, y)
    hidden = np.tanh(X @ first + first_biases)
    errors = softmax(hidden @ last + last_biases, axis=1) - np.eye(3)[y]
    gradient = X.T @ (errors @ last.T * (1 - hidden**2)) / n_rows
    assert_allclose(model.fit(X, y).coefs_[0], first - gradient, atol=1e-6)
    hidden = np.tanh(X @ model.coefs_[0] + model.intercepts_[0])
    expected = softmax(hidden @ model.coefs_[1] + model.intercepts_[1], axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-13)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("sizes", [(), (8,)])
def test_prediction_refuses_a_bad_value_even_where_its_weights_are_zero(sizes, value):
    X, y = table()
    model = make("relu", sizes, max_iter=1).fit(X, y)
    model.coefs_[0][-1], X[-1, -1] = 0, value
    with pytest.raises(ValueError, match="NaN or infinity"):
        model.predict(X)
