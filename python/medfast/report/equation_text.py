"""An equation as lines that someone can work through with a pocket calculator.

Each number has just the digits that keep its part of the score right to a millionth.
"""

import math
from collections.abc import Iterator

import numpy as np

from medfast.pipeline.equation import Curve, Equation, Levels, Slope, Term
from medfast.pipeline.link import PROBABILITY_FLOOR
from medfast.report.description import Description, Input
from medfast.report.text_layout import WIDTH
from medfast.tables.wording import number_text

_TOLERANCE = 1e-6
_INDENT = " " * 6


def equation_lines(model: Description, equation: Equation, withholds: bool) -> Iterator[str]:
    """The scores and the probabilities. It `withholds` the terms that rest on a few patients."""
    is_one = len(equation.classes) == 1
    for score, label in enumerate(equation.classes):
        name = "score" if is_one else f'score of "{model.class_names[label]}"'
        yield f"{name} = {_digits(equation.intercepts[score])}"
        for item, term in zip(model.inputs, equation.terms, strict=True):
            if not (withholds and item.is_sparse):
                yield from _term_lines(item, term, score, item.rare if withholds else frozenset())
        yield ""
    yield from _link_of_two(model, equation) if is_one else _link_of_many(model, equation)


def _term_lines(item: Input, term: Term, score: int, hidden: frozenset[int]) -> Iterator[str]:
    missing = term.missing[score]
    if isinstance(term, Levels):
        for code, effect in enumerate(term.effects[:, score]):
            if code != term.reference and code not in hidden:
                yield f'  {_signed(effect)} if {item.name} is "{item.levels[code]}"'
        if abs(missing) > _TOLERANCE / 2:
            yield f"  {_signed(missing)} if {item.name} is blank or a new category"
        return
    if isinstance(term, Slope):
        slope, size = term.coefficients[score], max(-term.low, term.high)
        steepest = float(abs(term.coefficients).max())
        head = f"  {_signed(slope, size)} * {item.title}"
        parts = [f"held within {_digits(term.low, steepest)} to {_digits(term.high, steepest)};"]
    else:
        steepest, head = _steepest(term), f"  + the curve of {item.title}"
        pairs = zip(term.knots, term.effects[:, score], strict=True)
        parts = [f"{_digits(knot, steepest)}: {_digits(effect)};" for knot, effect in pairs]
    if math.isnan(term.fill):
        parts.append(f"a blank adds {_digits(missing)} instead")
    else:
        parts.append(f"a blank is {_digits(term.fill, steepest)}")
    if len(line := f"{head}   ({' '.join(parts)})") <= WIDTH:
        yield line
    else:
        yield head
        yield from _filled([f"({parts[0]}", *parts[1:-1], f"{parts[-1]})"])


def _steepest(curve: Curve) -> float:
    with np.errstate(over="ignore"):
        slopes = abs(np.diff(curve.effects, axis=0)).max(axis=1) / np.diff(curve.knots)
    return float(slopes.max())


def _filled(parts: list[str]) -> Iterator[str]:
    """Indented lines, which break only between two parts."""
    line = _INDENT + parts[0]
    for part in parts[1:]:
        if len(line) + len(part) >= WIDTH:
            yield line
            line = _INDENT + part
        else:
            line += f" {part}"
    yield line


def _link_of_two(model: Description, equation: Equation) -> Iterator[str]:
    (label,), calibration = equation.classes, equation.link.calibration
    result = f'probability of "{model.class_names[label]}"'
    plain = "1 - exp(-exp(score))" if equation.is_hazard else "1 / (1 + exp(-score))"
    if calibration is None:
        yield f"{result} = {plain}"
        return
    offset = _signed(calibration.offsets[label] - calibration.offsets[equation.reference])
    if equation.is_hazard:
        odds = f"(p + {PROBABILITY_FLOOR}) / (1 - p + {PROBABILITY_FLOOR})"
        yield f"p = {plain}"
        yield f"z = {_digits(calibration.slope, 10)} * log({odds}) {offset}"
    else:
        yield f"z = {_digits(2 * calibration.slope, 10)} * asinh(score) {offset}"
    yield f"{result} = 1 / (1 + exp(-z))"


def _link_of_many(model: Description, equation: Equation) -> Iterator[str]:
    yield f'score of "{model.class_names[equation.reference]}" = 0'
    yield ""
    softmax = "exp(its {0}) / the sum of exp({0}) over all classes"
    if (calibration := equation.link.calibration) is None:
        yield f"probability of a class = {softmax.format('score')}"
        return
    yield f"p of a class = {softmax.format('score')}"
    for name, offset in zip(model.class_names, calibration.offsets, strict=True):
        slope = _digits(calibration.slope, 10)
        yield f'z of "{name}" = {slope} * asinh(log(p / (1 - p))) {_signed(offset)}'
    yield f"probability of a class = {softmax.format('z')}"


def _digits(value: float, leverage: float = 1) -> str:
    """A number whose error, times its `leverage` on the score, is within the tolerance."""
    value = float(value)
    if leverage == math.inf or not math.isfinite(value):
        return number_text(value)
    if not leverage > 0:
        return number_text(float(f"{value:.3g}"))
    decimals = math.ceil(math.log10(leverage) - math.log10(_TOLERANCE))
    return number_text(round(value, decimals))


def _signed(value: float, leverage: float = 1) -> str:
    return f"{'-' if value < 0 else '+'} {_digits(abs(value), leverage)}"
