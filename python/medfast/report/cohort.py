"""The tables that describe a cohort, without giving away any one patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medfast.data.arrays import Mask
from medfast.data.codebook import Codebook
from medfast.data.disclosure import MIN_PATIENTS, WITHHELD
from medfast.report.phrases import number
from medfast.report.withholding import count_patients
from medfast.tables.audit.cohort import Cohort
from medfast.tables.wording import number_text

MAX_CLASSES = 4  # more do not fit across a page
MAX_COLUMNS = 60
MAX_CATEGORIES = 8

Cell = tuple[str, str]  # a value, and what follows it in brackets


@dataclass(frozen=True)
class Line:
    """A line of a table; a category's line is indented under its column's."""

    name: str
    cells: list[Cell]
    is_category: bool = False


@dataclass(frozen=True)
class Summary:
    """A table by class. `n_hidden` counts the columns for which there was no room."""

    sizes: list[tuple[str, int]]
    rows: list[Line]
    n_hidden: int


def characteristics(cohort: Cohort, first: Sequence[str] = ()) -> Summary:
    """Each feature in all rows and by class. If not all fit, those named `first` are kept."""
    strata = _strata(cohort)
    kept = set(list(dict.fromkeys([*first, *cohort.features]))[:MAX_COLUMNS])
    private = {c.name for c in cohort.columns if c.kind not in ("numeric", "categorical")}
    rows = []
    for name in filter(kept.__contains__, cohort.features):
        column, title = cohort.features[name], cohort.codebook.title(name)
        if name in private:
            rows.append(Line(title, [(WITHHELD, "")] * len(strata)))
        elif isinstance(column.dtype, pd.CategoricalDtype):
            rows += _categories(cohort, name, column, strata)
        elif _is_coded(cohort.codebook, name, column):
            coded = column.astype("category").cat.rename_categories(number_text)
            rows += _categories(cohort, name, coded, strata)
        elif (codes := column.dropna().unique()).size <= 2 and np.isin(codes, [0, 1]).all():
            known = column.notna().to_numpy()
            ones = (column == 1).to_numpy()
            rows.append(Line(f"{title} = 1", [_count(cohort, ones, m & known) for _, m in strata]))
        else:
            rows.append(Line(title, [_quartiles(cohort, column.to_numpy(), m) for _, m in strata]))
    return Summary(_sizes(strata), rows, max(cohort.features.shape[1] - MAX_COLUMNS, 0))


def missing_cells(cohort: Cohort) -> Summary:
    """The features that lack values, worst first, in all rows and by class."""
    strata = _strata(cohort)
    is_missing = cohort.features.isna()
    counts = is_missing.sum().sort_values(ascending=False, kind="stable")
    names = counts.index[counts > 0]
    rows = [
        Line(
            cohort.codebook.title(name),
            [_count(cohort, is_missing[name].to_numpy(), mask) for _, mask in strata],
        )
        for name in names[: MAX_COLUMNS // 2]
    ]
    return Summary(_sizes(strata), rows, len(names) - len(rows))


def n_patients(cohort: Cohort, rows: Mask) -> int:
    """How many different people the rows belong to, as far as the table tells."""
    return count_patients(None if cohort.group is None else cohort.groups, rows)


def _strata(cohort: Cohort) -> list[tuple[str, Mask]]:
    everyone = [("All rows", np.ones(len(cohort.labels), bool))]
    if len(cohort.classes) > MAX_CLASSES:
        return everyone
    if (follow_up := cohort.follow_up) is not None:
        has_event, is_lost = cohort.labels == 1, follow_up.is_lost
        kinds = {"No event": ~has_event & ~is_lost, "Event": has_event, "Censored earlier": is_lost}
        classes = list(kinds.items())
    else:
        names = (cohort.codebook.level(cohort.target, name) for name in cohort.classes)
        classes = [(name, cohort.labels == index) for index, name in enumerate(names)]
    return everyone + [(name, m) for name, m in classes if n_patients(cohort, m) >= MIN_PATIENTS]


def _is_coded(codebook: Codebook, name: str, column: pd.Series) -> bool:
    """Whether every number in the column has a label."""
    levels = codebook.legend(name).levels
    return bool(levels) and all(number_text(value) in levels for value in column.dropna().unique())


def _sizes(strata: list[tuple[str, Mask]]) -> list[tuple[str, int]]:
    return [(name, int(mask.sum())) for name, mask in strata]


def _quartiles(cohort: Cohort, values: NDArray[np.float64], among: Mask) -> Cell:
    known = among & ~np.isnan(values)
    if n_patients(cohort, known) < MIN_PATIENTS:
        return WITHHELD, ""
    low, median, high = np.quantile(values[known], [0.25, 0.5, 0.75])
    digits = 4 if high - low < 0.02 * abs(median) else 3  # a pH, or a specific gravity
    return number(median, digits), f"{number(low, digits)} to {number(high, digits)}"


def _count(cohort: Cohort, rows: Mask, among: Mask) -> Cell:
    if n_patients(cohort, among) < MIN_PATIENTS:
        return WITHHELD, ""
    count = int((rows & among).sum())
    return f"{count:,}", f"{count / among.sum():.1%}"


def _categories(
    cohort: Cohort, name: str, column: pd.Series, strata: list[tuple[str, Mask]]
) -> list[Line]:
    codes = column.cat.codes.to_numpy()
    known = codes >= 0
    commonest = np.argsort(-np.bincount(codes[known]), kind="stable")[:MAX_CATEGORIES]
    named = [code for code in commonest if n_patients(cohort, codes == code) >= MIN_PATIENTS]
    title, level = cohort.codebook.title(name), partial(cohort.codebook.level, name)
    parts = [(level(str(column.cat.categories[code])), codes == code) for code in sorted(named)]
    if (others := known & ~np.isin(codes, named)).any():
        parts.append(("rarer values", others))
    lines = [
        Line(label, [_count(cohort, rows, mask & known) for _, mask in strata], is_category=True)
        for label, rows in parts
    ]
    if len(commonest) == 2 and named:  # one of two categories tells the other
        line = lines[len(named) - 1]
        return [Line(f"{title} = {line.name}", line.cells)]
    return [Line(title, [("", "")] * len(strata)), *lines]
