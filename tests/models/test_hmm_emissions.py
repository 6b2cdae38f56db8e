"""Counts, covariance matrices and mixtures: against a plain reference and hmmlearn."""

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import medfast
from tests.hmm_models import COVARIANCES, KINDS, MIXTURES, draw, parameters, random_model
from tests.reference.hmm import completed, enumerate_paths, forward_backward, gaussians

pytestmark = pytest.mark.every_isa

GAUSSIANS = [*COVARIANCES[1:], *MIXTURES]
each_kind = pytest.mark.parametrize("kind", ["poisson", "multinomial", *GAUSSIANS])


def priors(kind):
    """For three dimensions."""
    chain = {"startprob_prior": 2, "transmat_prior": 1.5}
    if kind in ("poisson", "multinomial"):
        return chain | ({"lambdas_prior": 9, "lambdas_weight": 2} if kind == "poisson" else {})
    scale = np.eye(3) + 0.5 if kind.startswith(("full", "tied")) else 2
    options = {"means_prior": np.array([3.0, -1, 0]), "means_weight": 2}
    options |= {"covars_prior": scale, "covars_weight": 5}
    return chain | options | ({"weights_prior": 3} if kind in MIXTURES else {})


@each_kind
@pytest.mark.parametrize("implementation", ["scaling", "log"])
@pytest.mark.parametrize(("n_states", "n_dimensions"), [(1, 1), (3, 4), (9, 7)])
def test_missing_values_are_marginalised(kind, implementation, n_states, n_dimensions):
    model = random_model(kind, n_states, n_dimensions=n_dimensions, implementation=implementation)
    X = draw(model, 4, missing=0.35)
    X[2] = np.nan
    total, posteriors, best, _ = enumerate_paths(model, X)
    assert_allclose([model.score(X), model.decode(X)[0]], [total, best], atol=1e-11)
    assert_allclose(model.predict_proba(X), posteriors, rtol=1e-9)


@each_kind
@pytest.mark.parametrize(("n_states", "n_dimensions"), [(1, 1), (3, 8), (9, 2)])
def test_everything_matches_hmmlearn(kind, n_states, n_dimensions):
    ours, theirs = (
        random_model(kind, n_states, 0, library, n_dimensions, n_iter=3)
        for library in (medfast, hmmlearn)
    )
    lengths = [1, 399]
    X = draw(ours, sum(lengths))
    ours.fit(X, lengths), theirs.fit(X, lengths)
    assert_allclose(parameters(ours), parameters(theirs), rtol=1e-9, atol=1e-11)
    for method in ["score", "aic", "bic", "predict_proba"]:
        expected = getattr(theirs, method)(X, lengths)
        assert_allclose(getattr(ours, method)(X, lengths), expected, rtol=1e-9, atol=1e-11)
    assert_allclose(ours.decode(X, lengths)[0], theirs.decode(X, lengths)[0], rtol=1e-10)
    if kind in GAUSSIANS:  # counts can tie
        assert_array_equal(ours.predict(X, lengths), theirs.predict(X, lengths))


@pytest.mark.parametrize("kind", GAUSSIANS)
@pytest.mark.parametrize("params", ["all", "m"])
def test_priors_and_fixed_parameters_match_hmmlearn(kind, params):
    options = priors(kind) | ({} if params == "all" else {"params": params})
    ours, theirs = (random_model(kind, 2, 0, one, 3, **options) for one in (medfast, hmmlearn))
    X = draw(ours, 90)
    assert_allclose(parameters(ours.fit(X)), parameters(theirs.fit(X)), rtol=1e-9, atol=1e-12)


@each_kind
@pytest.mark.parametrize("seed", range(4))
def test_the_objective_never_falls(kind, seed):
    options = priors(kind) if seed % 2 else {}
    model = random_model(kind, 3, seed, n_dimensions=3, n_iter=80, **options)
    model.fit(draw(model, 400, seed, missing=0.2 * (seed > 1)), [100] * 4)
    assert np.diff(model.monitor_.history).min() > -1e-7
    assert (model.monitor_.iter, model.monitor_.converged) == (80, False)


def test_a_matrix_is_updated_from_conditional_means_and_covariances():
    model = random_model("full", 2, n_dimensions=5, n_iter=1, covars_prior=0)
    X = draw(model, 60, missing=0.4)
    posteriors, has_values = forward_backward(model, X)[1], ~np.isnan(X).all(axis=1)
    before = list(zip(model.means_, model.covars_, strict=True))
    model.fit(X)
    for state, gaussian in enumerate(before):
        steps, spreads = zip(*(completed(step, *gaussian) for step in X), strict=True)
        weights = posteriors[:, state] * has_values
        scatter = np.cov(np.transpose(steps), aweights=weights, bias=True)
        assert_allclose(model.means_[state], np.average(steps, 0, weights))
        assert_allclose(model.covars_[state], scatter + np.average(spreads, 0, weights))


def test_a_rate_has_a_gamma_prior_and_leaves_out_what_is_missing():
    model = random_model("poisson", 3, n_iter=1, lambdas_prior=9, lambdas_weight=2)
    X = draw(model, 80, missing=0.3)
    weights = forward_backward(model, X)[1].T
    expected = (9 + weights @ np.nan_to_num(X)) / (2 + weights @ ~np.isnan(X))
    assert_allclose(model.fit(X).lambdas_, expected)


def test_a_multinomial_is_not_biased_by_a_category_that_is_often_missing():
    X = np.array([[2, 3, 5]] + [[np.nan, 3, 5]] * 4)
    assert_allclose(
        medfast.MultinomialHMM(n_iter=500, tol=0).fit(X).emissionprob_, [[0.2, 0.3, 0.5]], atol=1e-6
    )


def test_large_counts_and_rates_of_zero():
    model = random_model("poisson", 2)
    model.lambdas_ = np.array([[511.0, 0], [90_000, 0]])
    X = np.array([[511.0, 0], [512, 0], [89_000, 0]])
    assert_allclose(model.score(X), enumerate_paths(model, X)[0], rtol=1e-9)
    assert model.score([[511, 1]]) == -np.inf
    assert_array_equal(model.set_params(lambdas_prior=1).fit(X).lambdas_[:, 1], 0)


@pytest.mark.parametrize("kind", GAUSSIANS)
@pytest.mark.parametrize("extra", ["constant", "copy", "multiple", "blank", "few steps"])
def test_singular_data_gives_a_usable_model(kind, extra):
    values = draw(random_model("full", 2), 4 if extra == "few steps" else 200)
    third = {"copy": values[:, 0], "multiple": 1e4 * values[:, 0], "blank": np.nan}.get(extra, 7)
    X = np.insert(values, 2, third, axis=1)
    model = clone(random_model(kind, 2, n_iter=30, random_state=0)).fit(X)
    assert np.isfinite(model.score(X))
    assert np.diff(model.monitor_.history).min() > -1e-5
    np.linalg.cholesky(gaussians(model)[2])


@pytest.mark.parametrize("kind", ["full", "full mixture"])
@pytest.mark.parametrize("seed", range(6, 10))
def test_states_that_collapse_onto_a_few_rounded_values_stay_regular(kind, seed):
    X = np.random.default_rng(seed).poisson([1, 4, 20], (200, 3)) * [1e-6, 1, 1e5]
    model = clone(random_model(kind, 4, n_iter=100, random_state=seed)).fit(X)
    assert np.diff(model.monitor_.history).min() > -1e-4
    np.linalg.cholesky(model.covars_)


@pytest.mark.parametrize("kind", ["poisson", *GAUSSIANS])
def test_an_unreached_state_keeps_its_emissions(kind):
    model = random_model(kind, 3)
    model.startprob_, model.transmat_ = [1, 0, 0], [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]
    name = "lambdas_" if kind == "poisson" else "means_"
    before = getattr(model, name)[2]
    model.fit(draw(model, 100))
    assert_array_equal(getattr(model, name)[2], before)
    assert np.isfinite(parameters(model)).all()


def test_a_weight_of_zero_stays_zero():
    model = random_model("full mixture", 2, weights_prior=2)
    model.weights_ = np.array([[1, 0], [0.5, 0.5]])
    assert_array_equal(model.fit(draw(model, 100)).weights_[0], [1, 0])


@pytest.mark.parametrize("kind", ["full", "tied mixture"])
def test_a_large_offset_costs_no_digits(kind):
    near, far = random_model(kind, 3), random_model(kind, 3)
    X = np.rint(draw(near, 300) * 64) / 64
    far.means_ += 2**30
    assert_allclose(far.fit(X + 2**30).covars_, near.fit(X).covars_, atol=1e-5)


@each_kind
def test_samples_have_their_states_moments(kind):
    model = random_model(kind, 2)
    X, states = model.sample(60_000, random_state=0)
    if kind == "poisson":
        mean, covariance = model.lambdas_[1], np.diag(model.lambdas_[1])
    elif kind == "multinomial":
        mean = 6 * model.emissionprob_[1]
        covariance = np.diag(mean) - np.outer(mean, mean) / 6
    else:
        weights, means, matrices = (values[1] for values in gaussians(model))
        mean = weights @ means
        covariance = np.average(matrices, 0, weights) + (means - mean).T * weights @ (means - mean)
    assert X.dtype.kind == ("f" if kind in GAUSSIANS else "i")
    assert_allclose(X[states == 1].mean(axis=0), mean, atol=0.06)
    assert_allclose(np.cov(X[states == 1].T), covariance, atol=0.06, rtol=0.05)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_random_starts_reach_the_sources_likelihood(kind):
    source = random_model(kind, 2, n_dimensions=3)
    if hasattr(source, "means_"):
        source.means_[1] += 8
    X = draw(source, 1500, missing=0.05)
    fitted = clone(source).set_params(n_iter=200, tol=1e-3, n_init=2, random_state=0).fit(X)
    assert fitted.score(X) > source.score(X)
