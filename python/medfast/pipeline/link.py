"""From a predictor's raw scores to probabilities."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.linear.curves import risk_of
from medfast.pipeline.calibration import Calibration, squashed_log_odds

#: What raw scores are. The softmax of "logits" is a probability; "margins" need calibration.
#: "squashed logits" are logits that are calibrated as their probabilities would be.
#: "log hazards" have two classes, and differ by the log of the second's cumulative hazard.
Scale: TypeAlias = Literal["probabilities", "logits", "squashed logits", "margins", "log hazards"]

#: For each scale, a score below any usual one.
LOWEST_SCORE: dict[Scale, float] = {
    "probabilities": 0.0,
    "logits": -30.0,
    "margins": -8.0,
    "log hazards": -30.0,
}


@dataclass(frozen=True, eq=False)
class Link:
    """The scale of the raw scores, and their calibration if they need one."""

    scale: Scale = "probabilities"
    calibration: Calibration | None = None

    def calibration_inputs(self, raw: Floats) -> Floats:
        """Raw scores on the scale on which they are calibrated."""
        if self.scale == "squashed logits":
            return squashed_log_odds(_core.softmax(raw))
        return squashed_log_odds(raw) if self.scale == "probabilities" else raw

    def apply(self, raw: Floats) -> Floats:
        """Probabilities, rows × classes."""
        if not np.isfinite(raw).all():
            raise ValueError("the model gave scores that are not finite")
        if self.calibration is not None:
            return self.calibration.apply(self.calibration_inputs(raw))
        if self.scale == "log hazards":
            risks = risk_of(raw[:, 1] - raw[:, 0])
            return np.column_stack([1 - risks, risks])
        return raw if self.scale == "probabilities" else _core.softmax(raw)
