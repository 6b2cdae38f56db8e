"""The eight ways to weigh a table's columns. Each gives a number of 0 or more for each column."""

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.networks.perceptron import MLPClassifier
from medfast.models.svm import SVMClassifier

WEIGHTINGS = (
    "svm",
    "network",
    "evolutionary_lr",
    "svm_pso",
    "correlation",
    "pca",
    "t_test",
    "chi_square",
)

N_BINS = 10
N_SWEEPS = 40
# The four weightings that fit a model see a sample of a larger table: at most this many rows,
# fewer of a wide table, but never fewer of a class than it takes to learn from.
MAX_ROWS, MAX_CELLS, MIN_CLASS_ROWS = 2000, 500_000, 20
# So many values are binned at a time, which keeps them in cache and lets Ctrl-C through.
BLOCK_CELLS = 200_000
# Up to this size a full eigendecomposition is quicker than iterating.
MAX_DENSE_SIZE = 400
# Weights that differ by less than this fraction of the largest differ by rounding alone.
ROUNDING = 1e-9


def scaled_weights(rows: Floats, labels: Codes, seed: int, n_threads: int | None) -> Floats:
    """Columns × `WEIGHTINGS`, each scaled from 0 to 1. A constant column gets 0 throughout."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    varies = high > low
    weights = np.zeros((rows.shape[1], len(WEIGHTINGS)))
    if not varies.any():
        return weights
    # Going through the unit range keeps squares from overflowing, and so does halving first.
    half_range = (high / 2 - low / 2)[varies]
    values = rows.compress(varies, axis=1)
    values /= 2
    values -= low[varies] / 2
    values /= half_range
    chi = chi_square(values, labels)
    values -= values.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    values /= spread

    correlation = correlation_ratio(values, labels)
    # t, or the root of F with more classes, but for a factor that all columns share.
    t = correlation / np.sqrt(np.maximum(1 - correlation**2, np.finfo(float).eps))
    sample = balanced_sample(labels, min(MAX_ROWS, MAX_CELLS // values.shape[1]), seed)
    fitted = model_weights(values[sample], labels[sample], seed, n_threads)
    values *= spread * (half_range / half_range.max())
    weights[varies] = np.column_stack([*fitted, correlation, principal_axis(values), t, chi])

    least, most = weights.min(axis=0), weights.max(axis=0)
    differ = most - least > ROUNDING * most
    weights[:, differ] = (weights - least)[:, differ] / (most - least)[differ]
    weights[:, ~differ] = varies[:, None]
    return weights


def model_weights(
    z_scores: Floats, labels: Codes, seed: int, n_threads: int | None
) -> list[Floats]:
    """The weights of the linear SVM, the network, the evolved regression and SVM+PSO."""
    n_rows, n_columns = z_scores.shape
    # Without balance, the best plane for a rare class is often w = 0, which ranks nothing.
    # A ranking needs no fine tolerance, and a cost that falls with the rows keeps the solver quick.
    svm = {"C": min(1, 100 / n_rows), "class_weight": "balanced", "n_threads": n_threads}
    linear = SVMClassifier(kernel="linear", tol=0.01, **svm)
    swarm = SVMClassifier(solver="pso", tol=0.05, random_state=seed, **svm)
    # The decay wears away the random starting weights, which would otherwise hide the learnt ones.
    network = MLPClassifier(
        8,
        "tanh",
        alpha=2,
        batch_size=32,
        max_iter=max(6000 // max(n_rows, 60), 10),
        tol=None,
        class_weight="balanced",
        random_state=seed,
        n_threads=n_threads,
    )
    evolved = _core.weights_evolve_logistic(
        z_scores, labels, labels.max() + 1, N_SWEEPS, seed, n_threads
    )
    coefficients = (
        linear.fit(z_scores, labels).directions(),
        network.fit(z_scores, labels).coefs_[0].T,
        evolved.reshape(-1, n_columns),
        swarm.fit(z_scores, labels).directions(),
    )
    return [np.abs(each).mean(axis=0) for each in coefficients]


def balanced_sample(labels: Codes, n_rows: int, seed: int) -> Codes:
    """About `n_rows` row numbers, or all. Small classes are kept whole and large ones cut alike."""
    counts = np.bincount(labels)
    # The cut at which the smaller classes and equal parts of the others add up to n_rows.
    sizes = np.sort(counts)
    cuts = (n_rows - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    most = max(cuts.max(), MIN_CLASS_ROWS)
    generator = np.random.default_rng(seed)
    members = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    kept = [generator.choice(rows, min(most, len(rows)), replace=False) for rows in members]
    return np.sort(np.concatenate(kept))


def correlation_ratio(z_scores: Floats, labels: Codes) -> Floats:
    """The root of the fraction of variance that lies between classes: |r| where there are two."""
    n_rows = len(labels)
    membership = csr_array((np.ones(n_rows), labels, np.arange(n_rows + 1)))
    sums = membership.T @ z_scores
    return np.sqrt((sums**2 / np.bincount(labels)[:, None]).sum(axis=0) / n_rows)


def chi_square(unit_values: Floats, labels: Codes) -> Floats:
    """Pearson's statistic between the class and ten equal bins of values from 0 to 1."""
    (n_rows, n_columns), class_sizes = unit_values.shape, np.bincount(labels)
    counts = np.zeros(len(class_sizes) * n_columns * N_BINS, dtype=np.intp)
    block = max(BLOCK_CELLS, len(counts)) // n_columns
    for first in range(0, n_rows, block):
        # A value on an edge belongs to the bin above, also where scaling rounded it down.
        bins = unit_values[first : first + block] * (N_BINS + ROUNDING)
        cells = np.minimum(bins.astype(np.intp), N_BINS - 1)
        cells += np.arange(n_columns) * N_BINS
        cells += labels[first : first + block, None].astype(np.intp) * (n_columns * N_BINS)
        counts += np.bincount(cells.ravel(), minlength=len(counts))
    observed = counts.reshape(len(class_sizes), n_columns, N_BINS)
    expected = observed.sum(axis=0) * (class_sizes / n_rows)[:, None, None]
    return ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(0, 2))


def principal_axis(centred: Floats) -> Floats:
    """The size of each column's loading on the first principal axis of the covariance."""
    size = min(centred.shape)
    if size > MAX_DENSE_SIZE:
        start = np.random.default_rng(0).normal(size=size)
        return np.abs(svds(centred, k=1, tol=1e-3, v0=start)[2][0])
    is_wide = size < centred.shape[1]
    products = centred @ centred.T if is_wide else centred.T @ centred
    axis = scipy.linalg.eigh(products, subset_by_index=[size - 1] * 2)[1][:, 0]
    return np.abs(axis @ centred if is_wide else axis)
