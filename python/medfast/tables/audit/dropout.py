"""Columns that tell who was censored early.

Censoring weights assume that being censored says nothing about a row. The year of entry breaks
that: late entrants cannot reach the horizon, so all whose outcome is known had the event, and a
model learns that a late year is deadly. Its score rises, since test rows are known in the same way.
"""

import math
from collections.abc import Collection, Iterator

import numpy as np

from medfast import _core
from medfast.data.finding import Finding
from medfast.data.follow_up import FollowUp
from medfast.tables.audit.profiles import Profile
from medfast.tables.wording import listed

#: The C-index for censoring from which a column is left out, and from which it is named.
_LEAKING, _TELLING = 0.8, 0.65
#: With a smaller share of the rows censored early, their weights hardly move a score.
_LEAST_LOST = 0.1
_SAMPLE_ROWS = 4000
_LEAST_Z = 4.5


def without_entry_dates(
    features: list[Profile],
    follow_up: FollowUp,
    kept: Collection[str],
    findings: list[Finding],
    caveats: list[str],
) -> list[Profile]:
    """The features that may stay. Those that stay though they predict censoring get a caveat."""
    left_out, used = set(), []
    for column, c_index in _predictors_of_censoring(features, follow_up):
        column.reason = f"tells who was censored early (C-index {c_index:.2f})"
        if c_index >= _LEAKING and column.name not in kept:
            column.role = "follow-up"
            left_out.add(column.name)
            fate = "as a date of entry does, and is left out. To use it all the same, pass --keep"
        else:
            used.append(column.name)
            fate = "and is used. If it is a date of entry, pass --drop"
        findings.append(
            Finding("censoring", [column.name], f"{column.name} {column.reason}, {fate}.")
        )
    if used:
        caveats.append(
            f"Censoring depends on {listed(used, 6)}, which the weights do not allow for, so the "
            "scores, and the risks of models other than cox, may be biased."
        )
    return [column for column in features if column.name not in left_out]


def _predictors_of_censoring(
    features: list[Profile], follow_up: FollowUp
) -> Iterator[tuple[Profile, float]]:
    """The columns that order the times of censoring far beyond chance, each with its C-index."""
    if follow_up.is_lost.mean() < _LEAST_LOST:
        return
    n_rows = len(follow_up.times)
    rows = np.random.default_rng(0).permutation(n_rows)[:_SAMPLE_ROWS]
    times, is_lost = np.minimum(follow_up.times, follow_up.horizon)[rows], follow_up.is_lost[rows]
    for column in features:
        values, judged = column.numbers(rows), np.ones(len(rows), bool)
        if column.is_text:
            # Categories are put in order on one half of the rows, and judged on the other.
            judged[::2] = False
            codes = np.nan_to_num(values, nan=-1).astype(np.intp) + 1
            n_lost, spans = (np.bincount(codes, x * ~judged) for x in (is_lost, times))
            values = ((n_lost + 1) / (spans + spans.sum() / max(n_lost.sum(), 1)))[codes]
        judged &= np.isfinite(values)
        ones = np.ones(judged.sum())
        concordant, comparable = _core.metrics_pairs(
            values[judged], times[judged], is_lost[judged], ones, ones
        )
        if (n_pairs := comparable.sum() / 2) == 0:
            continue
        c_index = concordant.sum() / 2 / n_pairs
        # Under chance each row's rank is uniform, and it moves the count by its pairs at most.
        error = math.sqrt(np.square(comparable).sum() / 12) / n_pairs
        if abs(c_index - 0.5) >= max(_TELLING - 0.5, _LEAST_Z * error):
            yield column, max(c_index, 1 - c_index)
