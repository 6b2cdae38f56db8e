"""Hidden Markov models.

Cells are sequences x steps. A fit is ten Baum–Welch iterations from the same start values. Values
have three dimensions and counts of categories four; `gaussian` has diagonal covariances, and a
mixture two Gaussians for each state. dynamax runs in float32, compiled beforehand.
"""

from functools import cache

import numpy as np
import pytest

import medfast
from bench.data import SEED

N_ITERATIONS, N_SYMBOLS, N_DIMENSIONS, N_MIX, N_TRIALS = 10, 10, 3, 2, 8
SHAPES = [(600, 5, 4), (2000, 100, 8), (100, 200, 32), (1, 200_000, 4)]
#: Each kind's class and settings. With no prior, both libraries' histories are log-likelihoods.
KINDS = {
    "categorical": ("CategoricalHMM", {}),
    "gaussian": ("GaussianHMM", {"covars_prior": 0}),
    **{
        kind: ("GaussianHMM", {"covariance_type": kind, "covars_prior": 0})
        for kind in ("spherical", "full", "tied")
    },
    "poisson": ("PoissonHMM", {}),
    "multinomial": ("MultinomialHMM", {"n_trials": N_TRIALS}),
    "mixture": ("GMMHMM", {"n_mix": N_MIX}),
    "full mixture": ("GMMHMM", {"n_mix": N_MIX, "covariance_type": "full"}),
}


def cells(fit_target=lambda n_sequences: 2):
    return pytest.mark.parametrize(
        ("task", "kind", "shape"),
        [
            pytest.param(
                task,
                kind,
                shape,
                id=f"{task} {kind} {shape[0]}x{shape[1]} states {shape[2]}",
                marks=pytest.mark.target(fit_target(shape[0]) if task == "fit" else 2),
            )
            for task in ("fit", "score", "viterbi")
            for kind in KINDS
            for shape in SHAPES
            if "mixture" not in kind or shape[0] < 1000  # beyond which hmmlearn takes minutes
        ],
    )


def random_parameters(kind, n_states, seed):
    rng = np.random.default_rng([SEED, seed])
    chain = {
        "startprob_": rng.dirichlet(np.ones(n_states)),
        "transmat_": rng.dirichlet(np.ones(n_states), n_states),
    }
    if kind == "categorical":
        return chain | {"emissionprob_": rng.dirichlet(np.ones(N_SYMBOLS), n_states)}
    if kind == "multinomial":
        return chain | {"emissionprob_": rng.dirichlet(np.full(N_DIMENSIONS + 1, 2), n_states)}
    if kind == "poisson":
        return chain | {"lambdas_": rng.uniform(1, 10, (n_states, N_DIMENSIONS))}
    size = (n_states, N_MIX, N_DIMENSIONS) if "mixture" in kind else (n_states, N_DIMENSIONS)
    means, covars = rng.normal(0, 2, size), rng.uniform(1, 2, size)
    if kind in ("full", "tied", "full mixture"):
        factors = rng.normal(0, 0.7, size)
        covars = (
            covars[..., None] * np.eye(N_DIMENSIONS) + factors[..., None] * factors[..., None, :]
        )
    if "mixture" in kind:
        chain["weights_"] = rng.dirichlet(np.full(N_MIX, 5), n_states)
    covars = {"spherical": covars[:, 0], "tied": covars[0]}.get(kind, covars)
    return chain | {"means_": means, "covars_": covars}


def build(library, kind, parameters, **options):
    name, settings = KINDS[kind]
    n_states = len(parameters["startprob_"])
    model = getattr(library, name)(
        n_states, n_iter=N_ITERATIONS, tol=-np.inf, init_params="", **settings, **options
    )
    for name, values in parameters.items():
        setattr(model, name, values)
    return model


@cache
def problem(kind, shape):
    """Sequences drawn from one model, their lengths, and the parameters of another."""
    n_sequences, length, n_states = shape
    source = build(medfast, kind, random_parameters(kind, n_states, 0))
    X = source.sample(n_sequences * length, random_state=SEED)[0]
    return X, np.full(n_sequences, length), random_parameters(kind, n_states, 1)


def runner(library, task, kind, shape, implementation):
    """The timed call. Its answer is a log-probability, which for a fit is the last iteration's."""
    X, lengths, start = problem(kind, shape)
    options = {"implementation": implementation}
    model = build(library, kind, start, **options)
    return {
        "fit": lambda: build(library, kind, start, **options).fit(X, lengths).monitor_.history[-1],
        "score": lambda: model.score(X, lengths),
        "viterbi": lambda: model.decode(X, lengths)[0],
    }[task]


def checker(task, kind, shape, rtol=1e-9):
    expected = runner(medfast, task, kind, shape, "log")()
    return lambda answer: np.testing.assert_allclose(answer, expected, rtol=rtol)


@cells()
def test_medfast(measure, task, kind, shape):
    measure(runner(medfast, task, kind, shape, "scaling"), check=checker(task, kind, shape))


@cells(fit_target=lambda n_sequences: 20 if n_sequences > 1 else 5)
def test_hmmlearn(measure, task, kind, shape):
    hmmlearn = pytest.importorskip("hmmlearn.hmm")
    measure(runner(hmmlearn, task, kind, shape, "scaling"), check=checker(task, kind, shape))


def dynamax_model(kind, start):
    """The model with flat priors, its parameters and their properties."""
    models = pytest.importorskip("dynamax.hidden_markov_model")
    n_states = len(start["startprob_"])
    flat = {"initial_probs_concentration": 1.001, "transition_matrix_concentration": 1.001}
    chain = {"initial_probs": start["startprob_"], "transition_matrix": start["transmat_"]}
    if kind == "categorical":
        model = models.CategoricalHMM(
            n_states, 1, N_SYMBOLS, emission_prior_concentration=1.001, **flat
        )
        return model, *model.initialize(emission_probs=start["emissionprob_"][:, None], **chain)
    means, covars = start.get("means_"), start.get("covars_")
    if kind == "multinomial":
        model = models.MultinomialHMM(
            n_states, 1, N_DIMENSIONS + 1, N_TRIALS, emission_prior_concentration=1.001, **flat
        )
        emissions = {"emission_probs": start["emissionprob_"][:, None]}
    elif kind == "poisson":
        model = models.PoissonHMM(n_states, N_DIMENSIONS, **flat)
        emissions = {"emission_rates": start["lambdas_"]}
    elif "mixture" in kind:
        is_full = kind == "full mixture"
        make = models.GaussianMixtureHMM if is_full else models.DiagonalGaussianMixtureHMM
        model = make(n_states, N_MIX, N_DIMENSIONS, **flat)
        emissions = (
            {"emission_covariances": covars} if is_full else {"emission_scale_diags": covars**0.5}
        )
        emissions |= {"emission_means": means, "emission_weights": start["weights_"]}
    else:
        make, name = {
            "gaussian": (models.DiagonalGaussianHMM, "emission_scale_diags"),
            "spherical": (models.SphericalGaussianHMM, "emission_scales"),
            "full": (models.GaussianHMM, "emission_covariances"),
            "tied": (models.SharedCovarianceGaussianHMM, "emission_covariance"),
        }[kind]
        model = make(n_states, N_DIMENSIONS, **flat)
        emissions = {"emission_means": means, name: covars**0.5 if "scale" in name else covars}
    return model, *model.initialize(**emissions, **chain)


@cells()
def test_dynamax(measure, task, kind, shape):
    """In float32, with all sequences in one batch, and compiled before it is timed."""
    jax = pytest.importorskip("jax")
    if task == "fit" and kind in ("spherical", "full mixture") and shape != SHAPES[0]:
        pytest.skip("dynamax takes minutes for this, or does not end")
    X, _, start = problem(kind, shape)
    model, parameters, properties = dynamax_model(kind, start)
    parameters = jax.tree.map(jax.numpy.asarray, parameters)
    batch = X.reshape(*shape[:2], *[1] * (kind == "multinomial"), -1)

    def each(method):
        return jax.jit(lambda values, batch: jax.vmap(lambda one: method(values, one))(batch))

    def fit(values, batch):
        return model.fit_em(values, properties, batch, num_iters=N_ITERATIONS, verbose=False)

    score = each(model.marginal_log_prob)
    compiled = {"fit": jax.jit(fit), "score": score, "viterbi": each(model.most_likely_states)}[
        task
    ]

    def run():
        return jax.block_until_ready(compiled(parameters, batch))

    def check(answer):
        if task == "viterbi":  # it gives the path alone
            expected = build(medfast, kind, start).predict(X, np.full(shape[0], shape[1]))
            assert np.mean(np.ravel(answer) == expected) > 0.95
        else:
            check_value(np.sum(answer if task == "score" else score(answer[0], batch)))

    check_value = checker(task, kind, shape, rtol=0.02)
    run()
    measure(run, check=check)
