"""Random hidden Markov models of every kind, in medfast or in hmmlearn, and samples of them."""

import numpy as np

import medfast

COVARIANCES = ["diag", "spherical", "full", "tied"]
MIXTURES = [f"{covariance} mixture" for covariance in COVARIANCES]
#: "gaussian" has diagonal covariances.
KINDS = ["categorical", "poisson", "multinomial", "gaussian", *COVARIANCES[1:], *MIXTURES]
N_MIX = 2


def _covariances(covariance, gaussians, n_features, rng):
    if covariance in ("diag", "spherical"):
        return rng.uniform(0.5, 2, gaussians + (n_features,) * (covariance == "diag"))
    shape = gaussians if covariance == "full" else gaussians[:-1]
    roots = rng.normal(size=(*shape, n_features, n_features))
    return roots @ roots.swapaxes(-1, -2) / n_features + 0.5 * np.eye(n_features)


def _emissions(kind, n_states, n_features, rng):
    """The class's name, its settings and its emission parameters."""
    if kind == "categorical":
        return "CategoricalHMM", {}, {"emissionprob_": rng.dirichlet(np.ones(5), n_states)}
    if kind == "poisson":
        return "PoissonHMM", {}, {"lambdas_": rng.uniform(1, 6, (n_states, n_features))}
    if kind == "multinomial":
        probabilities = rng.dirichlet(np.full(n_features + 1, 3), n_states)
        return "MultinomialHMM", {"n_trials": 6}, {"emissionprob_": probabilities}
    covariance = kind.split()[0].replace("gaussian", "diag")
    gaussians = (n_states, N_MIX) if kind in MIXTURES else (n_states,)
    settings = {"covariance_type": covariance}
    values = {
        "means_": rng.normal(size=(*gaussians, n_features)),
        "covars_": _covariances(covariance, gaussians, n_features, rng),
    }
    if kind not in MIXTURES:
        return "GaussianHMM", settings, values
    weights = rng.dirichlet(np.full(N_MIX, 5), n_states)
    return "GMMHMM", settings | {"n_mix": N_MIX}, values | {"weights_": weights}


def random_model(kind, n_states, seed=0, library=medfast, n_dimensions=2, **options):
    rng = np.random.default_rng(seed)
    start, transition = rng.dirichlet(np.ones(n_states)), rng.dirichlet(np.ones(n_states), n_states)
    name, settings, values = _emissions(kind, n_states, n_dimensions, rng)
    model = getattr(library, name)(
        n_states, **{"init_params": "", "tol": -np.inf, **settings, **options}
    )
    for attribute, value in {"startprob_": start, "transmat_": transition, **values}.items():
        setattr(model, attribute, value)
    return model


def chain(start, transition, emission, **options):
    model = medfast.CategoricalHMM(len(start), init_params="", **options)
    model.startprob_, model.transmat_, model.emissionprob_ = start, transition, emission
    return model


def draw(model, n_steps, seed=1, missing=0.0):
    X = model.sample(n_steps, random_state=seed)[0]
    if not missing:
        return X
    gone = np.random.default_rng(seed).random(X.shape) < missing
    return np.where(gone, -1 if isinstance(model, medfast.CategoricalHMM) else np.nan, X)


def parameters(model):
    """All of them, in one row."""
    names = [
        "startprob_",
        "transmat_",
        "emissionprob_",
        "lambdas_",
        "weights_",
        "means_",
        "covars_",
    ]
    values = {name: getattr(model, name) for name in names if hasattr(model, name)}
    if hasattr(model, "_covars_") and model.covariance_type == "spherical":
        # A fitted hmmlearn model repeats each state's matrix for every dimension.
        values["covars_"] = values["covars_"][:: len(values["covars_"]) // model.n_components]
    return np.concatenate([np.ravel(value) for value in values.values()])
