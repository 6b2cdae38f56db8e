"""Intervals for a penalised model's odds or hazard ratios.

A penalty pulls each coefficient towards zero, and does so in every resample. So the spread of the
model's own refits is narrow and in the wrong place: it misses a strong effect far more often than
one time in twenty. The intervals here are those of the same terms without the penalty. Curves keep
their shapes, and enter as one input each.

A trace of the penalty stays in the refits, or one resample in which a column separates the classes
would swamp the rest. What that trace settles, the table has not, so its variance is added: two
columns that say the same get wide intervals, although no resample moves them.
bench/coverage/ratios.py measures how often the intervals hold the truth.
"""

from typing import NamedTuple

import numpy as np

from medfast.data.arrays import Codes, Floats, Mask, Rows
from medfast.data.dataset import Dataset
from medfast.data.summary import Unpenalised
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.catalogue import catalogue
from medfast.pipeline.equation import Curve, Equation, Levels, Slope, Term
from medfast.pipeline.learner import Examples, Learner
from medfast.study.executor import Executor
from medfast.study.resampling import Resampling

MAX_COEFFICIENTS = 300
#: A normal prior with a standard deviation of 2.5 for a standardised log ratio.
_TRACE = 1 / 2.5**2
# Both are next to nothing. A coefficient that differs between them has no finite optimum.
_NO_PENALTIES = 1e-7, 1e-5
_FEWEST_REFITS = 20


class _Inputs(NamedTuple):
    """A term's inputs, and for each of its coefficients the one that has it, or -1."""

    columns: list[Floats]
    places: list[int]


def unpenalised(
    equation: Equation, data: Dataset, seed: int, executor: Executor
) -> Unpenalised | None:
    """For a dataset of the equation's columns. None if its events are too few for its terms."""
    limit = min(MAX_COEFFICIENTS, *data.patient_counts(data.outcome.known))
    if len(equation.terms) > limit or all(isinstance(term, Curve) for term in equation.terms):
        return None
    parts = [
        _inputs(term, values, data)
        for term, values in zip(equation.terms, data.values.T, strict=True)
    ]
    columns = [column for part in parts for column in part.columns]
    if not 0 < len(columns) <= limit:
        return None
    inputs, scales = _standardised(columns)
    learner = catalogue(has_times=True)["cox" if equation.is_hazard else "logistic"]
    assert isinstance(learner, Learner)

    def fit(rows: Rows, patients: Codes | None = None, alpha: float = _TRACE) -> Floats:
        examples = Examples(inputs[rows], data.outcome.take(rows))
        predictor = learner.predictor({"alpha": alpha}, examples, seed)
        assert isinstance(predictor, Additive)
        slopes = predictor.curves.slopes
        return (slopes if len(slopes) == 1 else slopes[1:] - slopes[0]).T

    resampling = Resampling.of(data, max(500, 10 * len(columns)), seed)
    refits = resampling.refit(fit, resampling.affordable(len(columns), _FEWEST_REFITS), executor)
    if refits is None:
        return None
    rows = np.arange(len(data))
    center, exact, nearly = executor.map(fit, [(rows, None, a) for a in (_TRACE, *_NO_PENALTIES)])
    reach = resampling.reach(refits, _left_to_prior(inputs, equation.probabilities(data.values)))
    # The ends of the intervals are honest where the table cannot part two columns; a value is not.
    exact[(abs(exact - nearly) > 0.02) | _is_aliased(inputs)[:, None]] = np.nan
    table = np.array([exact, center - reach, center + reach]) / scales[:, None]

    estimates, start = {}, 0
    for name, (own, places) in zip(data.schema.names, parts, strict=True):
        if any(place >= 0 for place in places):
            at = np.array(places)
            estimates[name] = np.where(at[:, None] < 0, np.nan, table[:, start + at.clip(0)])
        start += len(own)
    return Unpenalised(len(refits), estimates)


def _inputs(term: Term, values: Floats, data: Dataset) -> _Inputs:
    values = np.where(np.isnan(values), term.fill, values)
    is_blank = np.isnan(values)
    blanks = [is_blank.astype(float)] if is_blank.any() else []
    if isinstance(term, Slope):
        clipped = np.nan_to_num(values, nan=term.low).clip(term.low, term.high)
        known = np.unique(clipped[~is_blank])
        is_told = len(known) > 2 or (
            len(known) == 2 and all(_has_each_class(values == end, data) for end in known)
        )
        return _Inputs([clipped, *blanks], [0 if is_told else -1])
    if isinstance(term, Levels):
        codes, counts = np.unique(values[~is_blank].astype(np.intp), return_counts=True)
        commonest = codes[np.argsort(-counts, kind="stable")[: MAX_COEFFICIENTS + 2]].tolist()
        others = [code for code in commonest if code != term.reference]
        places = [-1] * len(term.effects)
        if _has_each_class(values == term.reference, data):
            for place, code in enumerate(others):
                places[code] = place if _has_each_class(values == code, data) else -1
        return _Inputs([*(values == code for code in others), *blanks], places)
    return _Inputs([*term.at(values).T, *blanks], [])


def _has_each_class(is_among: Mask, data: Dataset) -> bool:
    """Without that a ratio is 0 or infinite, in every resample alike."""
    known = data.outcome.known
    return len(np.unique(data.outcome.labels[known[is_among[known]]])) == data.outcome.n_classes


def _standardised(columns: list[Floats]) -> tuple[Floats, Floats]:
    """The inputs, centred, per standard deviation or per step of two values; and those units."""
    inputs = np.array(columns, dtype=float)
    low, high = inputs.min(axis=1, keepdims=True), inputs.max(axis=1, keepdims=True)
    is_step = ((inputs == low) | (inputs == high)).all(axis=1)
    spans = np.where(high > low, high - low, 1)
    inputs = (inputs - low) / spans  # first, so that squares cannot overflow
    spreads = np.where(is_step, 1, inputs.std(axis=1))
    inputs = (inputs - inputs.mean(axis=1, keepdims=True)) / spreads[:, None]
    return np.ascontiguousarray(inputs.T), spans[:, 0] * spreads


def _left_to_prior(inputs: Floats, probabilities: Floats) -> Floats:
    """The part of each coefficient's posterior variance that no resampling shows."""
    first, others = probabilities[:, :1], probabilities[:, 1:]
    variances = []
    for weights in (first * others / (first + others + 1e-300)).T:
        information = (inputs.T * weights) @ inputs + _TRACE * np.eye(inputs.shape[1])
        variances.append(_TRACE * np.square(np.linalg.inv(information)).sum(axis=1))
    return np.transpose(variances)


def _is_aliased(inputs: Floats) -> Mask:
    """Whether the other inputs add up to each."""
    sizes, directions = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    return np.square(directions[:, sizes < 1e-10]).sum(axis=1) > 1e-6
