"""From a predictor's raw scores to probabilities."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.linear.curves import risk_of
from medfast.pipeline.calibration import Calibration, squashed_log_odds

#: What raw scores are. The softmax of "logits" is a probability; "margins" need calibration.
#: "squashed logits" are logits that are calibrated as their probabilities would be.
#: "log hazards" have two classes, and differ by the log of the second's cumulative hazard.
#: A "plain" scale is calibrated on the logarithms of its probabilities, so that a slope of 1
#: leaves them as they are. Only recalibration makes one.
Scale: TypeAlias = Literal[
    "probabilities",
    "logits",
    "squashed logits",
    "margins",
    "log hazards",
    "plain probabilities",
    "plain log hazards",
]

#: For each scale, a score below any usual one.
LOWEST_SCORE: dict[Scale, float] = {
    "probabilities": 0.0,
    "logits": -30.0,
    "margins": -8.0,
    "log hazards": -30.0,
}
#: Added to a probability before its logarithm is taken, since a forest's can be 0.
PROBABILITY_FLOOR = 1e-4
_PLAIN: dict[Scale, Scale] = {
    "probabilities": "plain probabilities",
    "log hazards": "plain log hazards",
}


@dataclass(frozen=True, eq=False)
class Link:
    """The scale of the raw scores, and their calibration if they need one."""

    scale: Scale = "probabilities"
    calibration: Calibration | None = None

    def calibration_inputs(self, raw: Floats) -> Floats:
        """Raw scores on the scale on which they are calibrated."""
        for scale, plain in _PLAIN.items():
            if self.scale == plain:
                return np.log(Link(scale).apply(raw) + PROBABILITY_FLOOR)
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

    def logits(self, raw: Floats) -> Floats:
        """Scores whose softmax is `apply`'s, and which no rounding has made 0 or 1."""
        link, calibration = self._calibrated(raw.shape[1])
        return calibration.slope * link.calibration_inputs(raw) + calibration.offsets

    def then(self, further: Calibration) -> Self:
        """The one link that does this one and then `further` on its `logits`."""
        link, own = self._calibrated(len(further.offsets))
        offsets = further.slope * own.offsets + further.offsets
        return replace(link, calibration=Calibration(further.slope * own.slope, offsets))

    def _calibrated(self, n_classes: int) -> tuple[Self, Calibration]:
        """The scale and the calibration that together give this link's probabilities."""
        if self.calibration is not None:
            return self, self.calibration
        scale = _PLAIN.get(self.scale, "logits")
        return replace(self, scale=scale), Calibration(1.0, np.zeros(n_classes))
