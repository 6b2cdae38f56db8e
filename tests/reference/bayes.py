"""Naive Bayes, one class and one column at a time."""

import numpy as np
from scipy.special import log_softmax, logsumexp
from scipy.stats import norm

SMALLER = 1 - 1e-5


def first_least(gaps):
    return (SMALLER * gaps <= gaps.min()).argmax()


def greedy_kernels(values, n_kernels):
    """The values in each kernel, in order of mean."""
    kernels = []
    for value in values:
        means = np.array([sum(kernel) / len(kernel) for kernel in kernels])
        distances, gaps = abs(means - value), np.diff(means)
        is_full = len(kernels) == n_kernels
        is_near = is_full and distances.min() < SMALLER * gaps.min(initial=np.inf)
        if is_near or (distances < 1e-12).any():
            kernels[first_least(distances)].append(value)
            continue
        if is_full:
            kernels[first_least(gaps)] += kernels.pop(first_least(gaps) + 1)
        kernels = sorted([*kernels, [value]], key=np.mean)
    return kernels


def log_density(own, column, new, density, alpha, n_kernels, min_bandwidth):
    if density == "gaussian":
        return norm.logpdf(new, own.mean(), own.std() or column.std() / np.sqrt(len(own) + 1))
    if density == "categorical":
        likelihoods = ((own == new[:, None]).sum(axis=1) + alpha) / (
            len(own) + alpha * len(set(column))
        )
        return np.where(np.isin(new, column), np.log(likelihoods), 0)
    least = min_bandwidth or 0.5 * column.std() * len(own) ** -0.2
    terms = [
        np.log(len(kernel) / len(own))
        + norm.logpdf(new, np.mean(kernel), max(np.std(kernel), least))
        for kernel in greedy_kernels(own, n_kernels)
    ]
    return logsumexp(terms, axis=0)


def log_posteriors(X, y, new, densities, alpha=1, n_kernels=10, min_bandwidth=None):
    scores = np.tile(np.log(np.bincount(y) / len(y)), (len(new), 1))
    for column, values, density in zip(X.T, new.T, densities, strict=True):
        known, present = ~np.isnan(column), ~np.isnan(values)
        for label in range(y.max() + 1):
            own = column[known & (y == label)]
            scores[present, label] += log_density(
                own, column[known], values[present], density, alpha, n_kernels, min_bandwidth
            )
    return log_softmax(scores, axis=1)
