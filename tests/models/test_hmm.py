"""The answers of the HMM engine: against enumeration, a NumPy reference and hmmlearn."""

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import medfast
from medfast import CategoricalHMM, GaussianHMM
from tests.hmm_models import chain, draw, parameters, random_model
from tests.reference.hmm import enumerate_paths, forward_backward

pytestmark = pytest.mark.every_isa

KINDS = ["categorical", "gaussian"]
each_kind = pytest.mark.parametrize("kind", KINDS)
each_arithmetic = pytest.mark.parametrize("implementation", ["scaling", "log"])


@each_kind
@each_arithmetic
@given(seed=st.integers(0, 10**6), n_states=st.integers(1, 5), n_steps=st.integers(1, 5))
def test_tiny_cases_match_all_paths(kind, implementation, seed, n_states, n_steps):
    model = random_model(kind, n_states, seed, implementation=implementation)
    X = draw(model, n_steps, seed, missing=0.25)
    total, posteriors, best, _ = enumerate_paths(model, X)
    assert_allclose([model.score(X), model.decode(X)[0]], [total, best], atol=1e-12)
    assert_allclose(model.predict_proba(X), posteriors, rtol=1e-10)


@given(seed=st.integers(0, 10**6), n_states=st.integers(1, 5))
def test_viterbi_finds_the_best_of_all_paths(seed, n_states):
    model = random_model("gaussian", n_states, seed)
    X = draw(model, 5, seed)
    assert_array_equal(model.predict(X), enumerate_paths(model, X)[3])


@each_kind
@each_arithmetic
@pytest.mark.parametrize("n_states", [1, 2, 3, 4, 7, 8, 13, 17, 35])
def test_everything_matches_hmmlearn(kind, implementation, n_states):
    ours = random_model(kind, n_states, n_iter=4, implementation=implementation)
    theirs = random_model(kind, n_states, library=hmmlearn, n_iter=4)
    lengths = [1, 2, 600, 33, 5, 257]
    X = draw(random_model(kind, 3, seed=5), sum(lengths))
    ours.fit(X, lengths), theirs.fit(X, lengths)
    assert_allclose(parameters(ours), parameters(theirs), rtol=1e-9, atol=1e-12)
    for method in ["score", "aic", "bic", "predict_proba"]:
        expected = getattr(theirs, method)(X, lengths)
        assert_allclose(getattr(ours, method)(X, lengths), expected, rtol=1e-9, atol=1e-12)
    for algorithm in ["viterbi", "map"]:
        assert_allclose(
            ours.decode(X, lengths, algorithm)[0], theirs.decode(X, lengths, algorithm)[0]
        )
    if kind == "categorical":
        assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-12)
    else:
        assert_array_equal(ours.predict(X, lengths), theirs.predict(X, lengths))
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())


PRIORS = {
    "categorical": {
        "startprob_prior": 2,
        "transmat_prior": 1 + 4 * np.eye(3),
        "emissionprob_prior": 1.5,
    },
    "gaussian": {
        "means_prior": np.array([3.0, -1]),
        "means_weight": 2,
        "covars_prior": 4,
        "covars_weight": 5,
    },
}


@pytest.mark.parametrize(
    ("kind", "params"),
    [("categorical", letters) for letters in ["ste", "e", "t", ""]]
    + [("gaussian", letters) for letters in ["stmc", "m", "sm"]],
)
def test_priors_and_fixed_parameters_match_hmmlearn(kind, params):
    options = {"params": params, **PRIORS[kind]}
    ours, theirs = (random_model(kind, 3, library=one, **options) for one in (medfast, hmmlearn))
    X = draw(ours, 90)
    assert_allclose(parameters(ours.fit(X, [30] * 3)), parameters(theirs.fit(X, [30] * 3)))


def test_tied_paths_are_settled_as_in_hmmlearn():
    ours, theirs = (random_model("categorical", 3, library=one) for one in (medfast, hmmlearn))
    for model in ours, theirs:
        model.startprob_, model.transmat_ = np.full(3, 1 / 3), np.full((3, 3), 1 / 3)
        model.emissionprob_ = np.full((3, 2), 0.5)
    assert_array_equal(ours.predict([[0], [1], [0]]), theirs.predict([[0], [1], [0]]))


@each_kind
@pytest.mark.parametrize("letters", ["all", "variances"])
@pytest.mark.parametrize("seed", range(4))
def test_the_objective_never_falls(kind, letters, seed):
    options = PRIORS[kind] if seed % 2 else {}
    model = random_model(kind, 3, seed, n_iter=150, **options)
    if letters == "variances":
        model.params = model.params[-1]
    X = draw(model, 40, seed, missing=0.2)
    model.fit(X if kind == "categorical" else X / 50, [10] * 4)
    assert np.diff(model.monitor_.history).min() > -1e-10
    assert (model.monitor_.iter, model.monitor_.converged) == (150, False)


def test_a_missing_value_is_left_out_of_the_update():
    model = random_model("gaussian", 3, n_iter=1, covars_prior=0)
    X = draw(model, 300, missing=0.3)
    _, posteriors, moves = forward_backward(model, X)
    counts = posteriors.T @ ~np.isnan(X)
    means = posteriors.T @ np.nan_to_num(X) / counts
    model.fit(X)
    assert_allclose(model.means_, means)
    assert_allclose(model.variances_, posteriors.T @ np.nan_to_num(X**2) / counts - means**2)
    assert_allclose(model.transmat_, moves / moves.sum(axis=1, keepdims=True))


def test_a_missing_symbol_is_left_out_of_the_update():
    model = random_model("categorical", 3, n_iter=1)
    X = draw(model, 300, missing=0.3)
    counts = forward_backward(model, X)[1].T @ (np.arange(5) == X)
    model.fit(np.where(X < 0, np.nan, X))
    assert_allclose(model.emissionprob_, counts / counts.sum(axis=1, keepdims=True))


def test_minus_one_is_an_ordinary_gaussian_value():
    model = random_model("gaussian", 2)
    X = np.full((3, 2), -1.0)
    assert_allclose(model.score(X), enumerate_paths(model, X)[0])


@each_arithmetic
def test_a_faded_state_that_later_is_the_only_possible_one(implementation):
    model = chain([0.5, 0.5], np.eye(2), [[1, 0], [0.1, 0.9]], implementation=implementation)
    X = np.array([0] * 500 + [1])
    total, posteriors = model.score_samples(X)
    assert_allclose([total, model.score(X)], np.log(0.5 * 0.9) + 500 * np.log(0.1), rtol=1e-13)
    assert_allclose(posteriors, np.tile([0, 1], (501, 1)))
    assert_allclose(model.fit(X).emissionprob_, [[1, 0], [500 / 501, 1 / 501]])


@each_kind
@given(seed=st.integers(0, 10**6), n_states=st.integers(2, 10))
def test_extreme_models_give_the_log_space_answer(kind, seed, n_states):
    rng = np.random.default_rng(seed)

    def extreme(n_columns):
        powers = rng.choice([0, 1, 30, 150, 290, 320], (n_states, n_columns))
        rows = np.where(np.eye(n_states, n_columns) > 0, 1, 10.0**-powers)
        return rows / rows.sum(axis=1, keepdims=True)

    model = random_model(kind, n_states, seed, n_iter=1)
    model.startprob_ = extreme(n_states)[0]
    model.transmat_ = extreme(n_states) * (rng.random((n_states, n_states)) < rng.random())
    model.transmat_ += np.eye(n_states)
    model.transmat_ /= model.transmat_.sum(axis=1, keepdims=True)
    if kind == "categorical":
        model.emissionprob_, X = extreme(5), rng.integers(5, size=(30, 1))
    else:
        model.means_ *= 15
        X = model.means_[rng.integers(n_states, size=6)].repeat(5, axis=0)
    total, posteriors, moves = forward_backward(model, X)
    assert_allclose(model.score(X), total, rtol=1e-12)
    assert_allclose(model.predict_proba(X), posteriors, atol=1e-9)
    used = moves.sum(axis=1) > 1e-3
    assert_allclose(
        model.fit(X).transmat_[used], moves[used] / moves[used].sum(axis=1)[:, None], atol=1e-8
    )


@each_arithmetic
def test_a_million_steps(implementation):
    emission = np.array([0.1, 0.2, 0.7])
    model = chain([1, 0], [[0.5, 0.5], [0.5, 0.5]], [emission] * 2, implementation=implementation)
    X = draw(model, 10**6)
    total, posteriors = model.score_samples(X)
    assert_allclose(total, np.bincount(X.ravel()) @ np.log(emission), rtol=1e-10)
    assert np.abs(posteriors[1:] - 0.5).max() < 1e-12


def test_states_never_left_or_never_reached_keep_their_rows():
    transition = [[0.5, 0.5, 0], [0.2, 0.8, 0], [0.3, 0.3, 0.4]]
    model = chain([1, 0, 0], transition, [[1, 0], [0, 1], [0.4, 0.6]]).fit([0, 0, 0, 1])
    assert_allclose(model.transmat_, [[2 / 3, 1 / 3, 0], *transition[1:]])
    assert_allclose(model.emissionprob_[2], [0.4, 0.6])
    gaussian = random_model("gaussian", 3)
    gaussian.means_[2] = 1e4
    gaussian.fit(np.random.default_rng(0).normal(size=(50, 2)))
    assert_allclose(gaussian.transmat_.sum(axis=1), 1)
    assert np.isfinite(parameters(gaussian)).all()


@each_arithmetic
def test_a_state_at_the_edge_of_underflow_counts_as_unreached(implementation):
    model = random_model("gaussian", 2, n_iter=1, implementation=implementation)
    model.means_, model.covars_ = [[0], [36]], [[1], [1]]
    assert_allclose(model.fit([[0.0], [0.1]]).means_, [[0.05], [36]])


def test_a_faint_state_is_updated_from_paths_that_underflowed():
    model = chain([0.5, 0.5], np.eye(2), [[1 - 1e-9, 1e-9], [0.1, 0.9]], n_iter=1)
    X = np.array([0] * 400 + [1] * 35)  # the second state falls to 1e-400 and climbs to 1e-87
    assert_allclose(model.fit(X).emissionprob_, [[400 / 435, 35 / 435]] * 2)
    assert_allclose(model.startprob_[1], 1e-85 * 0.9**35, rtol=1e-5)


def test_structural_zeros_survive_smoothing():
    transition = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    emission = np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5], [0, 0.5, 0.5]])
    model = chain([1, 0, 0], transition, emission, **PRIORS["categorical"])
    before = parameters(model)
    assert_array_equal(parameters(model.fit(draw(model, 50))) == 0, before == 0)


def test_a_large_offset_costs_no_digits():
    near, far = random_model("gaussian", 3), random_model("gaussian", 3)
    X = np.rint(draw(near, 200) * 64) / 64
    far.means_ += 2**30
    assert_allclose(far.fit(X + 2**30).variances_, near.fit(X).variances_, rtol=1e-5)


@each_kind
@each_arithmetic
def test_repeats_count_like_copies(kind, implementation):
    merged, copied = (random_model(kind, 3, implementation=implementation) for _ in range(2))
    sequences = draw(merged, 24).reshape(3, 8, -1)
    merged.fit(np.vstack(sequences), [8] * 3, repeats=[2, 1, 3])
    copied.fit(np.vstack(sequences.repeat([2, 1, 3], axis=0)), [8] * 6)
    assert_allclose(parameters(merged), parameters(copied), atol=1e-12)
    assert_allclose(merged.history_, copied.history_)


@each_kind
@pytest.mark.parametrize("n_init", [1, 3])
def test_threads_do_not_change_the_result(kind, n_init):
    X, lengths = draw(random_model(kind, 4), 6000), [20] * 300
    make = CategoricalHMM if kind == "categorical" else GaussianHMM
    one, *others = (
        make(4, n_init=n_init, random_state=3, n_threads=n_threads).fit(X, lengths)
        for n_threads in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(parameters(other), parameters(one))
    alone = [one.score(part) for part in np.split(X, 300)[:5]]
    assert_array_equal(one.score_sequences(X, lengths)[:5], alone)
