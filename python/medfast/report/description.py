"""All that can be said of a fitted model, from which its text, JSON, report and calculator come."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.codebook import Codebook
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.follow_up import Endpoint
from medfast.data.summary import Stability, TrainingSummary
from medfast.data.training_columns import TrainingColumn, blank_limit, rounded
from medfast.models.linear.risk_card import RiskCard
from medfast.pipeline.decision_rules import Rule, rules_of
from medfast.pipeline.equation import Equation, Levels, Slope
from medfast.pipeline.pipeline import Pipeline
from medfast.pipeline.points import card_of
from medfast.report.naming import named_endpoint
from medfast.stats.intervals import Estimate
from medfast.study.results import StudyResult
from medfast.tables.wording import number_text


@dataclass(frozen=True, eq=False)
class Input:
    """A column that the model reads, under the codebook's names.

    Attributes
    ----------
    name, title
        Without its unit and with it.
    levels
        The name of each category.
    fill
        What a blank is taken for, or NaN if the model deals with blanks itself.
    missing_codes
        The numbers that mean a blank.
    rare
        The categories that too few patients have for a report to name them.
    is_sparse
        Whether so few patients have a value that the column's summaries are theirs.
    """

    column: TrainingColumn
    name: str
    title: str
    unit: str
    levels: list[str]
    codes: dict[str, str]
    fill: float
    missing_codes: list[float]
    rare: frozenset[int]
    is_sparse: bool

    @property
    def is_number(self) -> bool:
        return self.column.categories is None

    def text(self, value: float) -> str:
        """A number or a category's code, for a reader."""
        if math.isnan(value):
            return "blank"
        if self.is_number:
            return number_text(rounded(value, self.column, more_digits=2))
        return self.levels[int(value)]

    def stored(self, value: float) -> float | str | None:
        """The same as a table has it."""
        if not math.isfinite(value):
            return None
        categories = self.column.categories
        return float(value) if categories is None else categories[int(value)]

    @property
    def span(self) -> tuple[float, float]:
        """The training range, rounded outwards, since each of its ends is one patient's value."""
        low, high = self.column.low, self.column.high
        if not 0 < high - low < math.inf:
            return low, high
        return -_rounded_up(-low, high - low) + 0.0, _rounded_up(high, high - low)

    @property
    def step(self) -> float:
        """A round difference of about a standard deviation, for which a ratio is worth reading."""
        column = self.column
        step = 10.0 ** math.floor(math.log10(2 * column.sd)) if column.sd > 0 else 1.0
        return max(step, 1.0) if column.high - column.low >= 1 else step


class Ratio(NamedTuple):
    """The logarithm of an odds or hazard ratio: for one unit, or for the category `code`.

    `unpenalised` has the 95% interval, which is widened if need be to hold the `coefficient` too.
    """

    place: int
    code: int | None
    score: int
    coefficient: float
    unpenalised: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """A fitted model for people. The attributes are those of a trained `Model`."""

    pipeline: Pipeline
    name: str
    title: str
    target: str
    positive: str | None
    endpoint: Endpoint | None
    class_counts: dict[str, int]
    columns: list[TrainingColumn]
    codebook: Codebook
    most_blanks: int
    metrics: dict[str, Estimate]
    sensitivity: float | None
    summary: TrainingSummary | None
    recalibrated_on: int | None = None

    @classmethod
    def of_study(cls, study: StudyResult) -> Self:
        """The recommended model, fitted on all rows."""
        cohort, final = study.cohort, study.final_model
        return cls(
            pipeline=final.fit.pipeline,
            name=study.recommended,
            title=study.models[study.recommended].title,
            target=cohort.target,
            positive=cohort.positive,
            endpoint=cohort.follow_up.endpoint if cohort.follow_up else None,
            class_counts=cohort.class_counts,
            columns=final.columns,
            codebook=cohort.codebook,
            most_blanks=final.most_blanks,
            metrics=study.recommended_scores.metrics,
            sensitivity=study.options.sensitivity,
            summary=final.summary,
        )

    @cached_property
    def classes(self) -> list[str]:
        return list(self.class_counts)

    @cached_property
    def class_names(self) -> list[str]:
        return [self.codebook.level(self.target, label) for label in self.classes]

    @property
    def positive_code(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    @property
    def shown_classes(self) -> list[int]:
        """Those whose probabilities are worth giving: of two, one is enough."""
        if len(self.classes) > 2:
            return list(range(len(self.classes)))
        return [1 if self.positive_code is None else self.positive_code]

    @property
    def outcome(self) -> str:
        """The target in words, with any horizon."""
        name = self.codebook.name(self.target)
        name = f"column {name}" if name.isdigit() else name
        return f"{name} {named_endpoint(self.endpoint, self.codebook)}" if self.endpoint else name

    @property
    def n_rows(self) -> int:
        return sum(self.class_counts.values())

    @property
    def blank_limit(self) -> int:
        """The most blanks with which a row still gets a prediction."""
        return blank_limit(len(self.columns), self.most_blanks)

    @property
    def few_rows(self) -> float:
        """Fewer training rows than this could point to a person."""
        return MIN_PATIENTS * (self.summary.rows_per_patient if self.summary else 1)

    @property
    def stability(self) -> Stability | None:
        return self.summary.stability if self.summary else None

    @cached_property
    def equation(self) -> Equation | None:
        return Equation.of(self.pipeline, self.columns, self.positive_code)

    @cached_property
    def card(self) -> RiskCard | None:
        label = self.shown_classes[0]
        outcome = f"{self.outcome}: {self.class_names[label]}"
        return card_of(self.pipeline, label, outcome, self.codebook)

    @property
    def shareable_card(self) -> RiskCard | None:
        """The same, without the names of rare categories."""
        legends = {}
        for item in self.inputs:
            legend = self.codebook.legend(item.column.name)
            categories = item.column.categories or []
            hidden = {categories[code]: "a rare category" for code in item.rare}
            legends[item.column.name] = replace(legend, levels=legend.levels | hidden)
        label = self.shown_classes[0]
        return self.card and card_of(self.pipeline, label, self.card.outcome, Codebook(legends))

    @cached_property
    def rules(self) -> list[Rule] | None:
        return rules_of(self.pipeline)

    @property
    def ratio_name(self) -> str:
        return "hazard ratio" if self.equation and self.equation.is_hazard else "odds ratio"

    @cached_property
    def inputs(self) -> list[Input]:
        fills, scaling = np.full(len(self.columns), np.nan), self.pipeline.transform.scaling
        if scaling is not None:
            fills[scaling.source] = scaling.fill
        uses = Counter(self.codebook.name(column.name) for column in self.columns)
        return [self._input(at, float(fill), uses) for at, fill in enumerate(fills)]

    @cached_property
    def example(self) -> Floats:
        """A made-up patient. A file of version 1 has only means and fills to make one from."""
        if self.summary:
            return self.summary.example
        return np.array([_usual(item) for item in self.inputs], dtype=float)

    @cached_property
    def example_probabilities(self) -> Floats:
        return self.pipeline.predict_proba(self.example[None])[0]

    @cached_property
    def ratios(self) -> list[Ratio]:
        """Those of each slope and category, score by score."""
        return sorted(self._ratios(self.equation), key=lambda r: r.score) if self.equation else []

    def band(self, place: int) -> Floats | None:
        """Half the width of a curve's 95% band, as knots × scores, if it has one."""
        bands = self.stability.bands if self.stability else {}
        reach = bands.get(self.columns[place].name)
        return None if reach is None or not self.equation else self.equation.gain * reach

    def _ratios(self, equation: Equation) -> Iterator[Ratio]:
        stored = self.summary.unpenalised if self.summary else None
        sign = -1 if equation.reference else 1  # what is stored is against the first class
        for place, term in enumerate(equation.terms):
            if not isinstance(term, Slope | Levels):
                continue
            table = term.coefficients[None] if isinstance(term, Slope) else term.effects
            estimates = stored.estimates.get(self.columns[place].name) if stored else None
            for (row, score), coefficient in np.ndenumerate(table):
                free = Estimate(math.nan)
                if estimates is not None:
                    value, *ends = sign * estimates[:, row, score]
                    held = np.array([*ends, coefficient])
                    free = Estimate(float(value), float(held.min()), float(held.max()))
                code = None if isinstance(term, Slope) else row
                yield Ratio(place, code, score, float(coefficient), free)

    def _input(self, place: int, fill: float, uses: Counter[str]) -> Input:
        column, feature = self.columns[place], self.pipeline.schema.features[place]
        name, legend = self.codebook.name(column.name), self.codebook.legend(column.name)
        which = f" [{column.name}]" if uses[name] > 1 else ""
        rare = [code for code, count in enumerate(column.counts) if count < MIN_PATIENTS]
        if self.summary:  # which counts patients, and not rows
            rare = [int(code) for code in self.summary.rare.get(column.name, ())]
        missing_codes = []
        for code in feature.notation.missing:
            with contextlib.suppress(ValueError):
                missing_codes.append(float(code))
        return Input(
            column=column,
            name=name + which,
            title=self.codebook.title(column.name) + which,
            unit=legend.unit or feature.notation.unit,
            levels=[self.codebook.level(column.name, level) for level in column.categories or ()],
            codes=legend.levels if column.categories is None else {},
            fill=fill,
            missing_codes=[code for code in missing_codes if math.isfinite(code)],
            rare=frozenset(rare),
            is_sparse=(1 - column.missing) * self.n_rows < self.few_rows - 0.5,
        )


def _usual(item: Input) -> float:
    column = item.column
    if item.is_sparse:
        return math.nan
    if not item.is_number:
        return float(np.argmax(column.counts))
    return rounded(column.mean if math.isnan(item.fill) else item.fill, column)


def _rounded_up(value: float, spread: float) -> float:
    """To two digits of the value or of the `spread`, whichever are finer."""
    digits = min(1 - math.floor(math.log10(min(abs(value) or spread, spread))), 300)
    return round(math.ceil(round(value * 10.0**digits, 6)) / 10.0**digits, digits)
