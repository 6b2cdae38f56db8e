"""What a model's description needs of its training table, small enough for the model's file."""

from dataclasses import dataclass

from medfast.data.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Stability:
    """How a model differs when it is fitted again on resampled patients.

    Attributes
    ----------
    n_refits, share
        How many refits there were, and the share of the patients that each drew.
    example
        The worked example's probabilities, and the ends of the refits' middle 95%: 3 × classes.
    mean_change
        How far a training row's probability lies from its mean over the refits, on average.
    bands
        For the leading curves, half of the 95% band's width in raw scores, as knots × scores.
    """

    n_refits: int
    share: float
    example: Floats
    mean_change: float
    bands: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Unpenalised:
    """An equation's coefficients without their penalty, against the first class.

    `estimates` has the value and the ends of its 95% interval, as 3 × coefficients × scores. A
    line has one coefficient, and a categorical column one for each category. What the table cannot
    tell is NaN.
    """

    n_refits: int
    estimates: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """Everything is listed by the column's name.

    Attributes
    ----------
    n_candidates
        How many columns the model could choose from.
    rows_per_patient
        On average.
    rare
        The codes of the categories that too few patients have for a report to name them.
    example
        A made-up patient's value in each column.
    metric, importance
        Unless the model is additive, the loss in that metric when a column is shuffled, and the
        ends of its 95% interval. The largest comes first.
    effects
        For the leading ones of those columns, the mean probabilities of training rows that are all
        given one value: a row for each value, which comes first in it.
    """

    n_candidates: int
    rows_per_patient: float
    rare: dict[str, Codes]
    example: Floats
    stability: Stability | None
    unpenalised: Unpenalised | None
    metric: str
    importance: dict[str, Floats]
    effects: dict[str, Floats]
