"""What limits a study's score, in sentences for its conclusion."""

import math
from collections.abc import Iterable, Iterator, Sequence

from medfast.stats.scores import Scores
from medfast.tables.wording import listed

FEW_EVENTS = 10
#: From this AUC up, a leak is a likelier explanation than a good test.
NEAR_PERFECT_AUC = 0.98
#: Odds that are off by a half, or a slope as far from 1, can change a decision.
_LARGE_ERROR = math.log(1.5)


def too_few_events(classes: Sequence[str], n_patients: Sequence[int]) -> Iterator[str]:
    """Name the classes that have too few of the tested patients for any score to mean much."""
    rare = [name for name, count in zip(classes, n_patients, strict=True) if count < FEW_EVENTS]
    if rare:
        scope = "any score" if len(classes) - len(rare) < 2 else "their scores"
        yield (
            f"There are too few events to trust {scope}: fewer than {FEW_EVENTS} patients were "
            f"tested in class {listed(rare)}."
        )


def near_perfect(scores: Scores) -> Iterator[str]:
    if (auc := scores.metrics["auc"].value) >= NEAR_PERFECT_AUC:
        yield (
            f"An AUC of {auc:.3f} is near perfect, which is rare in clinical data. Check that no "
            "predictor was recorded after the diagnosis or used to make it."
        )


def badly_calibrated(kind: str, parts: Iterable[tuple[str, Scores]]) -> Iterator[str]:
    """Name the parts of the table, such as subgroups, whose risks are clearly far off."""
    faults = [f"{name} ({fault})" for name, scores in parts if (fault := _fault(scores))]
    if faults:
        yield f"The predicted risks are badly calibrated in these {kind}: {listed(faults, 6)}."


def _fault(scores: Scores) -> str | None:
    has_positive = "calibration_slope" in scores.metrics
    tables = {"": scores.metrics} if has_positive else scores.per_class
    for label, metrics in tables.items():
        slope, intercept = metrics["calibration_slope"], metrics["calibration_intercept"]
        # Many parts are tested, so the error must exceed its 95% margin by half as much again.
        faults = {
            "too low": intercept.value > max(_LARGE_ERROR, 1.5 * (intercept.value - intercept.low)),
            "too high": -intercept.value
            > max(_LARGE_ERROR, 1.5 * (intercept.high - intercept.value)),
            "too extreme": 1 - slope.value > max(1 / 3, 1.5 * (slope.high - slope.value)),
            "too cautious": slope.value - 1 > max(1 / 2, 1.5 * (slope.value - slope.low)),
        }
        if found := next((fault for fault, holds in faults.items() if holds), None):
            return f"{found} for {label}" if label else found
    return None
