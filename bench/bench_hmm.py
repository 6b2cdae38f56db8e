"""Hidden Markov models.

Cells are sequences x steps. A fit is ten Baum–Welch iterations from the same start values. dynamax
runs in float32, compiled beforehand.
"""

from functools import cache

import numpy as np
import pytest

import medfast
from bench.data import SEED

N_ITERATIONS, N_SYMBOLS, N_DIMENSIONS = 10, 10, 3
SHAPES = [(600, 5, 4), (2000, 100, 8), (100, 200, 32), (1, 200_000, 4)]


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
            for kind in ("categorical", "gaussian")
            for shape in SHAPES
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
    size = (n_states, N_DIMENSIONS)
    return chain | {"means_": rng.normal(0, 2, size), "covars_": rng.uniform(1, 2, size)}


def build(library, kind, parameters, **options):
    make = library.CategoricalHMM if kind == "categorical" else library.GaussianHMM
    n_states = len(parameters["startprob_"])
    model = make(n_states, n_iter=N_ITERATIONS, tol=-np.inf, init_params="", **options)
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
    if kind == "gaussian":
        options["covars_prior"] = 0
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
    model = models.DiagonalGaussianHMM(n_states, N_DIMENSIONS, **flat)
    emissions = {"emission_means": start["means_"], "emission_scale_diags": start["covars_"] ** 0.5}
    return model, *model.initialize(**emissions, **chain)


@cells()
def test_dynamax(measure, task, kind, shape):
    """In float32, with all sequences in one batch, and compiled before it is timed."""
    jax = pytest.importorskip("jax")
    X, _, start = problem(kind, shape)
    model, parameters, properties = dynamax_model(kind, start)
    parameters = jax.tree.map(jax.numpy.asarray, parameters)
    batch = X.reshape(*shape[:2], -1)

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
