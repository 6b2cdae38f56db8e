"""The three networks as users meet them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

import medfast
from medfast import MLPClassifier, NeutrosophicRoughNetClassifier, RoughNetClassifier
from tests.reference.network import code_word_class

ROUGH = [RoughNetClassifier, NeutrosophicRoughNetClassifier]
every_network = pytest.mark.parametrize("kind", [MLPClassifier, *ROUGH])
X, y = make_moons(200, noise=0.25, random_state=0)


@every_network
def test_defaults_learn_a_curved_border(kind):
    model = kind(random_state=0).fit(scale(X), y)
    fresh, labels = make_moons(500, noise=0.1, random_state=1)
    assert model.score((fresh - X.mean(axis=0)) / X.std(axis=0), labels) > 0.93  # a line: 0.87


@every_network
def test_defaults_learn_from_a_handful_of_rows(kind):
    corners = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    model = kind(random_state=0).fit(corners, list("abba"))
    assert model.predict(corners).tolist() == list("abba")


@pytest.mark.parametrize("kind", ROUGH)
def test_rough_nets_need_no_scaling(kind):
    rows, labels = load_breast_cancer(return_X_y=True)
    assert cross_val_score(kind(max_iter=20, random_state=0), rows, labels, cv=3).mean() > 0.96
    other_units = X * [2.0**900, 2.0**-900]
    same, other = (
        kind(max_iter=5, random_state=0).fit(v, y).predict_proba(v) for v in (X, other_units)
    )
    assert_allclose(other, same, atol=1e-6)


def test_bins_withstand_outliers_and_keep_rare_values():
    rows = np.zeros((30_000, 3))
    rows[:, 0] = np.random.default_rng(0).normal(size=30_000)
    labels = rows[:, 0] > 0
    rows[0, 0], rows[1, 0], rows[2, 1] = 1.7e308, -1.7e308, 5
    model = RoughNetClassifier(4, n_bins=8, max_iter=3, random_state=0).fit(rows, labels)
    assert model.n_knots_.tolist() == [9, 2, 1]
    assert model.score(rows, labels) > 0.98


def test_baum_haussler_size():
    model = RoughNetClassifier("baum-haussler", error_tolerance=0.14, max_iter=1).fit(X, y)
    assert [layer.shape for layer in model.coefs_] == [(2, 14), (7, 2)]  # 200 × 0.14 / (2 + 2)


@every_network
def test_class_weights_favour_a_class(kind):
    proportions = [
        kind(class_weight=weights, max_iter=20, random_state=0).fit(X, y).predict(X).mean()
        for weights in ({0: 20, 1: 1}, "balanced", {1: 20})
    ]
    assert proportions[0] + 0.05 < proportions[1] < proportions[2] - 0.05


def test_early_stopping_keeps_the_best_epoch():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 30)), rng.integers(2, size=200)
    options = {"early_stopping": True, "learning_rate": "constant", "random_state": 0}
    model = MLPClassifier(max_iter=500, n_iter_no_change=4, **options).fit(rows, labels)
    best = int(model.validation_loss_curve_.argmin()) + 1
    assert model.n_iter_ == best + 5
    assert_array_equal(
        model.coefs_[0], MLPClassifier(max_iter=best, **options).fit(rows, labels).coefs_[0]
    )
    with pytest.raises(ValueError, match="at least two rows"):
        MLPClassifier(early_stopping=True).fit([[0], [1]], [0, 1])


def test_tol_stops_or_warns():
    assert MLPClassifier(tol=10, n_iter_no_change=3).fit(X, y).n_iter_ == 5
    with pytest.warns(ConvergenceWarning, match="3 epochs"):
        MLPClassifier(tol=1e-4, max_iter=3).fit(X, y)


@pytest.mark.parametrize(
    ("model", "factor"),
    [
        (MLPClassifier(solver="sgd", learning_rate_init=1e4), 1),
        (MLPClassifier(solver="sgd", learning_rate_init=1e38, loss="squared_error"), 100),
        (MLPClassifier(), 1e25),
        (MLPClassifier(activation="logistic"), 1e300),
        (RoughNetClassifier(standardize=False), 1e300),
        (NeutrosophicRoughNetClassifier(learning_rate_init=1e38), 1),
    ],
)
def test_divergence_is_an_error(model, factor):
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(random_state=0).fit(X * factor, y)
    assert not hasattr(model, "classes_")


@every_network
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_far_rows_get_probabilities(kind, loss):
    model = kind(loss=loss, max_iter=10, random_state=0).fit(X, y)
    probabilities = model.predict_proba(X * 1e200)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() >= 0


def test_overflow_in_prediction_is_an_error():
    model = MLPClassifier(max_iter=1).fit(X, y)
    model.coefs_[0][:] = 2
    with pytest.raises(ValueError, match="too large"):
        model.predict([[1.7e308, 1.7e308]])


def test_decayed_weights_stop_short_of_subnormal_numbers():
    options = {"solver": "sgd", "alpha": 1, "momentum": 0, "batch_size": 1, "max_iter": 30}
    model = MLPClassifier(learning_rate="constant", **options).fit(X * [1, 0], y)
    sizes = np.abs(model.coefs_[0][1])
    assert sizes.max() < 1e-12
    assert (sizes[sizes > 0] > 1e-20).all()


@pytest.mark.parametrize(
    "options",
    [
        {"hidden_layer_sizes": (4, 0)},
        {"hidden_layer_sizes": ()},
        {"hidden_layer_sizes": "wide"},
        {"n_bins": 0},
        {"n_pairs": 0},
        {"solver": "lbfgs"},
        {"loss": "hinge"},
        {"batch_size": 0},
        {"dropout": 1},
        {"alpha": -1},
        {"shuffle": "no"},
        {"learning_rate": 0.1},
        {"class_weight": {0: -1, 1: 1}},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NeutrosophicRoughNetClassifier(**options).fit(X, y)


@pytest.mark.parametrize("sizes", [2**31 - 1, (40_000, 40_000), [1] * 200])
def test_a_huge_net_is_refused(sizes):
    with pytest.raises(ValueError, match="at most"):
        MLPClassifier(sizes).fit(X, y)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("coefs_", lambda layers: layers[:1]),
        ("coefs_", lambda layers: [layers[0][:3], layers[1]]),
        ("coefs_", lambda layers: [layers[0] * np.nan, layers[1]]),
        ("intercepts_", lambda layers: [layers[0][:5], layers[1]]),
        ("n_knots_", lambda counts: counts + 1),
        ("n_knots_", lambda counts: -counts),
        ("knots_", lambda knots: knots[::-1]),
        ("scales_", lambda _: np.ones(1)),
        ("classes_", lambda _: np.arange(5)),
    ],
)
def test_fitted_state_that_does_not_fit_together_is_refused(name, change):
    model = RoughNetClassifier(n_bins=4, max_iter=1).fit(X, y)
    setattr(model, name, change(getattr(model, name)))
    with pytest.raises(ValueError, match=r"layer|weights|knots|scale|nets"):
        model.predict(X)


@every_network
def test_a_long_fit_reports_progress_and_can_be_cancelled(kind):
    def cancel(done):
        assert 0 <= done < 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), medfast.progress(cancel):
        kind(max_iter=10**9, batch_size=1).fit(X, y)


@pytest.fixture(scope="module")
def overlapping():
    """IN-RNN on three classes that overlap, with new rows and their labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=3000)
    rows = 1.8 * np.eye(3)[labels] + rng.normal(size=(3000, 3))
    model = NeutrosophicRoughNetClassifier(n_pairs=1, random_state=0)
    return model.fit(rows[:400], labels[:400]), rows[400:], labels[400:]


def test_prediction_follows_the_code_word_rule(overlapping):
    model, rows, _ = overlapping
    truth, indeterminacy, falsity = model.memberships(rows)
    assert_allclose(indeterminacy, 1 - np.abs(truth - falsity))
    assert {0, 1, 2} <= set(model.code_words(rows).sum(axis=1))
    assert_array_equal(
        model.predict(rows), list(map(code_word_class, truth, indeterminacy, falsity))
    )
    assert_array_equal(model.predict_proba(rows).argsort(), (truth - falsity).argsort())


def test_falsity_is_learnt_apart_from_truth(overlapping):
    model, rows, _ = overlapping
    truth, _, falsity = model.memberships(rows)
    assert 0.002 < np.abs(truth + falsity - 1).mean() < 0.1


def test_abstaining_drops_the_errors_first(overlapping):
    model, rows, labels = overlapping
    answers = model.predict_or_abstain(rows)
    assert_array_equal(answers.data, model.predict(rows))
    wrong = answers.data != labels
    assert wrong[answers.mask].mean() > 2 * wrong[~answers.mask].mean()
    assert not model.predict_or_abstain(rows, 1).mask.any()
