"""Contributions on a model's own scale, and how they are carried to the log-odds.

Scores are a base plus a part for each column. Every link is a chain of three kinds of step, and
each keeps that sum exact:

- A linear step maps the parts as it maps the scores.
- A curve f, applied to each score by itself, multiplies that score's parts by the slope of the
  chord, (f(score) - f(base)) / (score - base). They keep their signs and their ratios.
- A class's log-odds is its logit less the log-sum-exp of the others'. That changes by a weighted
  mean of their changes, where a weight is the logarithmic mean of that class's share at the base
  and in the row (the Sato-Vartia index). With two classes the one weight is 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, exprel, logsumexp

from medfast import _core
from medfast.data.arrays import Floats
from medfast.pipeline.calibration import complements
from medfast.pipeline.link import PROBABILITY_FLOOR, Link

#: Stands for a probability of exactly 0, which a forest can give, and whose log-odds is infinite.
NEARLY_ZERO = 1e-10
# The slope of a shorter chord is mostly rounding error, and the tangent's takes its place.
_SHORTEST_CHORD = 1e-7


@dataclass(frozen=True, eq=False)
class Attribution:
    """``ends[1:] == ends[0] + parts.sum(axis=1)``.

    Attributes
    ----------
    ends
        The base and then each row's scores, by class.
    parts
        Rows × columns × classes.
    """

    ends: Floats
    parts: Floats

    @classmethod
    def of(cls, base: Floats, parts: Floats) -> Self:
        return cls(np.vstack([base, base + parts.sum(axis=1)]), parts)

    @property
    def base(self) -> Floats:
        return self.ends[0]

    def through(self, ends: Floats, tangent: Floats) -> Self:
        """After a curve that maps the ends to these, and has this slope at the base."""
        run, rise = self.ends[1:] - self.base, ends[1:] - ends[0]
        is_short = (run == 0) | (np.maximum(abs(run), abs(rise)) < _SHORTEST_CHORD)
        slopes = np.where(is_short, tangent, rise / np.where(is_short, 1, run))
        return type(self)(ends, self.parts * slopes[:, None, :])


def log_odds(probabilities: Floats) -> Floats:
    """Of each class against all others."""
    others = complements(probabilities)
    own, others = (np.where(p > 0, p, NEARLY_ZERO) for p in (probabilities, others))
    return np.log(own) - np.log(others)


def to_log_odds(scores: Attribution, link: Link, are_logits: bool = False) -> Attribution:
    """The log-odds of what `link` gives for these raw scores, or for the softmax of logits."""
    calibration, is_linear = link.calibration, link.scale in ("logits", "margins", "log hazards")
    if calibration is None:
        return _own_log_odds(scores, link, are_logits)
    if not is_linear:
        odds = _own_log_odds(scores, link, are_logits)
        raw = _core.softmax(scores.ends) if are_logits else scores.ends
        scores = odds.through(link.calibration_inputs(raw), _input_slope(odds.base, link))
    logits = calibration.slope * scores.ends + calibration.offsets
    return _of_logits(Attribution(logits, calibration.slope * scores.parts))


def to_probabilities(odds: Attribution, probabilities: Floats) -> Attribution:
    """From log-odds to the rows' `probabilities`, which unlike those may be exactly 0."""
    base = expit(odds.base)
    return odds.through(np.vstack([base, probabilities]), base * expit(-odds.base))


def _own_log_odds(scores: Attribution, link: Link, are_logits: bool) -> Attribution:
    """Before any calibration."""
    if link.scale.endswith("log hazards"):
        return _of_log_hazards(_of_logits(scores))
    if are_logits or not link.scale.endswith("probabilities"):
        return _of_logits(scores)
    variance = np.maximum(scores.base * (1 - scores.base), NEARLY_ZERO)
    return scores.through(log_odds(scores.ends), 1 / variance)


def _input_slope(odds: Floats, link: Link) -> Floats:
    """The derivative of `Link.calibration_inputs` by a class's own log-odds."""
    if link.scale.startswith("plain"):
        return expit(odds) * expit(-odds) / (expit(odds) + PROBABILITY_FLOOR)
    return 1 / np.hypot(1, odds)


def _of_logits(logits: Attribution) -> Attribution:
    n_rows, _, n_classes = logits.parts.shape
    # Classes × the other classes.
    others = np.nonzero(~np.eye(n_classes, dtype=bool))[1].reshape(n_classes, -1)
    rivals = logits.ends[:, others]
    totals = logsumexp(rivals, axis=2)
    log_shares = rivals - totals[:, :, None]
    at_base, in_rows = log_shares[0], log_shares[1:]
    # The logarithmic mean, written so that it cannot overflow.
    means = np.exp(np.maximum(at_base, in_rows)) * exprel(-abs(in_rows - at_base))
    mixing = np.tile(np.eye(n_classes), (n_rows, 1, 1))
    mixing[:, others, np.arange(n_classes)[:, None]] = -means / means.sum(axis=2, keepdims=True)
    return Attribution(logits.ends - totals, logits.parts @ mixing)


def _of_log_hazards(contrasts: Attribution) -> Attribution:
    """The second class's score is a log cumulative hazard, and the first's is its negative."""
    # Past these bounds the risk has long rounded to 0 or 1.
    hazards = np.exp(contrasts.ends[:, 1].clip(-700, 6))
    risks = -np.expm1(-hazards)
    odds = np.log(risks) + hazards
    return contrasts.through(np.column_stack([-odds, odds]), hazards[0] / risks[0])
