"""From raw scores to probabilities."""

import numpy as np

from medfast.deployment.onnx.builder import Tensor
from medfast.pipeline.link import PROBABILITY_FLOOR, Link


def linked(raw: Tensor, link: Link, n_classes: int) -> Tensor:
    """As `Link.apply`."""
    if link.calibration is None:
        return _own_probabilities(raw, link)
    scores = raw
    if link.scale.startswith("plain"):
        scores = (_own_probabilities(raw, link) + PROBABILITY_FLOOR).apply("Log")
    elif link.scale in ("probabilities", "squashed logits"):
        scores = _squashed_log_odds(_own_probabilities(raw, link), n_classes)
    return softmax(scores * link.calibration.slope + link.calibration.offsets)


def softmax(logits: Tensor) -> Tensor:
    return logits.apply("Softmax", axis=1)


def as_logits(scores: Tensor, n_scores: int) -> Tensor:
    """A single score is the log-odds of the second of two classes."""
    return scores * [0.0, 1.0] if n_scores == 1 else scores


def _own_probabilities(raw: Tensor, link: Link) -> Tensor:
    if link.scale.endswith("log hazards"):
        survival = ((raw.columns([1]) - raw.columns([0])).apply("Exp") * -1.0).apply("Exp")
        return survival * [1.0, -1.0] + [0.0, 1.0]
    return raw if link.scale.endswith("probabilities") else softmax(raw)


def _squashed_log_odds(probabilities: Tensor, n_classes: int) -> Tensor:
    others = (probabilities.unsqueeze(2) * (1 - np.eye(n_classes))).sum(axis=1)
    tiny = np.finfo(float).tiny
    odds = (probabilities + tiny).apply("Log") - (others + tiny).apply("Log")
    # `Asinh` is for float32 only.
    return odds.apply("Sign") * (odds.apply("Abs") + (odds * odds + 1.0).apply("Sqrt")).apply("Log")
