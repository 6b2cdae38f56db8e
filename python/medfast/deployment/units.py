"""A column that lies almost wholly outside its training range, as after a change of unit."""

import math
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.training_columns import TrainingColumn
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.tables.cells.missing import advice
from medfast.tables.wording import counted, number_text

_SHARE_OUTSIDE = 0.9
#: Fewer values, or four that are equal, may be unusual patients.
_ENOUGH_VALUES, _ENOUGH_VARIED = 5, 3
#: The factor from the unit with the smaller numbers to the one with the larger.
_CONVERSIONS = [
    (2.205, "kg", "lb"),
    (2.54, "inches", "cm"),
    (7.5, "kPa", "mmHg"),
    (10, "g/dL or mg/dL", "g/L or mg/L"),
    (12, "years", "months"),
    (18, "mmol/L of glucose or mg/dL of bilirubin", "mg/dL or µmol/L"),
    (38.67, "mmol/L of cholesterol", "mg/dL"),
    (88.4, "mg/dL of creatinine or mmol/L of triglycerides", "µmol/L or mg/dL"),
    (100, "a fraction or metres", "a percentage or cm"),
    (365.25, "years", "days"),
    (1000, "a unit such as kg", "its thousandth"),
]


class RangeCheck:
    """Counts, over any number of runs of rows, how each column lies to its training range."""

    def __init__(self, model: TrainedModel) -> None:
        self.model, n_columns = model, len(model.columns)
        self.n_filled, self.n_outside, self.total = np.zeros((3, n_columns))
        self.low, self.high = np.full((2, n_columns), np.nan)

    def add(self, values: Floats) -> None:
        """Count columns × rows."""
        is_filled = ~np.isnan(values)
        self.n_filled += is_filled.sum(axis=1)
        self.n_outside += self.model.ranges.exclude(values).sum(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            self.total += values.sum(axis=1, where=is_filled)
        self.low = np.fmin(self.low, np.fmin.reduce(values, axis=1))
        self.high = np.fmax(self.high, np.fmax.reduce(values, axis=1))

    def findings(self) -> Iterator[Finding]:
        """One for each number column that the model should not be trusted on."""
        enough = np.where(self.low < self.high, _ENOUGH_VARIED, _ENOUGH_VALUES)
        is_outside = (self.n_filled >= enough) & (self.n_outside >= _SHARE_OUTSIDE * self.n_filled)
        for at in np.flatnonzero(is_outside & ~self.model.ranges.is_categorical):
            column = self.model.columns[at]
            share = self.n_outside[at] / self.n_filled[at]
            start = f"Column {column.name} is outside its training range in {share:.0%} of the rows"
            if self.low[at] == self.high[at]:
                code = number_text(self.low[at])
                cause = f"If its {code} means missing, pass {advice(column.name, [code])}."
            else:
                cause = _likely_unit(column, self.total[at] / self.n_filled[at])
            yield Finding("unit-change", [column.name], f"{start}. {cause}")


def refuse_changed_units(findings: list[Finding]) -> None:
    """Predictions from a column in the wrong unit are wrong, and recalibration only hides that."""
    if changed := [finding.message for finding in findings if finding.kind == "unit-change"]:
        more = f" So are {counted(len(changed) - 5, 'more column')}." if changed[5:] else ""
        raise InputError(
            f"{' '.join(changed[:5])}{more} Convert the values or, if they are right, pass "
            "--extrapolate."
        )


def _likely_unit(column: TrainingColumn, mean: float) -> str:
    for converted, now, before in (mean * 1.8 + 32, "°C", "°F"), ((mean - 32) / 1.8, "°F", "°C"):
        if abs(converted - column.mean) < 3 and 30 < min(mean, converted) < 45:
            return f"Its unit has likely changed: to {now} from {before}."
    if not (0 < mean < math.inf and column.mean > 0) or 1 / 1.5 < mean / column.mean < 1.5:
        return "Its unit or its meaning may have changed."
    has_risen = mean > column.mean
    ratio = mean / column.mean if has_risen else column.mean / mean
    size = f"Its values are about {ratio:.3g} times {'larger' if has_risen else 'smaller'}"
    # Two cohorts' means differ too, so several conversions may fit.
    near = sorted((abs(math.log(ratio / factor)), a, b) for factor, a, b in _CONVERSIONS)
    changes = [(b, a) if has_risen else (a, b) for distance, a, b in near[:2] if distance < 0.25]
    guess = "; or ".join(f"to {now}, from {before}" for now, before in changes)
    return f"{size}, so its unit has likely changed{guess and ': ' + guess}."
