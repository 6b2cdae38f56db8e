"""Scoring frozen risks on another table, and what that found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.data.codebook import Codebook
from medfast.data.dataset import Dataset
from medfast.data.finding import Finding
from medfast.data.follow_up import FollowUp
from medfast.data.outcome import Outcome
from medfast.options import CompareOptions
from medfast.pipeline.pipeline import Cutoff, decide
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.intervals import Estimate
from medfast.stats.operating_point import OperatingPoint
from medfast.stats.predictions import Predictions
from medfast.stats.risk_groups import RiskGroup, risk_groups
from medfast.stats.scores import Scores, replicate
from medfast.study.caveats import badly_calibrated
from medfast.study.held_out import HeldOut, at_prevalence, withheld_subgroups
from medfast.study.protocol import check_against
from medfast.study.results import AtPrevalence, Subgroup
from medfast.study.sites import AcrossSites
from medfast.study.subgroups import Level
from medfast.study.utility import Utility, utility_of

LARGE_DIFFERENCE = 0.5  # standard deviations
LARGE_SHARE = 0.2  # of the rows, newly missing or outside the training values


@dataclass(frozen=True)
class ColumnShift:
    """How one feature differs from the training table. What is unknown is NaN.

    Attributes
    ----------
    training, current
        A short summary in each table, such as "54.4 (9.04)" for a mean and standard deviation.
        It is printed, so it must hold no rare category.
    difference
        The standardised difference: positive where a number has risen, never negative for
        categories.
    missing_training, missing_current
        The share of rows without a value.
    outside
        The share of rows beyond the training range, or with an unseen category.
    """

    column: str
    training: str
    current: str
    difference: float
    missing_training: float
    missing_current: float
    outside: float

    @property
    def size(self) -> float:
        """The worst of the three kinds of shift, on a scale where 1 is large."""
        newly_missing = self.missing_current - self.missing_training
        shares = np.array([newly_missing, self.outside]) / LARGE_SHARE
        return float(np.nanmax([0, abs(self.difference) / LARGE_DIFFERENCE, *shares]))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Probabilities, scored on rows that had no part in making them.

    Attributes
    ----------
    patients, probabilities
        Each row's patient if any repeat, and rows × classes.
    threshold, operating_point
        The probability from which a row is called positive, if one is set, and how rows then fell.
    utility
        With a positive class, net benefit against treating everyone and no one.
    risk_groups
        With a horizon, what became of rows with like risks.
    notes
        What could not be estimated or shown.
    """

    outcome: Outcome
    patients: Codes | None
    probabilities: Floats
    scores: Scores
    threshold: float | None
    operating_point: OperatingPoint | None
    utility: Utility | None
    at_prevalence: AtPrevalence | None
    subgroups: list[Subgroup]
    by_site: AcrossSites | None
    risk_groups: list[RiskGroup]
    notes: list[str]
    seed: int

    @property
    def labels(self) -> Codes:
        """Each row's place in `classes`. With a horizon, use them with `outcome.weights`."""
        return self.outcome.labels

    @property
    def classes(self) -> list[str]:
        return self.outcome.classes

    @property
    def positive(self) -> str | None:
        return None if self.outcome.positive is None else self.classes[self.outcome.positive]

    @property
    def follow_up(self) -> FollowUp | None:
        return self.outcome.follow_up


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult(Evaluation):
    """The `Evaluation` of a saved model or of a column of risks, which has no training table.

    Attributes
    ----------
    model, title
        Its name, and the same in words.
    expected
        The cross-validated metrics that the model carries; it may lack some or all.
    training_counts
        The training rows of each class.
    """

    model: str
    title: str
    target: str
    findings: list[Finding]
    expected: dict[str, Estimate] = field(default_factory=dict)
    training_counts: dict[str, int] = field(default_factory=dict)
    shifts: list[ColumnShift] = field(default_factory=list)
    codebook: Codebook = field(default_factory=Codebook)

    @property
    def verdict(self) -> str:
        """The AUC in plain words, beside that of development."""
        now, before = self.scores.metrics["auc"], self.expected.get("auc", Estimate(math.nan))
        if math.isnan(now.value):
            return "These rows are all of one class, so how well risks separate classes is unknown."
        found = f"On these rows the AUC is {now.value:.3f}"
        found += f" (95% interval {now.low:.3f} to {now.high:.3f})" * bool(now.low < now.high)
        found += ", which could be chance." if now.low <= 0.5 <= now.high else "."
        if now.high < 0.5:
            return f"{found} That is worse than chance: check which class is the positive one."
        if math.isnan(before.low + now.low):
            return found
        # The tables are independent, so the intervals' facing arms add in squares.
        lower, upper = sorted((now, before), key=lambda estimate: estimate.value)
        reach = math.hypot(lower.high - lower.value, upper.value - upper.low)
        change = "lower than" if lower is now else "higher than"
        if upper.value - lower.value <= reach:
            change = "not clearly different from"
        return f"{found} That is {change} the {before.value:.3f} found in development."

    @property
    def caveats(self) -> list[str]:
        """What else belongs in the conclusion, the gravest first."""
        named = (
            (self.codebook.value(part.column, part.level), part.scores) for part in self.subgroups
        )
        units = (finding for finding in self.findings if finding.kind == "unit-change")
        return [
            *(f"These scores may mislead. {finding.shareable}" for finding in units),
            *(self.utility.caveats(self.threshold is not None) if self.utility else ()),
            *badly_calibrated("subgroups", named),
            *(self.by_site.caveats() if self.by_site else ()),
        ]


def evaluate(
    data: Dataset, probabilities: Floats, options: CompareOptions, levels: Sequence[Level] = ()
) -> Evaluation:
    """Score the probabilities of the dataset's rows, at any threshold that the options give."""
    check_against(options, data)
    outcome, threshold, rows = data.outcome, options.threshold, np.arange(len(data))
    cutoff = None
    if threshold is not None and outcome.positive is not None:
        cutoff = Cutoff(outcome.positive, threshold)
    one_fit = np.zeros(len(data), np.int32)
    predictions = Predictions(outcome, probabilities, one_fit, decide(probabilities, cutoff))
    as_test_set = partial(replicate, cross_validated=False)
    held_out = HeldOut(data, rows, [predictions], as_test_set, options.seed)
    bootstrap = Bootstrap.draw(data.patients, len(data), options.seed)
    scores = as_test_set([predictions], bootstrap).scores()
    point = OperatingPoint.of(scores, outcome.classes[cutoff.positive]) if cutoff else None
    subgroups, by_site = held_out.subgroups(levels), held_out.by_site()
    notes = [*scores.notes, *withheld_subgroups(levels, subgroups)]
    return Evaluation(
        outcome=outcome,
        patients=data.patients,
        probabilities=probabilities,
        scores=scores,
        threshold=threshold,
        operating_point=point,
        utility=utility_of(predictions, bootstrap, threshold),
        at_prevalence=at_prevalence(options.prevalence, scores),
        subgroups=subgroups,
        by_site=by_site,
        risk_groups=risk_groups(outcome.follow_up, probabilities, data.patients),
        notes=[*notes, *(by_site.notes() if by_site else ())],
        seed=options.seed,
    )
