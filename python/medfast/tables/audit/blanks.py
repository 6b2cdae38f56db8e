"""Columns whose being blank gives the target away, such as a test that only the sick were given."""

import math
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Codes, Floats, Mask
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak

#: The balanced accuracy of being blank from which a column is left out, and from which it is named.
_LEAKS, _TELLS = 0.9, 0.65


def find_blank_leaks(features: list[Profile], labels: Codes) -> tuple[list[Leak], list[str]]:
    """The columns to leave out, and the names of those with a weaker pattern."""
    sizes = np.bincount(labels)
    with_blanks = [column for column in features if column.n_missing]
    # Chernoff's bound on the chance of a pattern, for 1% over all the columns and classes.
    least_evidence = math.log(100 * max(len(with_blanks), 1) * (len(sizes) - 1))
    leaking, leaks, weaker = [], [], []
    for column in with_blanks:
        blanks = np.bincount(labels[column.blanks()], minlength=len(sizes))
        rates = blanks / sizes
        if rates.max() - rates.min() < 2 * (_TELLS - 0.5):
            continue
        accuracy = _balanced_accuracy(rates, sizes / 1, least_evidence)
        if accuracy >= _LEAKS:
            evidence = (
                f"gives the target by being blank, with a balanced accuracy of {accuracy:.2f}"
            )
            leaking.append(column)
            leaks.append(Leak("target-blanks", [column.name], evidence))
        elif accuracy >= _TELLS:
            weaker.append(column.name)
    flags = [
        Leak("target-blanks", [flag.name], f"says whether {column.name} is blank")
        for column in leaking[:20]
        for flag in flags_of(column.blanks(), features)
    ]
    return leaks + flags, weaker


def flags_of(pattern: Mask, features: list[Profile]) -> Iterator[Profile]:
    """The yes/no columns that repeat a pattern of rows, but for a few slips."""
    n_set = np.count_nonzero(pattern)
    n_rarer = min(n_set, len(pattern) - n_set)
    for column in features:
        if column.n_distinct == 2 and not column.n_missing and n_rarer >= 5:
            n_differ = np.count_nonzero((column.codes() == 1) != pattern)
            if min(n_differ, len(pattern) - n_differ) <= n_rarer / 20:
                yield column


def _balanced_accuracy(rates: Floats, sizes: Floats, least_evidence: float) -> float:
    """The best over the ways to divide the classes by their rate of blanks, if it is no chance."""
    overall = (rates * sizes).sum() / sizes.sum()
    order = rates.argsort()
    blanks, rows = np.cumsum((rates * sizes)[order]), np.cumsum(sizes[order])
    n_low, n_high = rows[:-1], rows[-1] - rows[:-1]
    low, high = blanks[:-1] / n_low, (blanks[-1] - blanks[:-1]) / n_high
    counts = (
        n_low * _divergence(low, overall) + n_high * _divergence(high, overall) >= least_evidence
    )
    if len(sizes) > 2:  # one rare class among several is not the target
        counts &= np.minimum(n_low, n_high) >= rows[-1] / 20
    return float(np.max(0.5 + (high - low) / 2, where=counts, initial=0.5))


def _divergence(rates: Floats, overall: float) -> Floats:
    rates = np.clip(rates, 1e-12, 1 - 1e-12)
    return rates * np.log(rates / overall) + (1 - rates) * np.log((1 - rates) / (1 - overall))
