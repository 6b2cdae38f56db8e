"""How a feature differs between the training table and another."""

import math

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.codebook import Codebook
from medfast.data.disclosure import MIN_PATIENTS, WITHHELD
from medfast.data.training_columns import TrainingColumn
from medfast.study.external import ColumnShift


def is_unchanged(before: TrainingColumn, values: Floats) -> bool:
    """Whether these cells have the training column's very summary, as its own would."""
    now = TrainingColumn.of(before.name, values, before.categories)
    # Not the mean, which in a centred column is all rounding.
    old, new = ([c.missing, c.low, c.high, c.sd, *c.counts] for c in (before, now))
    return bool(np.allclose(old, new, rtol=1e-9, atol=0, equal_nan=True))


def measure_shift(
    before: TrainingColumn, values: Floats, outside: float, codebook: Codebook
) -> ColumnShift:
    """The shift of a column whose new cells were read as `values`."""
    now = TrainingColumn.of(before.name, values, before.categories)
    n_filled = int(np.count_nonzero(~np.isnan(values)))
    if before.categories is None:
        training, current = (f"{column.mean:.4g} ({column.sd:.3g})" for column in (before, now))
        difference = _standardised(now.mean - before.mean, before.sd, now.sd)
    else:
        old = np.array([*before.counts, 0]) / max(sum(before.counts), 1)
        new = np.array([*now.counts, n_filled - sum(now.counts)]) / max(n_filled, 1)
        top = int(old.argmax())
        commonest = codebook.level(before.name, before.categories[top])
        training, current = (f"{commonest}: {shares[top]:.0%}" for shares in (old, new))
        if before.counts[top] < MIN_PATIENTS:
            training = current = WITHHELD
        spreads = (np.sqrt(shares * (1 - shares)) for shares in (old, new))
        difference = max(map(_standardised, abs(new - old), *spreads))
    if n_filled < MIN_PATIENTS:  # the difference would give their mean away
        current, difference = WITHHELD, math.nan
    return ColumnShift(
        before.name, training, current, difference, before.missing, now.missing, outside
    )


def _standardised(difference: float, first_sd: float, second_sd: float) -> float:
    pooled = math.hypot(first_sd, second_sd) / math.sqrt(2)
    if pooled:
        return float(difference / pooled)
    return float(difference) * math.inf if difference else 0.0
