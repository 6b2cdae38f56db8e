"""How the HMMs are used: starts, sampling, hmmlearn's conventions and bad input."""

import pickle
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as hmmlearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import medfast
from medfast import CategoricalHMM, GaussianHMM
from tests.hmm_models import KINDS, chain, draw, parameters, random_model

each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.mark.parametrize(
    "name", ["CategoricalHMM", "GaussianHMM", "GMMHMM", "MultinomialHMM", "PoissonHMM"]
)
def test_parameters_and_defaults_are_hmmlearns(name):
    ours, theirs = (getattr(library, name)().get_params() for library in (medfast, hmmlearn))
    assert ours == theirs | {"implementation": "scaling", "n_init": 1, "n_threads": None}


def test_samples_follow_the_model():
    model = chain([0, 1], [[0.9, 0.1], [0.3, 0.7]], [[0.5, 0.5, 0], [0, 0.2, 0.8]])
    X, states = model.sample(40_000, random_state=0)
    assert (X.shape, states[0], model.sample(1, currstate=0)[1][0]) == ((40_000, 1), 1, 0)
    assert_allclose(pd.crosstab(states[:-1], states[1:], normalize="index"), model.transmat_, 0.05)
    assert_allclose(pd.crosstab(states, X[:, 0], normalize="index"), model.emissionprob_, 0.05)
    gaussian = random_model("gaussian", 2)
    X, states = gaussian.sample(40_000, random_state=np.random.RandomState(0))
    assert_allclose(pd.DataFrame(X).groupby(states).mean(), gaussian.means_, atol=0.05)
    assert_allclose(pd.DataFrame(X).groupby(states).var(), gaussian.variances_, rtol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_random_starts_recover_the_source(seed):
    source = random_model("gaussian", 5)
    source.means_ = 10.0 * np.column_stack([np.arange(5), np.arange(5) % 2])
    fitted = GaussianHMM(5, random_state=seed).fit(draw(source, 3000, missing=0.02))
    assert_allclose(fitted.means_[fitted.means_[:, 0].argsort()], source.means_, atol=0.3)
    source = chain([1, 0], [[0.95, 0.05], [0.1, 0.9]], [[0.8, 0.1, 0.1], [0.1, 0.3, 0.6]])
    X = draw(source, 2000)
    fitted = CategoricalHMM(2, n_iter=200, n_init=4, random_state=seed).fit(X)
    assert fitted.monitor_.converged
    assert fitted.score(X) > source.score(X)


def test_the_best_start_is_kept():
    X = draw(random_model("categorical", 4), 200)
    ends = [CategoricalHMM(4, n_init=n, random_state=0).fit(X).history_[-1] for n in range(1, 9)]
    assert ends == sorted(ends)
    assert ends[-1] > ends[0]


def test_only_parameters_in_init_params_start_afresh():
    model = random_model("categorical", 3, init_params="e", n_iter=0, random_state=0)
    transition, emission = model.transmat_, model.emissionprob_
    del model.startprob_
    model.fit(np.arange(5))
    assert_array_equal(model.transmat_, transition)
    assert not np.allclose(model.emissionprob_, emission)
    assert_allclose(model.startprob_.sum(), 1)
    assert chain([1], [[1]], [[0.2, 0.3, 0.5]]).fit([0, 1]).n_features == 3


def test_degenerate_data_gives_a_usable_model():
    for X in [np.ones((9, 2)), np.array([[1.0, np.nan], [2, np.nan]])]:
        model = GaussianHMM(3, covars_prior=0, min_covar=0, random_state=0).fit(X)
        assert np.isfinite(model.score(X))


@each_kind
def test_models_survive_pickle_and_clone(kind):
    X = draw(random_model(kind, 3), 60)
    model = clone(random_model(kind, 3, random_state=1, init_params="stemclw")).fit(
        pd.DataFrame(X), pd.Series([60])
    )
    assert pickle.loads(pickle.dumps(model)).score(X.tolist()) == model.score(X)
    assert_array_equal(parameters(clone(model).fit(np.asfortranarray(X))), parameters(model))


def test_covars_are_set_as_diagonals_or_matrices():
    model = GaussianHMM(1)
    model.covars_ = [[1, 4]]
    model.covars_ = 2 * model.covars_
    assert_array_equal(model.covars_, [[[2, 0], [0, 8]]])
    for wrong in [[[[2, 1], [1, 8]]], [[1, 0]], [1, 2]]:
        with pytest.raises(ValueError, match="covars_ must be"):
            model.covars_ = wrong


@pytest.mark.parametrize("kind", ["spherical", "full", "tied"])
def test_covars_of_every_type_can_be_set_to_themselves(kind):
    model = random_model(kind, 3)
    before = model.variances_
    model.covars_ = model.covars_
    assert model.covars_.shape == (3, 2, 2)
    assert_array_equal(model.variances_, before)
    for wrong in [-model.covars_, [[1, 2], [3, 4], [5, 6]], [], np.nan * before]:
        with pytest.raises(ValueError, match="covars_ must be"):
            model.covars_ = wrong


@each_kind
def test_other_models_letters_are_ignored(kind):
    own = random_model(kind, 2, params="st", init_params="s", random_state=0)
    foreign = "".join(set("emclw") - set(type(own)().params))
    other = random_model(kind, 2, params="st" + foreign, init_params="s" + foreign, random_state=0)
    X = draw(own, 50)
    assert_array_equal(parameters(other.fit(X)), parameters(own.fit(X)))


def test_overwriting_what_was_set_by_hand_is_logged_with_advice_that_works(caplog):
    model = random_model("gaussian", 2, init_params="c", n_iter=0)
    X = draw(model, 20)
    model.fit(X).fit(X)
    (message,) = caplog.messages
    assert "covars_ that you set will be overwritten" in message
    assert "take 'c' out of init_params" in message
    kept = random_model("gaussian", 2, init_params="", n_iter=0)
    assert_array_equal(parameters(kept), parameters(kept.fit(X)))
    assert len(caplog.messages) == 1


def test_a_multinomial_samples_with_the_trials_of_its_training_if_they_are_equal():
    model = medfast.MultinomialHMM(2, random_state=0).fit([[1, 3], [4, 0], [np.nan, 1]])
    assert set(model.sample(20)[0].sum(axis=1)) == {4}
    with pytest.raises(ValueError, match="set n_trials"):
        model.fit([[1, 3], [5, 0]]).sample()
    assert model.set_params(n_trials=9).sample()[0].sum() == 9


def test_verbose_prints_each_iteration(capsys):
    CategoricalHMM(2, n_iter=3, tol=-1, verbose=True).fit([0, 1, 1, 0])
    assert len(capsys.readouterr().err.splitlines()) == 3


def test_an_impossible_sequence_has_no_states():
    model = chain([1, 0], np.eye(2), np.eye(2))
    assert_array_equal(model.score_sequences([0, 0, 0, 1], [2, 2]), [0, -np.inf])
    for method in model.predict, model.predict_proba, model.fit:
        with pytest.raises(ValueError, match="sequence 1 has probability zero"):
            method([0, 0, 0, 1], [2, 2])


@pytest.mark.parametrize(
    ("kind", "X", "lengths", "message"),
    [
        ("categorical", [0, 1, 2], [2, 2], "lengths sum to 4, but there are 3"),
        ("categorical", [0, 1, 2], [2**63 - 1] * 2 + [5], "lengths sum to"),
        ("categorical", [0, 1, 2], [4, -1], "lengths must be positive"),
        ("categorical", [0, 1, 2], [1.5, 1.5], "lengths must be integers"),
        ("categorical", [0, 5], None, "symbol 5 is outside the alphabet"),
        ("categorical", [0, -2], None, "symbol -2 is outside the alphabet"),
        ("categorical", [0, -(2**63)], None, "outside the alphabet"),
        ("categorical", [0, 0.5], None, "must be integers"),
        ("categorical", [0, np.inf], None, "must be integers"),
        ("categorical", [[0, 1], [1, 0]], None, "one column"),
        ("categorical", np.empty((0, 1), int), None, "no observations"),
        ("gaussian", [[0, np.inf]], None, "infinite"),
        ("gaussian", [[0, -1e200]], None, "beyond 1e100"),
        ("gaussian", [[0, 1, 2]], None, r"3 dimensions|shape \(2, 3\)"),
        ("gaussian", [0, 1], None, "reshape"),
        ("poisson", [[0, -1]], None, "use NaN for a missing one"),
        ("poisson", [[0, 0.5]], None, "counts must be integers"),
        ("poisson", np.insert(np.ones((20, 2)), 5, [1, np.inf], axis=0), None, "1e15"),
        ("poisson", [[0, 1e16]], None, "1e15"),
        ("multinomial", [[0], [1]], None, "use CategoricalHMM"),
    ],
)
def test_bad_sequences_are_named(kind, X, lengths, message):
    model = random_model(kind, 2)
    before = parameters(model)
    for method in model.fit, model.score, model.predict, model.predict_proba:
        with pytest.raises(ValueError, match=message):
            method(X, lengths)
    assert_array_equal(parameters(model), before)


@pytest.mark.parametrize(
    ("kind", "name", "value", "message"),
    [
        ("categorical", "startprob_", [0.5, 0.4], r"startprob_\) must sum to 1"),
        ("categorical", "transmat_", [[1, 0], [1, 1]], r"transmat_\) must sum to 1, but row 1"),
        ("categorical", "transmat_", [[1, 0], [2, -1]], "negative"),
        ("categorical", "emissionprob_", np.full((2, 5), np.nan), "NaN"),
        ("categorical", "transmat_", np.eye(3), r"transmat_ must have shape \(2, 2\)"),
        ("categorical", "transmat_prior", 0.5, "at least 1"),
        ("categorical", "transmat_prior", [1, 2, 3], "transmat_prior has shape"),
        ("categorical", "params", None, "params must be letters"),
        ("categorical", "implementation", "fast", "implementation"),
        ("gaussian", "covariance_type", "round", "covariance_type"),
        ("full", "variances_", np.ones((2, 2, 2)), "positive definite"),
        ("full", "variances_", [[[2, 1], [0, 2]]] * 2, "symmetric"),
        ("full", "covars_prior", [1, 2], "symmetric"),
        ("full", "means_weight", [1, 2], "same in all dimensions"),
        ("tied", "variances_", np.eye(3), r"covars_ must have shape \(2, 2\)"),
        ("diag mixture", "weights_", np.ones((2, 2)), r"weights_\) must sum to 1"),
        ("diag mixture", "weights_prior", 0.5, "at least 1"),
        ("diag mixture", "n_mix", 0, "n_mix"),
        ("full mixture", "covars_", np.zeros((2, 2, 2, 2)), "positive definite"),
        ("poisson", "lambdas_", [[1, -1], [1, 1]], "lambdas_"),
        ("poisson", "lambdas_weight", -1, "negative"),
        ("multinomial", "n_trials", 5, "step 0 add up to 6"),
        ("multinomial", "n_trials", [6, 6], "one for each step"),
        ("gaussian", "variances_", np.zeros((2, 2)), "positive"),
        ("gaussian", "means_", np.full((2, 2), np.inf), "means_"),
        ("gaussian", "covars_prior", -1, "negative"),
    ],
)
def test_bad_settings_are_named(kind, name, value, message):
    model = random_model(kind, 2)
    X = draw(model, 10)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def test_sizes_past_the_limits_are_refused():
    for model, X, message in [
        (CategoricalHMM(10**6), [0], "2048 states"),
        (CategoricalHMM(2), [10**12], "50 million"),
        (GaussianHMM(1, "full"), np.eye(513), "512 dimensions"),
        (medfast.GMMHMM(1, 10**6), [[0.0]], "2048 components"),
        (CategoricalHMM(2, n_init=10**9), [0], "too many starts"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X)
    with pytest.raises(NotFittedError):
        GaussianHMM().score([[0.0]])


def test_a_long_sequence_can_be_cancelled_midway():
    model = random_model("categorical", 400)

    def cancel(_):
        raise KeyboardInterrupt

    with medfast.progress(cancel), pytest.raises(KeyboardInterrupt):
        model.score(np.zeros(10**6, int))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_follows_the_longest_sequence_not_the_total():
    script = """
import re, numpy as np
from medfast import CategoricalHMM
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X = np.random.default_rng(0).integers(10, size=2_000_000)
before = peak()
CategoricalHMM(8, n_iter=1, n_threads=2).fit(X, [200] * 10_000).score(X)
print(peak() - before)
"""
    kilobytes = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert int(kilobytes.stdout) < 8000  # one lattice over all steps would be 128,000


def test_an_absurd_sample_is_refused():
    model = CategoricalHMM(2, random_state=0).fit([[0], [1], [1]])
    with pytest.raises(ValueError, match="n_samples"):
        model.sample(2**31 - 1)


@pytest.mark.parametrize("implementation", ["scaling", "log"])
def test_the_largest_model_looks_for_ctrl_c_every_200_ms(implementation):
    model = CategoricalHMM(2048, 2, 2, n_iter=1, implementation=implementation, n_threads=1)
    looks = [time.thread_time()]  # which other processes cannot stretch
    with medfast.progress(lambda _: looks.append(time.thread_time())):
        model.fit([[0], [1], [0]])
    assert np.diff([*looks, time.thread_time()]).max() < 0.2


@pytest.mark.parametrize(
    ("transition", "expected"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5], [0, 1]], [0, 1]),
        ([[1, 0], [0, 1]], [0.5, 0.5]),
        ([[1 - 1e-8, 1e-8], [3e-8, 1 - 3e-8]], [0.75, 0.25]),
    ],
    ids=["periodic", "absorbing", "apart", "slow"],
)
def test_stationary_distributions_of_awkward_chains(transition, expected):
    model = CategoricalHMM(2)
    model.transmat_ = transition
    assert_allclose(model.get_stationary_distribution(), expected, atol=1e-7)
