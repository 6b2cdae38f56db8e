"""Learning in batches, going on from a fit, and the solvers' settings, against scikit-learn."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes, neural_network
from sklearn.exceptions import ConvergenceWarning

from medfast import MLPClassifier, NaiveBayesClassifier
from tests.estimators import noisy_table

X, y = noisy_table(150, 4)
WEIGHTS = np.random.default_rng(2).uniform(0.2, 3, len(y))
quiet = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("smoothing", [1e-9, 0.3])
def test_var_smoothing(smoothing):
    rows = np.column_stack([X * [1, 10, 100, 1], np.where(y == 0, 1, X[:, 0])])
    ours = NaiveBayesClassifier(var_smoothing=smoothing).fit(rows, y)
    peer = naive_bayes.GaussianNB(var_smoothing=smoothing).fit(rows, y)
    assert_allclose(ours.epsilon_, peer.epsilon_)
    assert_allclose(ours.var_, peer.var_)
    assert_allclose(ours.predict_proba(rows), peer.predict_proba(rows), atol=1e-9)


@pytest.mark.parametrize(
    ("density", "peer", "rows"),
    [
        ("gaussian", naive_bayes.GaussianNB(var_smoothing=0), np.tile(X, 3)),
        ("categorical", naive_bayes.CategoricalNB(), np.digitize(X, [0, 1])),
    ],
)
def test_weighted_batches_of_naive_bayes(density, peer, rows):
    ours = NaiveBayesClassifier(density)
    for part in np.array_split(np.arange(150), 4):
        for model in (ours, peer):
            model.partial_fit(rows[part], y[part], [0, 1, 2], WEIGHTS[part])
    assert_allclose(ours.class_count_, peer.class_count_)
    assert_allclose(ours.predict_proba(rows), peer.predict_proba(rows))


@pytest.mark.parametrize("density", ["gaussian", "kernel", "categorical"])
def test_batches_with_new_classes_and_categories_give_the_whole_fit(density):
    order = np.argsort(y, kind="stable")
    frame = pd.DataFrame(X[order].round(1)).add_prefix("x").mask(X > 2)
    frame["site"] = [f"s{(150 - row) // 20}" for row in range(150)]
    labels, weights = np.array(["b", "c", "a"])[y[order]], WEIGHTS * (WEIGHTS > 0.6)
    model = NaiveBayesClassifier(density, var_smoothing=0.01)
    for part in np.array_split(np.arange(150), 7):
        model.partial_fit(frame.iloc[part], labels[part], ["c", "b", "a"], weights[part])
        model = pickle.loads(pickle.dumps(model))
    whole = NaiveBayesClassifier(density, var_smoothing=0.01).fit(frame, labels, weights)
    assert_allclose(model.predict_proba(frame), whole.predict_proba(frame), atol=1e-10)


@pytest.mark.parametrize("kind", [NaiveBayesClassifier, MLPClassifier])
def test_a_bad_batch_is_named_and_changes_nothing(kind):
    with pytest.raises(ValueError, match="classes must be passed"):
        kind().partial_fit(X, y)
    model = kind().partial_fit(X, y, classes=[0, 1, 2])
    twin = copy.deepcopy(model)
    for message, rows, labels, classes in [
        ("not among", X, y + 1, None),
        ("not the same", X, y, [0, 1, 2, 3]),
        ("features", X[:, :2], y, None),
        ("149 labels", X, y[1:], None),
        ("too far apart|diverged", X * 1e200, y, None),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(rows, labels, classes=classes)
    for each in (model, twin):
        each.random_state = 0
        each.partial_fit(X, y)
    assert_array_equal(model.predict_proba(X), twin.predict_proba(X))


def from_one_start(**options):
    """Our net and scikit-learn's, with the same weights and no momentum yet."""
    options = {"hidden_layer_sizes": (7, 5), "activation": "tanh", "alpha": 0.5} | options
    options |= {"learning_rate": "constant", "learning_rate_init": 0.01, "shuffle": False}
    ours = MLPClassifier(**options | {"max_iter": 1}, random_state=0).fit(X, y)
    peer = neural_network.MLPClassifier(**options | {"max_iter": 1}, nesterovs_momentum=False)
    vars(peer.fit(X, y)).pop("_optimizer", None)
    peer.coefs_, peer.intercepts_ = copy.deepcopy((ours.coefs_, ours.intercepts_))
    return ours.set_params(**options), peer.set_params(**options)


@quiet
@pytest.mark.parametrize(
    "options",
    [{}, {"solver": "sgd"}, {"beta_1": 0.5}, {"beta_2": 0.7}, {"epsilon": 0.01}, {"beta_1": 0}],
    ids=str,
)
def test_partial_fit_takes_scikit_learns_steps(options):
    ours, peer = from_one_start(batch_size=25, **options)
    for _ in range(3):
        for part in (slice(75), slice(75, None)):
            ours = pickle.loads(pickle.dumps(ours.partial_fit(X[part], y[part])))
            peer.partial_fit(X[part], y[part])
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=2e-5)
    assert (len(ours.loss_curve_), ours.t_) == (len(peer.loss_curve_), peer.t_)


@quiet
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_warm_start_takes_scikit_learns_steps(solver):
    ours, peer = from_one_start(solver=solver, batch_size=150, max_iter=8, warm_start=True)
    before = ours.predict_proba(X)
    assert_allclose(ours.fit(X, y).predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-4)
    assert np.abs(ours.predict_proba(X) - before).max() > 0.005
    with pytest.raises(ValueError, match="hidden_layer_sizes has changed"):
        ours.set_params(hidden_layer_sizes=3).fit(X, y)


@quiet
def test_lbfgs_reaches_scikit_learns_optimum():
    options = {"hidden_layer_sizes": (), "solver": "lbfgs", "alpha": 2.0, "random_state": 0}
    rows, labels = noisy_table(5000, 30)
    ours, peer = (
        kind(**options).fit(rows, labels) for kind in (MLPClassifier, neural_network.MLPClassifier)
    )
    assert_allclose(ours.loss_, peer.loss_, rtol=1e-5)
    assert_allclose(ours.predict_proba(rows), peer.predict_proba(rows), atol=2e-3)


@quiet
def test_lbfgs_gives_one_model_at_any_thread_count():
    rows, labels = noisy_table(3000, 30)
    nets = [MLPClassifier(solver="lbfgs", max_iter=5, random_state=0, n_threads=n) for n in (1, 3)]
    assert_array_equal(*(net.fit(rows, labels).predict_proba(rows) for net in nets))


def test_lbfgs_says_what_it_cannot_do():
    for limit in ({"max_iter": 3}, {"max_fun": 3}):
        with pytest.warns(ConvergenceWarning, match="lbfgs did not converge"):
            assert MLPClassifier(solver="lbfgs", **limit).fit(X, y).n_iter_ <= 3
    with pytest.raises(ValueError, match="smooth loss"):
        MLPClassifier(solver="lbfgs", dropout=0.1).fit(X, y)
    with pytest.raises(ValueError, match="diverged"):
        MLPClassifier(solver="lbfgs").fit(X * 1e200, y)
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")
