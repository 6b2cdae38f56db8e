"""Numbers and scores in words."""

import math

from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.stats.scores import Scores
from medfast.study.results import StudyResult

#: The decimals of numbers that are not metrics: a standardised shift, and a gap between scores.
_DECIMALS = {"shift": 2, "gap": 4}


def is_rate(metric: str) -> bool:
    """Whether it is written as a percentage."""
    return metric in METRICS and METRICS[metric].style == "rate"


def title(metric: str) -> str:
    """A metric's name at the start of a line."""
    return METRICS[metric].title[0].upper() + METRICS[metric].title[1:]


def number(value: float, digits: int = 3) -> str:
    """A measurement with so many significant digits, or all of its whole digits."""
    is_long = 10 ** (digits - 1) <= abs(value) < 1e12
    return _signed(format(value, ",.0f" if is_long else f"z.{digits}g"))


def score(value: float, metric: str = "auc") -> str:
    """A metric's value as journals print it."""
    if not math.isfinite(value):
        return "–"
    digits = _DECIMALS.get(metric) or METRICS[metric].digits
    return _signed(format(value, "z.1%" if is_rate(metric) else f"z.{digits}f"))


def interval(estimate: Estimate, metric: str = "auc") -> str:
    """The ends of an estimate's interval, if it has one."""
    if not estimate.low < estimate.high:
        return ""
    return f"{score(estimate.low, metric).rstrip('%')} to {score(estimate.high, metric)}"


def percent(probability: float) -> str:
    """A patient's risk, which is never said to be 0% or 100%."""
    if 0.0005 <= probability <= 0.9995:
        return f"{probability:.1%}"
    return "under 0.1%" if probability < 0.5 else "over 99.9%"


def count(value: float) -> str:
    """A number of rows, which has a decimal if it is a mean or a sum of weights."""
    return f"{value:,.1f}".removesuffix(".0")


def ratio(value: float) -> str:
    """A likelihood ratio."""
    if not math.isfinite(value):
        return "∞" if value > 0 else "–"
    return f"{value:,.{3 if value < 0.095 else 2 if value < 9.995 else 1}f}"


def how_scored(result: StudyResult) -> str:
    """What the recommended model's scores are."""
    how = "corrected for the choice" if result.is_choice else result.design.scheme.tested_how
    if result.threshold is None:
        return how
    but = "; rates cross-validated" if result.is_choice else ","
    return f"{how}{but} at a threshold of {result.threshold.value:.3g}"


def calibration(scores: Scores, positive: str | None) -> str:
    """What calibration slopes and intercepts say of the positive class, or else of most classes."""
    tables = list(scores.per_class.values()) if positive is None else [scores.metrics]
    slopes = [table["calibration_slope"] for table in tables]
    intercepts = [table["calibration_intercept"] for table in tables]
    faults = {
        "too high on average": [intercept.high < 0 for intercept in intercepts],
        "too low on average": [intercept.low > 0 for intercept in intercepts],
        "too extreme": [slope.high < 1 for slope in slopes],
        "too cautious": [slope.low > 1 for slope in slopes],
    }
    if found := [fault for fault, shown in faults.items() if sum(shown) > len(tables) / 2]:
        return f"The predicted probabilities are {' and '.join(found)}."
    # A slope that could be a third or three is no evidence of good calibration.
    is_known = all(slope.low > 1 / 3 and slope.high < 3 for slope in slopes)
    if not is_known or any(map(any, faults.values())):
        return ""
    return "The predicted probabilities show no clear sign of miscalibration."


def _signed(text: str) -> str:
    return text.replace("-", "−")
