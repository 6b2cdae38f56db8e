import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from medfast import SVMClassifier
from medfast.papers import datasets
from tests.reference import svm as reference

pytestmark = [pytest.mark.every_isa, pytest.mark.filterwarnings("error:The SVM's")]

KERNELS = [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1.0, "degree": 2}]
kernels = pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each["kernel"])
solvers = pytest.mark.parametrize("solver", ["smo", "pso"])


def table(n_rows=150, n_columns=5, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    return rng.normal(size=(n_rows, n_columns)) + 0.7 * rng.normal(size=(n_classes, n_columns))[
        y
    ], y


@kernels
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_agrees_with_scikit_learn(kernel, n_classes, shape):
    X, y = table(n_classes=n_classes)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    options = {"tol": 1e-8, "class_weight": {0: 2.0}, "decision_function_shape": shape, **kernel}
    ours, peer = (model(**options).fit(X, y, weights) for model in (SVMClassifier, SVC))
    queries = table(n_rows=77, seed=2)[0]
    assert_allclose(ours.decision_function(queries), peer.decision_function(queries), atol=1e-3)
    assert_array_equal(ours.support_, peer.support_)
    assert_array_equal(ours.n_support_, peer.n_support_)
    assert_allclose(ours.dual_coef_, peer.dual_coef_, atol=1e-2)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-3)
    assert hasattr(ours, "coef_") == hasattr(peer, "coef_")
    if hasattr(peer, "coef_"):
        assert_allclose(ours.coef_, peer.coef_, atol=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"shrinking": False}, {"cache_size": 0.02}, {"gamma": 3.0}, {"C": 20}]
)
def test_working_sets_and_shrinking_reach_the_same_machine(options):
    X, y = table(n_rows=1400, n_columns=6)
    ours, peer = (model(**options).fit(X, y) for model in (SVMClassifier, SVC))
    assert_allclose(ours.decision_function(X), peer.decision_function(X), atol=0.01)


@kernels
@pytest.mark.parametrize("options", [{}, {"shrinking": False, "cache_size": 1}])
def test_a_pool_reaches_the_same_machine(kernel, options):
    X, y = table(n_rows=3200, n_columns=4)
    ours, peer = SVMClassifier(0.1, **kernel, **options).fit(X, y), SVC(C=0.1, **kernel).fit(X, y)
    assert_allclose(ours.decision_function(X[:200]), peer.decision_function(X[:200]), atol=0.02)


def test_a_swarm_in_a_pool_knows_its_objective():
    X, y = table(n_rows=700)
    model = SVMClassifier(gamma=0.2, solver="pso", random_state=0).fit(X, y)
    (betas,), values = model.dual_coef_, rbf_kernel(model.support_vectors_, gamma=0.2)
    assert_allclose(model.dual_objective_, np.abs(betas).sum() - betas @ values @ betas / 2)
    assert model.duality_gap_ < 0.011 * model.dual_objective_


@kernels
@pytest.mark.parametrize("n_columns", [100, 330])
def test_shared_kernel_values_give_the_same_machines(kernel, n_columns):
    X, y = table(n_rows=90, n_columns=n_columns, n_classes=3)
    X, y = np.vstack([X, X[:9]]) / 8, np.append(y, y[:9])
    # The smaller cache has no room for the values of all rows.
    shared, apart = (
        SVMClassifier(probability=True, tol=1e-9, cache_size=size, **kernel).fit(X, y)
        for size in (200, 0.1)
    )
    assert_allclose(shared.predict_proba(X / 2), apart.predict_proba(X / 2), atol=1e-6)


@pytest.mark.parametrize("offset", [0, 2**30])
def test_rbf_values_are_exact_to_rounding(offset):
    model = SVMClassifier(gamma=1).fit([[offset], [offset + 1]], [0, 1])
    model.dual_coef_[:], model.intercept_[:] = [1, 0], 0
    steps = np.arange(384) / 16
    values = model.decision_function(offset + steps[:, None])
    assert (np.abs(values / np.exp(-(steps**2)) - 1) < 1e-15 * (1 + steps**2)).all()


def test_wide_rows():
    X, y = table(n_rows=70, n_columns=2100)
    ours, peer = (model(tol=1e-7).fit(X, y) for model in (SVMClassifier, SVC))
    assert_allclose(ours.decision_function(X / 2), peer.decision_function(X / 2), atol=1e-5)


@kernels
@solvers
def test_dual_objective_is_the_optimum(kernel, solver):
    X, y = table(n_rows=40)
    model = SVMClassifier(0.5, gamma=0.3, solver=solver, random_state=0, **kernel).fit(X, y)
    K = reference.kernel_matrix(X, X, gamma=0.3, **kernel)
    best = reference.dual_optimum(K, 2.0 * y - 1, np.full(40, 0.5), balanced=solver == "smo")
    assert model.dual_objective_ == pytest.approx(best, rel=1e-5 if solver == "smo" else 0.01)
    assert model.dual_objective_ - 1e-7 <= best <= model.dual_objective_ + model.duality_gap_ + 1e-7
    beta, inner = model.dual_coef_[0], K[np.ix_(model.support_, model.support_)]
    assert model.dual_objective_ == pytest.approx(np.abs(beta).sum() - beta @ inner @ beta / 2)


@given(st.integers(2, 90), st.integers(1, 20), st.sampled_from(KERNELS), st.integers(0, 999))
def test_optimality_conditions_hold(n_rows, n_columns, kernel, seed):
    X, y = table(n_rows, n_columns, seed=seed)
    X = X.round() if seed % 2 else X  # ties, and equal rows in both classes
    model = SVMClassifier(gamma=0.2, **kernel).fit(X, y)
    beta = np.zeros(n_rows)
    beta[model.support_] = model.dual_coef_[0]
    decisions = reference.kernel_matrix(X, X, gamma=0.2, **kernel) @ beta + model.intercept_
    assert_allclose(model.decision_function(X), decisions, atol=1e-10)
    alpha, margins = beta * (2 * y - 1), decisions * (2 * y - 1)
    assert abs(beta.sum()) < 1e-9
    assert ((alpha >= 0) & (alpha <= 1)).all()
    assert (margins[alpha < 1] > 1 - 1e-3).all()
    assert (margins[alpha > 0] < 1 + 1e-3).all()


@pytest.mark.parametrize(("offset", "factor"), [(1.7e9, 1), (0, 2.0**-300), (0, 2.0**300)])
def test_rbf_ignores_offset_and_units(offset, factor):
    X, y = table()
    X = (8 * X).round()
    moved = X * factor + offset
    plain, model = (SVMClassifier(tol=1e-9).fit(rows, y) for rows in (X, moved))
    assert_allclose(model.decision_function(moved), plain.decision_function(X), atol=1e-6)


def test_a_far_row_gets_the_intercept_or_a_clear_error():
    X, y = table()
    far = np.full((1, 5), 1e200)
    model = SVMClassifier().fit(X, y)
    assert_allclose(model.decision_function(far), model.intercept_)
    with pytest.raises(ValueError, match="too large"):
        SVMClassifier(kernel="poly").fit(X, y).predict(far)
    for kernel in ("rbf", "linear"):
        with pytest.raises(ValueError, match="scale the columns"):
            SVMClassifier(kernel=kernel).fit(X * 1e200, y)


@solvers
def test_threads_row_order_and_batches_change_nothing(solver):
    X, y = table(n_rows=900, n_classes=3)
    order = np.random.default_rng(0).permutation(len(y))
    options = {"solver": solver, "probability": True, "random_state": 0}
    expected = SVMClassifier(n_threads=1, **options).fit(X, y).predict_proba(X)
    model = SVMClassifier(n_threads=3, **options).fit(X, y)
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.predict_proba(X[70:71]), expected[70:71])
    assert_allclose(model.fit(X[order], y[order]).predict_proba(X), expected, atol=1e-12)


def test_one_large_pair_is_the_same_on_any_threads():
    X, y = table(n_rows=3000, n_columns=12)
    one, three = (SVMClassifier(n_threads=n).fit(X, y).dual_coef_ for n in (1, 3))
    assert_array_equal(one, three)


@solvers
def test_pairs_are_coupled_and_predict_is_the_argmax(solver):
    X, y = table(n_classes=5)
    model = SVMClassifier(probability=True, solver=solver, decision_function_shape="ovo").fit(X, y)
    slopes, offsets = model.sigmoids_.T
    expected = [reference.coupled(row, 5) for row in model.decision_function(X) * slopes + offsets]
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_swarm_reaches_the_fertility_optimum(paper_data, seed):
    data = datasets.fertility(paper_data)
    model = SVMClassifier(gamma=1, solver="pso", random_state=seed).fit(data.X, data.y)
    assert 0.99 * 28.03 < model.dual_objective_ < 28.035


def test_one_small_swarm_over_all_variables_stalls_and_says_so():
    X, y = table()
    model = SVMClassifier(solver="pso", block_size=None, random_state=0)
    with pytest.warns(ConvergenceWarning, match="swarm did not converge"):
        model.fit(X, y)
    assert model.n_iter_.tolist() == [1]
    with pytest.raises(ValueError, match="do not fit in the cache"):
        model.set_params(cache_size=0.01).fit(X, y)
