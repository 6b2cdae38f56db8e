"""The soft set and the decision table, by direct counting."""

from collections import defaultdict

import numpy as np

from tests.reference.tree import gain, impurity


def choice_values(X, y, new, weights):
    classes = range(y.max() + 1)
    values = np.zeros((len(new), len(classes)))
    for column, asked in zip(X.T, new.T, strict=True):
        known, present = ~np.isnan(column), ~np.isnan(asked)
        for owner in classes:
            first, third = np.percentile(column[known & (y == owner)], [25, 75])
            for width in (0, 1.5):
                low, high = first - width * (third - first), third + width * (third - first)
                met, meets = (low <= column) & (column <= high), (low <= asked) & (asked <= high)
                if weights == "count":
                    values[:, owner] += meets * (width > 0)
                    continue
                overall = met[known].mean()
                degrees = (np.bincount(y, met) + overall) / (np.bincount(y, known) + 1)
                degrees = degrees if 0 < overall < 1 else 0.5
                outcome = np.where(meets[present, None], degrees, 1 - degrees)
                values[present] += np.log(outcome) / (2 * len(classes))
    return values if weights == "count" else values + np.log(np.bincount(y) / len(y))


def mdl_cuts(values, y):
    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    cuts = (distinct[1:] + distinct[:-1]) / 2
    cut = max(cuts, key=lambda cut: round(gain(y, values > cut, "entropy"), 10))
    above = values > cut
    whole, left, right = (len(set(p)) * impurity(p, "entropy") for p in (y, y[~above], y[above]))
    cost = np.log(len(y) - 1) + np.log(3 ** len(set(y)) - 2) - (whole - left - right)
    if gain(y, above, "entropy") <= cost / len(y):
        return []
    return [*mdl_cuts(values[~above], y[~above]), cut, *mdl_cuts(values[above], y[above])]


def bins(values, cuts):
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))


def left_out_correct(keys, y):
    last_rows = np.array([np.flatnonzero(y == label)[-1] for label in range(y.max() + 1)])
    priors = (np.bincount(y) + last_rows / len(y)) / (len(y) + 1)
    table = defaultdict(lambda: np.zeros(len(priors)))
    entries = [table[key] for key in map(tuple, keys.tolist())]
    for counts, label in zip(entries, y, strict=True):
        counts[label] += 1
    return ((np.array(entries) - np.eye(len(priors))[y] + priors).argmax(axis=1) == y).sum()


def best_first(keys, y, patience=5):
    """The chosen columns and their leave-one-out accuracy."""
    scores = {(): left_out_correct(keys[:, :0], y)}
    best, waiting, n_stale = (), [()], 0
    varying = [column for column in range(keys.shape[1]) if np.ptp(keys[:, column]) > 0]
    while waiting and n_stale < patience:
        waiting.remove(current := max(waiting, key=scores.get))
        n_stale += 1
        for column in varying:
            if (wider := tuple(sorted({*current, column}))) not in scores:
                scores[wider] = left_out_correct(keys[:, wider], y)
                waiting.append(wider)
                if scores[wider] > scores[best]:
                    best, n_stale = wider, 0
    return list(best), scores[best] / len(y)
