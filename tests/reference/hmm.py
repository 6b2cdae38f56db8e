"""Hidden Markov models by enumeration of all paths, and by plain recursions on logarithms."""

import itertools

import numpy as np
from scipy.stats import multinomial, multivariate_normal, norm, poisson


def log(values):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, dtype=float))


def gaussians(model):
    """Weights, means and covariance matrices, each by state and component."""
    if not hasattr(model, "weights_"):
        means = np.asarray(model.means_)[:, None]
        return np.ones((len(means), 1)), means, model.covars_[:, None]
    covars, identity = np.asarray(model.covars_), np.eye(model.means_.shape[-1])
    if model.covariance_type == "tied":
        covars = covars[:, None].repeat(model.n_mix, axis=1)
    elif model.covariance_type != "full":
        covars = covars.reshape(*model.weights_.shape, -1, 1) * identity
    return model.weights_, model.means_, covars


def log_components(model, step):
    """States × components: the log of weight × the marginal density of what is present."""
    weights, means, covars = gaussians(model)
    terms, seen = log(weights), ~np.isnan(step)
    for at in np.ndindex(terms.shape) if seen.any() else ():
        terms[at] += multivariate_normal.logpdf(
            step[seen], means[at][seen], covars[at][seen][:, seen]
        )
    return terms


def log_multinomials(probabilities, counts):
    seen = ~np.isnan(counts)
    if seen.sum() < 2:
        return np.zeros(len(probabilities))
    given = probabilities[:, seen] / probabilities[:, seen].sum(axis=1, keepdims=True)
    return multinomial.logpmf(counts[seen], counts[seen].sum(), given)


def log_emissions(model, X):
    """Steps × states, with what is missing left out."""
    if hasattr(model, "lambdas_"):
        return np.nansum(poisson.logpmf(X[:, None, :], model.lambdas_), axis=2)
    if hasattr(model, "n_trials"):
        return np.array([log_multinomials(model.emissionprob_, step) for step in X])
    if hasattr(model, "emissionprob_"):
        symbols = np.ravel(X)
        return np.where(symbols[:, None] < 0, 0, log(model.emissionprob_).T[symbols])
    if hasattr(model, "variances_") and model.covariance_type == "diag":
        densities = norm.logpdf(X[:, None, :], model.means_, np.sqrt(model.variances_))
        return np.nansum(densities, axis=2)
    return np.logaddexp.reduce([log_components(model, step) for step in X], axis=2)


def completed(step, mean, covariance):
    """The mean and covariance of a Gaussian vector, given those of its values that are present."""
    seen = ~np.isnan(step)
    slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen]).T
    return mean + slopes @ (step - mean)[seen], covariance - slopes @ covariance[seen]


def enumerate_paths(model, X):
    """The log-likelihood, the posteriors, the best path's log-probability and that path."""
    emissions = log_emissions(model, X)
    n_steps, n_states = emissions.shape
    paths = np.array(list(itertools.product(range(n_states), repeat=n_steps)))
    joint = log(model.startprob_)[paths[:, 0]] + emissions[np.arange(n_steps), paths].sum(axis=1)
    joint += log(model.transmat_)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    total = np.logaddexp.reduce(joint)
    posteriors = np.einsum("p,pts->ts", np.exp(joint - total), np.eye(n_states)[paths])
    return total, posteriors, joint.max(), paths[joint.argmax()]


def forward_backward(model, X):
    """The log-likelihood, the posteriors and the expected transitions of one sequence."""
    emissions, moves = log_emissions(model, X), log(model.transmat_)
    past, future = np.empty_like(emissions), np.zeros_like(emissions)
    past[0] = log(model.startprob_) + emissions[0]
    for step in range(1, len(emissions)):
        past[step] = np.logaddexp.reduce(past[step - 1][:, None] + moves) + emissions[step]
        future[-1 - step] = np.logaddexp.reduce(moves + emissions[-step] + future[-step], axis=1)
    total = np.logaddexp.reduce(past[-1])
    pairs = past[:-1, :, None] + moves + (emissions + future)[1:, None, :]
    return total, np.exp(past + future - total), np.exp(pairs - total).sum(axis=0)
