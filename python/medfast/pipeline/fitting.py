"""Fitting a learner: tuning, calibration and the threshold, on training rows only."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.dataset import Dataset
from medfast.data.outcome import Outcome
from medfast.pipeline.calibration import Calibration, fits_better
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Examples, Learner
from medfast.pipeline.link import Link
from medfast.pipeline.pipeline import Cutoff, Pipeline
from medfast.pipeline.predictors import Predictor
from medfast.pipeline.training_set import VALIDATION_ROWS, InnerSplit, TrainingSet
from medfast.pipeline.transform import Transform
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.sampling import stratified_sample

# What a slow model is tuned on.
_SLOW_VALIDATION_ROWS = 400
_SLOW_TRAINING_ROWS = 5000


class Goal(NamedTuple):
    """The metric that a fit is tuned by, and the sensitivity that its threshold is set for."""

    metric: str
    sensitivity: float | None = None


class Cases(NamedTuple):
    """The probabilities that positive training rows got while held out of an inner fit."""

    risks: Floats
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted pipeline, what tuning chose for it, and the cases that set any threshold."""

    pipeline: Pipeline
    settings: Settings
    cases: Cases | None = None


def with_threshold(fit: Fit, cases: Cases, positive: int, sensitivity: float) -> Fit:
    """The fit with the highest threshold at which a new case is found with at least this chance."""
    value, n_cases = 0.0, len(cases.risks)
    if n_cases:
        order = cases.risks.argsort()
        weights = np.ones(n_cases) if cases.weights is None else cases.weights[order]
        # A new case falls below the k-th lowest of n with chance k / (n + 1).
        chances = weights.cumsum() / (weights.sum() + weights.mean())
        rank = max(int(chances.searchsorted(1 - sensitivity + 1e-12)), 1)
        value = float(cases.risks[order[rank - 1]])
    return Fit(replace(fit.pipeline, threshold=Cutoff(positive, value)), fit.settings, cases)


class _HeldOut(NamedTuple):
    """The rows that inner splits held out, and each candidate's raw scores for them."""

    outcome: Outcome
    folds: Codes
    scores: list[Floats]


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits one learner on one training set."""

    learner: Learner
    data: Dataset
    training: TrainingSet
    goal: Goal

    def fit(self) -> Fit:
        """Tune, fit and calibrate, and set the threshold if the goal has a sensitivity."""
        learner, training = self.learner, self.training
        shape = training.shape(self.data, learner.inputs)
        grid = learner.grid(shape)
        settings, link = grid[0], Link(learner.scale)
        if len(grid) == 1 and learner.calibrate == "if needed" and shape.is_long:
            predictor, link = self._fit_and_check(settings)
        else:
            if len(grid) > 1 or learner.calibrate != "if tuned":
                settings, link = self._tune(grid)
            predictor = self._predictor(settings, training.rows)
        tuned = [name for name in grid[0] if any(other[name] != grid[0][name] for other in grid)]
        pipeline = Pipeline(self.data.schema, self._transform, predictor, link)
        fit, positive = Fit(pipeline, {n: settings[n] for n in tuned}), self.data.outcome.positive
        if self.goal.sensitivity is None or positive is None:
            return fit
        cases = self._cases(settings, link, positive)
        return with_threshold(fit, cases, positive, self.goal.sensitivity)

    @property
    def _transform(self) -> Transform:
        return self.training.transform.giving(self.learner.inputs)

    def _examples(self, transform: Transform, rows: Rows) -> Examples:
        inputs = transform.apply(self.data.values, rows)
        origin = self.data.schema, transform.sources
        return Examples(inputs, self.data.outcome.take(rows), self.data.patients_of(rows), origin)

    def _predictor(self, settings: Settings, rows: Rows) -> Predictor:
        examples = self._examples(self._transform, rows)
        return self.learner.predictor(settings, examples, self.training.seed)

    def _fit_and_check(self, settings: Settings) -> tuple[Predictor, Link]:
        """Calibrate the final fit itself, on rows that it was spared.

        An inner fit sees so few of a long table's rows that it is overconfident in other ways.
        """
        needed, spare = self.training.spare(self.data)
        predictor = self._predictor(settings, needed)
        if not len(spare):
            return predictor, Link(self.learner.scale)
        raw = predictor.raw(self._transform.apply(self.data.values, spare))
        weight = self.data.count_patients(spare) / len(spare)
        return predictor, self._link(raw, self.data.outcome.take(spare), weight)

    def _tune(self, grid: list[Settings]) -> tuple[Settings, Link]:
        """The best settings on the inner splits, and the link that their held-out scores need."""
        learner, outcome = self.learner, self.data.outcome
        if not self.training.inner:
            plain = Calibration(1.0, np.zeros(outcome.n_classes))
            return grid[0], Link(learner.scale, plain if learner.calibrate == "always" else None)
        n_rows = _SLOW_VALIDATION_ROWS if learner.slow else VALIDATION_ROWS
        quick = [settings | learner.while_tuning for settings in grid]
        held_out = self._validate(quick, self.training.inner_for(n_rows, outcome.strata))
        best = 0
        if len(grid) > 1:
            best = int(np.argmax([self._utility(raw, held_out) for raw in held_out.scores]))
        return grid[best], self._link(held_out.scores[best], held_out.outcome)

    def _link(self, raw: Floats, outcome: Outcome, weight: float = 1) -> Link:
        """Calibrated on these held-out rows, unless the model's own probabilities do as well."""
        own = Link(self.learner.scale)
        probabilities, inputs = own.apply(raw), own.calibration_inputs(raw)
        calibration = Calibration.fit(inputs, outcome.labels, outcome.weights)
        weights = weight * outcome.efficiency * (1 if outcome.weights is None else outcome.weights)
        if self.learner.calibrate == "always" or fits_better(
            calibration.apply(inputs), probabilities, outcome.labels, weights
        ):
            return replace(own, calibration=calibration)
        return own

    def _utility(self, raw: Floats, held_out: _HeldOut) -> float:
        metric, scale = METRICS[self.goal.metric], self.learner.scale
        if metric.needs != "order":
            raw = self._link(raw, held_out.outcome).apply(raw)
        elif scale != "margins":
            raw = Link(scale).apply(raw)
        value = metric.value(Predictions(held_out.outcome, raw, held_out.folds))
        return -math.inf if math.isnan(value) else metric.direction * value

    def _cases(self, settings: Settings, link: Link, positive: int) -> Cases:
        if not self.training.inner:
            return Cases(np.empty(0))
        outcome, _, (raw,) = self._validate([settings], self.training.inner)
        rows = outcome.known[outcome.labels[outcome.known] == positive]
        weights = None if outcome.weights is None else outcome.weights[rows]
        return Cases(link.apply(raw)[rows, positive], weights)

    def _validate(self, grid: list[Settings], splits: list[InnerSplit]) -> _HeldOut:
        outcome = self.data.outcome.take(np.concatenate([split.test for split in splits]))
        folds = np.repeat(np.arange(len(splits), dtype=np.int32), [len(s.test) for s in splits])
        per_split = [self._validate_on(split, grid) for split in splits]
        return _HeldOut(outcome, folds, list(map(np.concatenate, zip(*per_split, strict=True))))

    def _validate_on(self, split: InnerSplit, grid: list[Settings]) -> list[Floats]:
        data, train, seed = self.data, split.train, self.training.seed
        if self.learner.slow:
            train = stratified_sample(train, data.outcome.strata, _SLOW_TRAINING_ROWS, seed)
        transform = split.transform.giving(self.learner.inputs)
        held_out = transform.apply(data.values, split.test)
        return self.learner.validate(grid, self._examples(transform, train), held_out, seed)
