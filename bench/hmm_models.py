"""The HMMs that are timed, built alike for medfast, hmmlearn and dynamax, and their data."""

from functools import cache

import numpy as np

import medfast
from bench.data import SEED
from bench.support import peer

N_ITERATIONS, N_SYMBOLS, N_DIMENSIONS, N_MIX, N_TRIALS = 10, 10, 3, 2, 8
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


def dynamax_model(kind, start):
    """The model with flat priors, its parameters and their properties."""
    models = peer("dynamax.hidden_markov_model")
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
