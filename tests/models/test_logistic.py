import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, ShuffleSplit, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from medfast import LogisticClassifier, _core
from tests.reference.linear import curve_scores, one_step_deviance, optimality_gap

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def table(n_rows, n_columns, n_classes=2, seed=0):
    """Correlated columns in unlike units, of which the first five matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.6 * rng.normal(size=(n_rows, 1))
    scores = X[:, :5] @ rng.normal(size=(min(n_columns, 5), n_classes)) * 0.7
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = np.arange(n_classes)
    return X * rng.uniform(0.3, 4, n_columns) + rng.normal(size=n_columns), y


@pytest.mark.every_isa
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("alpha", [0, 0.1, 30])
def test_ridge_coefficients_are_those_of_scikit_learn(n_classes, alpha):
    X, y = table(900, 7, n_classes)
    weights, by_class = np.random.default_rng(1).uniform(0, 3, len(y)), {0: 2.5, 1: 0.5}
    cost = 1 / alpha if alpha else 1e12
    peer = LogisticRegression(C=cost, solver="newton-cg", tol=1e-11, class_weight=by_class)
    peer.fit(X, y, weights)
    model = LogisticClassifier(alpha, class_weight=by_class).fit(X, y, weights)
    assert_allclose(model.coef_, peer.coef_, atol=1e-7)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-7)
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(model, method)(X), getattr(peer, method)(X), atol=1e-6)
    scores = model.decision_function(X).reshape(len(X), -1)
    assert_allclose(curve_scores(model.curves_, X), scores, atol=1e-12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sparse_coefficients_are_those_of_scikit_learn(n_classes, l1_ratio):
    X, y = table(150, 8, n_classes)
    X = scale(X)
    peer = LogisticRegression(C=0.2, l1_ratio=l1_ratio, solver="saga", tol=1e-11, max_iter=9999)
    if peer.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
        peer.set_params(penalty="elasticnet")
    model = LogisticClassifier(5, l1_ratio).fit(X, y)
    assert_allclose(model.coef_, peer.fit(X, y).coef_, atol=1e-7)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert (model.coef_ == 0).any()


# Newton's method; the rows' space or screening; L-BFGS first; L-BFGS alone.
@pytest.mark.every_isa
@pytest.mark.parametrize(
    "shape", [(801, 13, 3), (61, 700, 2), (45, 300, 3), (420, 130, 2), (200, 110, 20)], ids=str
)
@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
def test_every_route_reaches_the_optimum(shape, l1_ratio):
    X, y = table(*shape)
    rng = np.random.default_rng(2)
    weights, factors = rng.integers(0, 4, len(y)) / 2, rng.uniform(0.5, 2, X.shape[1])
    weights[: shape[2]], factors[3] = 1, 0 if shape[2] < 20 else 1
    model = LogisticClassifier(2.0, l1_ratio, penalty_factor=factors).fit(X, y, weights)
    assert optimality_gap(model, X, y, weights, factors) < 1e-6


@pytest.mark.every_isa
@pytest.mark.parametrize("rows_per_patient", [1, 4])
@pytest.mark.parametrize(
    ("shape", "l1_ratio"),
    [((90, 6, 2), 0), ((90, 6, 3), 0), ((90, 9, 2), 1), ((90, 6, 3), 0.5), ((30, 50, 2), 0)],
    ids=str,
)
def test_leaving_one_out_is_one_newton_step(shape, l1_ratio, rows_per_patient):
    X, y = table(*shape)
    patients = np.random.default_rng(0).permutation(len(y)) // rows_per_patient
    groups = patients if rows_per_patient > 1 else None
    path = LogisticClassifier([2, 6], l1_ratio).fit(X, y, groups=groups)
    fits = [LogisticClassifier(alpha, l1_ratio).fit(X, y) for alpha in path.alphas_]
    expected = [one_step_deviance(fit, X, y, patients) for fit in fits]
    assert_allclose(path.deviances_, expected, rtol=5e-4)
    assert_allclose(path.coef_, fits[np.argmin(expected)].coef_, atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 6, 3), (60, 200, 2)], ids=str)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_folds_give_the_deviance_of_separate_fits(shape, l1_ratio):
    X, y = table(*shape)
    cv = StratifiedKFold(3)
    path = LogisticClassifier([1, 3, 10], l1_ratio, cv=cv).fit(X, y)
    for alpha, deviance in zip(path.alphas_, path.deviances_, strict=True):
        model = LogisticClassifier(alpha, l1_ratio)
        held_out = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
        assert deviance == pytest.approx(2 * log_loss(y, held_out), rel=2e-3)


@pytest.mark.parametrize("shape", [(300, 12, 2), (200, 8, 3), (80, 300, 2)], ids=str)
def test_the_search_finds_the_best_of_a_whole_path(shape):
    X, y = table(*shape)
    model = LogisticClassifier().fit(X, y)
    whole = LogisticClassifier(np.geomspace(1e-2, 1e5, 113), standardize=True).fit(X, y)
    cost = len(y) * whole.deviances_ + np.log(whole.alphas_ / X.shape[1]) ** 2
    assert model.alpha_ == pytest.approx(whole.alphas_[cost.argmin()], rel=0.16)
    again = LogisticClassifier(model.alpha_, standardize=True).fit(X, y)
    assert_allclose(again.coef_, model.coef_, atol=1e-8)


@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1}, {"cv": 5}], ids=str)
@pytest.mark.parametrize("is_grouped", [False, True])
def test_the_fit_depends_on_no_row_order_or_unit(settings, is_grouped):
    X, y = table(400, 9)
    groups = np.arange(400) // 3 if is_grouped else None
    model = LogisticClassifier(**settings).fit(X, y, groups=groups)
    order, units = np.random.default_rng(3).permutation(400), np.geomspace(1e-9, 1e9, 9)
    other = LogisticClassifier(**settings).fit(
        X[order] * units, y[order], groups=groups[order].astype(str) if is_grouped else None
    )
    assert other.alpha_ == pytest.approx(model.alpha_)
    assert_allclose(other.coef_ * units, model.coef_, atol=1e-8)


@pytest.mark.parametrize("l1_ratio", [0, 1e-6, 1])
def test_a_path_in_unlike_units_reaches_the_columns_that_matter(l1_ratio):
    X, y = table(400, 3)
    X = np.c_[X, 1e7 * np.random.default_rng(1).normal(size=400)]
    expected = LogisticClassifier().fit(X, y).deviances_.min()
    for standardize in (True, False):
        model = LogisticClassifier(l1_ratio=l1_ratio, standardize=standardize).fit(X, y)
        assert model.deviances_.min() == pytest.approx(expected, rel=0.01)


def test_a_column_of_two_values_is_penalised_per_step():
    X, y = table(200, 3)
    X = np.c_[scale(X[:, :2]), X[:, 2] > np.quantile(X[:, 2], 0.8)]
    standardized = LogisticClassifier(20, standardize=True).fit(X * [3, 1, 7], y)
    assert_allclose(standardized.coef_ * [3, 1, 7], LogisticClassifier(20).fit(X, y).coef_)


# A patient of 70 rows is too large to leave out alone, so folds are made.
@pytest.mark.parametrize(("n_visits", "cv"), [(6, None), (70, None), (6, GroupKFold(5))], ids=str)
def test_repeated_patients_do_not_make_noise_look_like_signal(n_visits, cv):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(50), n_visits)
    X, y = rng.normal(size=(50, 30))[patients], patients % 2
    fooled = LogisticClassifier().fit(X, y)
    honest = LogisticClassifier(cv=cv).fit(X, y, groups=patients)
    assert fooled.deviances_.min() < 1
    assert honest.deviances_.min() > 1.3
    assert honest.alpha_ > 30 * fooled.alpha_


@pytest.mark.parametrize("shape", [(30_000, 12, 3), (150, 2000, 2), (2000, 150, 2)], ids=str)
@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1, "cv": 3}], ids=str)
def test_threads_change_nothing_on_tables_large_enough_to_use_them(shape, settings):
    X, y = table(*shape)
    one, three = (LogisticClassifier([9, 20], n_threads=n, **settings).fit(X, y) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    assert_array_equal(one.deviances_, three.deviances_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_separated_classes_give_finite_answers(n_classes, l1_ratio):
    X = np.arange(30.0)[:, None]
    y = np.arange(30) * n_classes // 30
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        free = LogisticClassifier(0, l1_ratio).fit(X, y)
    for model in free, *(LogisticClassifier(a, l1_ratio).fit(X, y) for a in (None, 1e-6, 1)):
        assert np.isfinite(model.predict_log_proba(100 * X)).all()
        assert model.score(X, y) == 1


@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1}, {"cv": 5}], ids=str)
@pytest.mark.parametrize("n_classes", [1, 2])
def test_a_class_of_one_row_keeps_about_its_share(settings, n_classes):
    X, y = table(100, 4)
    y = np.r_[7, y[1:] % n_classes]
    shares = LogisticClassifier(**settings).fit(X, y).predict_proba(X)
    assert shares[:, -1].mean() == pytest.approx(0.01)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_constant_and_collinear_columns_change_no_unpenalised_answer(n_classes):
    X, y = table(300, 4, n_classes)
    more = np.c_[X, X[:, 0], X[:, 1] - 2 * X[:, 2], np.full(300, 1.7e9)]
    model = LogisticClassifier(0).fit(more, y)
    expected = LogisticClassifier(0).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(more), expected, atol=1e-9)
    assert_allclose(model.coef_[:, 0], model.coef_[:, 4], atol=1e-3)
    assert not model.coef_[:, -1].any()
    assert optimality_gap(LogisticClassifier(0.01, 1).fit(more[:, :-1], y), more[:, :-1], y) < 1e-6


def test_a_slight_lasso_on_nearly_collinear_columns_in_unlike_units_converges():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60)) + 30 * rng.normal(size=(600, 1))
    y = (scale(X) @ rng.normal(size=(60, 3)) * 6 + rng.gumbel(size=(600, 3))).argmax(axis=1)
    X *= 10.0 ** rng.integers(-4, 5, 60)
    model = LogisticClassifier(1e-3, 0.5).fit(X, y)
    assert model.n_iter_ < 300
    assert optimality_gap(model, X, y) < 1e-8 * np.abs(X).max()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_offset_takes_the_place_of_that_much_of_a_slope(n_classes):
    X, y = table(300, 4, n_classes)
    shift = np.array([0.5] if n_classes == 2 else [0.5, -0.2, -0.3])
    training = _core.LinearTraining(y, n_classes, offsets=X[:, :1] * shift, alphas=[0])
    slopes = _core.linear_fit_logistic(X, training)["slopes"].reshape(-1, 4)
    slopes[:, 0] += shift
    assert_allclose(slopes, LogisticClassifier(0).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3, 50])
def test_prediction_is_the_argmax_in_any_batch(n_classes):
    X, _ = table(1500, 6)
    model = LogisticClassifier(1).fit(X, np.arange(1500) % n_classes)
    rows = np.vstack([X, 1e4 * X])
    shares = model.predict_proba(rows)
    assert_array_equal(model.predict(rows), shares.argmax(axis=1))
    assert_array_equal(model.predict_proba(rows[777:778]), shares[777:778])
    with pytest.raises(ValueError, match="NaN"):
        model.predict(np.full((1, 6), np.nan))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": []}, "alpha is empty"),
        ({"l1_ratio": 2}, "l1_ratio must be"),
        ({"standardize": "yes"}, "standardize must be"),
        ({"penalty_factor": [1]}, "3 numbers"),
        ({"cv": 1}, "cv must be"),
        ({"cv": ShuffleSplit(9, random_state=0)}, "share no row"),
        ({"class_weight": {0: 0}}, "1 class"),
    ],
)
def test_a_bad_parameter_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LogisticClassifier(**settings).fit(*table(40, 3))


def test_weights_choose_the_lasso_that_copies_do_on_a_wide_table():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y, weights = rng.random((15, 30)), np.arange(15) % 3, rng.integers(1, 5, size=15)
        weighted = LogisticClassifier(l1_ratio=1).fit(X, y, weights)
        copied = LogisticClassifier(l1_ratio=1).fit(X.repeat(weights, axis=0), y.repeat(weights))
        # The trials are fitted loosely, so neighbours on the path can change places.
        assert 0.5 < weighted.alpha_ / copied.alpha_ < 2
