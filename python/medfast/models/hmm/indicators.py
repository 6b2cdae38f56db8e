"""Indicators: yes-or-no conditions on one column each, learnt from rows or given by the user."""

import math
import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.category_names import as_text
from medfast.models.checks import check_choice, check_real, or_empty

# (column name or index, operator, value), such as ("Age", ">", 40).
Condition: TypeAlias = tuple[str | int, str, Any]
Conditions: TypeAlias = Mapping[str, Condition] | Iterable[Condition]
Categories: TypeAlias = dict[int, NDArray[Any]]

OPERATORS = ("==", ">", ">=", "<", "<=", "between")
MAX_LEVELS = 32


class Indicator(NamedTuple):
    """True where low <= value <= high. A categorical column holds its codes."""

    name: str
    column: int
    low: float
    high: float


def learn_indicators(
    rows: Floats,
    codes: Codes,
    weights: Floats | None,
    names: list[str],
    categories: Categories,
    n_threads: int | None,
) -> list[Indicator]:
    """One cut for each numeric column, and one indicator for each common level of the others."""
    cuts = _core.fisher_cuts(rows, codes, int(codes.max()) + 1, or_empty(weights), n_threads)
    indicators = []
    for column, (name, cut) in enumerate(zip(names, cuts, strict=True)):
        if (levels := categories.get(column)) is None:
            indicators.append(Indicator(f"{name} > {cut:.12g}", column, _above(cut), math.inf))
            continue
        values = rows[:, column]
        known = ~np.isnan(values)
        sizes = np.bincount(
            values[known].astype(np.intp), None if weights is None else weights[known]
        )
        common = np.argsort(-sizes, kind="stable")[:MAX_LEVELS]
        for code in [1] if len(levels) == 2 else sorted(common.tolist()):
            indicators.append(Indicator(f"{name} == {as_text(levels[code])}", column, code, code))
    return indicators or [Indicator("never", 0, math.inf, math.inf)]


def given_indicators(
    conditions: Conditions, names: list[str], categories: Categories
) -> list[Indicator]:
    """The user's conditions, under their own names if they have any."""
    if isinstance(conditions, Mapping):
        indicators = given_indicators(conditions.values(), names, categories)
        return [one._replace(name=str(n)) for one, n in zip(indicators, conditions, strict=True)]
    indicators = [_parse(condition, names, categories) for condition in conditions]
    if not indicators:
        raise ValueError("indicators is empty; pass None to learn them")
    return indicators


def _parse(condition: Condition, names: list[str], categories: Categories) -> Indicator:
    if not isinstance(condition, tuple | list) or len(condition) != 3:
        raise ValueError(f"An indicator must be (column, operator, value), not {condition!r}")
    key, operator, value = condition
    check_choice("An indicator's operator", operator, OPERATORS)
    if key in names:
        column = names.index(str(key))
    elif isinstance(key, numbers.Integral) and 0 <= key < len(names):
        column = int(key)
    else:
        raise ValueError(f"An indicator names the column {key!r}, which the table does not have")
    name = f"{names[column]} {operator} {value}"

    if column in categories:
        if operator != "==":
            raise ValueError(f"The column {key!r} holds categories, so its operator must be '=='")
        levels = [as_text(level) for level in categories[column]]
        code = levels.index(as_text(value)) if as_text(value) in levels else -1
        if code < 0:
            warnings.warn(f"No training row has {name}", stacklevel=2)
        return Indicator(name, column, code, code)

    ends = np.ravel(value).tolist()
    if len(ends) != (2 if operator == "between" else 1):
        raise ValueError(f"In {name}, 'between' takes (low, high) and other operators one number")
    low, high = (check_real(f"The value in {name}", ends[i], -math.inf, ends="[]") for i in (0, -1))
    bounds = {
        ">": (_above(low), math.inf),
        ">=": (low, math.inf),
        "<": (-math.inf, -_above(-high)),
        "<=": (-math.inf, high),
    }
    return Indicator(name, column, *bounds.get(operator, (low, high)))


def _above(value: float) -> float:
    return math.nextafter(value, math.inf)
