"""Fitting a model of the catalog: tuning, calibration and threshold, on training rows only."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.evaluation.calibration import Calibration, fits_better
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.grids import Settings
from medfast.evaluation.metrics import Predictions, merit, value_of
from medfast.evaluation.options import Options
from medfast.evaluation.pipeline import Pipeline, calibrated, margins, raw_scores
from medfast.evaluation.planning import VALIDATION_ROWS, Plan, Split, plan_training
from medfast.evaluation.preprocessing import Dataset
from medfast.evaluation.splits import derive_seed, stratified_sample
from medfast.evaluation.stopping import checkpoint
from medfast.evaluation.threads import confined

if TYPE_CHECKING:
    from medfast.tables.audit.cohort import Cohort

# What a slow model is tuned on.
_SLOW_VALIDATION_ROWS = 400
_SLOW_TRAINING_ROWS = 5000


def fit_pipeline(model: str, cohort: "Cohort", options: Options) -> Pipeline:
    """Fit a model on all of a cohort's rows, just as `compare` does on a training fold.

    Of the options, `metric`, `select`, `sensitivity`, `seed` and `n_threads` count.

    Examples
    --------
    >>> import medfast
    >>> cohort = medfast.inspect()
    >>> pipeline = fit_pipeline("logistic", cohort, Options())
    >>> pipeline.predict_proba(pipeline.schema.encode(cohort.features)).shape
    (569, 2)
    """
    options.check_against(cohort)
    data, n_threads = Dataset.of(cohort), options.thread_count
    rows, seed = np.arange(len(data.labels)), derive_seed(options.seed)
    with confined(n_threads):
        plan = plan_training(data, rows, options.select, seed, n_threads)
        return Fitter(model, data, plan, options, n_threads).fit()


class Fitter:
    """Fits one model on the rows of one plan."""

    def __init__(
        self, model: str, data: Dataset, plan: Plan, options: Options, n_threads: int
    ) -> None:
        self.model, self.spec = model, MODELS[model]
        self.data, self.plan, self.options, self.n_threads = data, plan, options, n_threads

    def fit(self, chosen: Settings | None = None) -> Pipeline:
        """Tune, unless the settings are already `chosen`, and fit."""
        data, plan, spec = self.data, self.plan, self.spec
        shape = plan.shape(data, spec.inputs)
        grid = spec.grid(shape)
        tuned = [name for name in grid[0] if any(other[name] != grid[0][name] for other in grid)]
        if chosen is not None:
            grid = [settings for settings in grid if chosen.items() <= settings.items()]
        may_need_calibration = spec.scores == "probabilities" and chosen is None
        settings, calibration = grid[0], None
        if len(grid) == 1 and may_need_calibration and shape.is_long:
            estimator, calibration = self._fit_and_check(settings)
        else:
            if len(grid) > 1 or may_need_calibration or spec.must_calibrate:
                settings, calibration = self._tune(grid)
            estimator = self._fit(settings, self._inputs(plan.rows), data.labels[plan.rows])
        pipeline = Pipeline(
            self.model,
            data.schema,
            data.n_classes,
            plan.preprocessor,
            estimator,
            {name: settings[name] for name in tuned},
            calibration,
            data.positive,
        )
        if self.options.sensitivity is None:
            return pipeline
        threshold = self._threshold(settings, calibration, self.options.sensitivity)
        return replace(pipeline, threshold=threshold)

    def _fit_and_check(self, settings: Settings) -> tuple[Any, Calibration | None]:
        """Calibrate the final fit itself, on rows that it was spared.

        An inner fit sees so few of a long table's rows that it is overconfident in other ways.
        """
        data, (needed, spare) = self.data, self.plan.spare(self.data)
        estimator = self._fit(settings, self._inputs(needed), data.labels[needed])
        if not len(spare):
            return estimator, None
        scores = raw_scores(self.model, estimator, self._inputs(spare), data.n_classes)
        n_patients = len(spare if data.groups is None else np.unique(data.groups[spare]))
        return estimator, self._calibration(scores, data.labels[spare], n_patients / len(spare))

    def _inputs(self, rows: Rows) -> Floats:
        return self.plan.preprocessor.transform(self.data.values, self.spec.inputs, rows)

    def _tune(self, grid: list[Settings]) -> tuple[Settings, Calibration | None]:
        """The best settings on the inner folds, and the calibration of their held-out scores."""
        if not self.plan.inner:
            plain = Calibration(1.0, np.zeros(self.data.n_classes))
            return grid[0], plain if self.spec.must_calibrate else None
        n_rows = _SLOW_VALIDATION_ROWS if self.spec.slow else VALIDATION_ROWS
        splits = self.plan.splits_for(n_rows, self.data.labels)
        quick = [settings | self.spec.while_tuning for settings in grid]
        labels, folds, candidates = self._validate(quick, splits)
        best = 0
        if len(grid) > 1:
            best = int(np.argmax([self._merit(scores, labels, folds) for scores in candidates]))
        return grid[best], self._calibration(candidates[best], labels)

    def _calibration(self, scores: Floats, labels: Codes, weight: float = 1) -> Calibration | None:
        """None where the model's own probabilities do as well on these held-out rows."""
        inputs = margins(self.model, scores)
        calibration = Calibration.fit(inputs, labels)
        if self.spec.must_calibrate:
            return calibration
        is_better = fits_better(calibration.apply(inputs), scores, labels, weight)
        return calibration if is_better else None

    def _merit(self, scores: Floats, labels: Codes, folds: Codes) -> float:
        metric = self.options.metric
        if metric != "auc":  # which needs only their order
            scores = calibrated(self.model, scores, self._calibration(scores, labels))
        value = value_of(metric, Predictions(labels, scores, folds, self.data.positive))
        return -math.inf if math.isnan(value) else merit(metric) * value

    def _threshold(
        self, settings: Settings, calibration: Calibration | None, sensitivity: float
    ) -> float:
        """The highest threshold at which a new case is found with at least this chance."""
        if not self.plan.inner:
            return 0.0
        labels, _, (scores,) = self._validate([settings], self.plan.inner)
        shares = calibrated(self.model, scores, calibration)
        cases = np.sort(shares[labels == self.data.positive, self.data.positive])
        # A new case falls below the k-th lowest of n with chance k / (n + 1).
        rank = max(math.floor((len(cases) + 1) * (1 - sensitivity) + 1e-9), 1)
        return float(cases[min(rank, len(cases)) - 1]) if len(cases) else 0.0

    def _validate(
        self, grid: list[Settings], splits: list[Split]
    ) -> tuple[Codes, Codes, list[Floats]]:
        """The held-out rows' labels and folds, and each candidate's scores for them."""
        labels = np.concatenate([self.data.labels[split.test] for split in splits])
        folds = np.repeat(np.arange(len(splits), dtype=np.int32), [len(s.test) for s in splits])
        per_split = [self._score_split(grid, split) for split in splits]
        return labels, folds, [np.concatenate(parts) for parts in zip(*per_split, strict=True)]

    def _score_split(self, grid: list[Settings], split: Split) -> list[Floats]:
        data, sweep, train = self.data, self.spec.sweep, split.train
        if self.spec.slow:
            train = stratified_sample(train, data.labels, _SLOW_TRAINING_ROWS, self.plan.seed)
        X, held_out = (
            split.preprocessor.transform(data.values, self.spec.inputs, rows)
            for rows in (train, split.test)
        )
        y = data.labels[train]
        if sweep is None or y.min() == y.max():
            fits = (self._fit(settings, X, y) for settings in grid)
            return [raw_scores(self.model, fit, held_out, data.n_classes) for fit in fits]

        scores = []
        for run in sweep.runs(grid):
            values = [settings[sweep.setting] for settings in run]
            fit = self._fit(run[0] | {sweep.setting: max(values)}, X, y)
            for given in sweep.probabilities(fit, held_out, values):
                scores.append(raw_scores(self.model, fit, held_out, data.n_classes, given))
        return scores

    def _fit(self, settings: Settings, X: Floats, y: Codes) -> Any:
        checkpoint()
        if y.min() == y.max():  # a class's only patient is held out
            return MODELS["majority"].fit({}, X, y, self.plan.seed, self.n_threads)
        return self.spec.fit(settings, X, y, self.plan.seed, self.n_threads)
