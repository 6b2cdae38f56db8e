"""Splitting, fitting and scoring, as the papers do it.

A plan is a list of runs, and a run is a list of (training rows, test rows). Run number i is split,
and its models are seeded, with seed i. A run's folds are pooled before it is scored.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import (
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)

from medfast import _core
from medfast.data.arrays import Floats
from medfast.data.outcome import Outcome
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.study.executor import Executor

Indices = NDArray[np.intp]
Plan = Sequence[Sequence[tuple[Indices, Indices]]]


def random_splits(y: Indices, test_size: float, n_runs: int, groups: Indices | None = None) -> Plan:
    """One random split a run. With `groups`, a group's rows stay on one side."""
    splitter = ShuffleSplit if groups is None else GroupShuffleSplit
    return [
        list(splitter(1, test_size=test_size, random_state=seed).split(y, y, groups))
        for seed in range(n_runs)
    ]


def k_folds(y: Indices, n_folds: int, n_runs: int, groups: Indices | None = None) -> Plan:
    """Stratified cross-validation. With `groups`, a group's rows stay in one fold."""
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    return [
        list(splitter(n_folds, shuffle=True, random_state=seed).split(y, y, groups))
        for seed in range(n_runs)
    ]


def scoring_all_rows(plan: Plan) -> Plan:
    """The same training rows, but scored on these as well as on the test rows."""
    return [[(train, np.union1d(train, test)) for train, test in run] for run in plan]


@dataclass(frozen=True)
class Run:
    """One run's test rows, fold after fold, and the model that was fitted for each fold."""

    rows: Indices
    truth: Indices
    predicted: Indices
    scores: Floats  # rows × classes: probabilities, or decision values where there are none
    seconds: float
    models: list[Any]


@dataclass(frozen=True)
class Trial:
    """One model under one plan. Each metric has a value per run, NaN where it is undefined.

    `label` is the positive class; where it may be None, classes are weighted by their size.
    """

    runs: list[Run]
    confusions: Indices  # runs × true class × predicted class

    def seconds(self) -> Floats:
        """The time to fit and predict."""
        return np.array([run.seconds for run in self.runs])

    def accuracy(self) -> Floats:
        return self.confusions.trace(axis1=1, axis2=2) / self.confusions.sum(axis=(1, 2))

    def balanced_accuracy(self) -> Floats:
        hits, misses, _, _ = self._counts()
        return np.nanmean(_rate(hits, misses), axis=1)

    def sensitivity(self, label: int | None = None) -> Floats:
        """Also called recall."""
        hits, misses, _, _ = self._counts()
        return self._of(label, _rate(hits, misses))

    def specificity(self, label: int | None = None) -> Floats:
        _, _, false_alarms, rejections = self._counts()
        return self._of(label, _rate(rejections, false_alarms))

    def ppv(self, label: int | None = None) -> Floats:
        """Also called precision."""
        hits, _, false_alarms, _ = self._counts()
        return self._of(label, _rate(hits, false_alarms))

    def npv(self, label: int | None = None) -> Floats:
        _, misses, _, rejections = self._counts()
        return self._of(label, _rate(rejections, misses))

    def f1(self, label: int | None = None) -> Floats:
        hits, misses, false_alarms, _ = self._counts()
        return self._of(label, _rate(2 * hits, misses + false_alarms))

    def auc(self, label: int) -> Floats:
        """The area under the ROC curve of `label` against the rest."""
        return np.array([_auc(run.truth == label, run.scores[:, label]) for run in self.runs])

    def _counts(self) -> tuple[Indices, Indices, Indices, Indices]:
        hits = self.confusions.diagonal(axis1=1, axis2=2)
        misses = self.confusions.sum(axis=2) - hits
        false_alarms = self.confusions.sum(axis=1) - hits
        n_rows = self.confusions.sum(axis=(1, 2))[:, None]
        return hits, misses, false_alarms, n_rows - hits - misses - false_alarms

    def _of(self, label: int | None, by_class: Floats) -> Floats:
        if label is not None:
            return by_class[:, label]
        return np.average(np.nan_to_num(by_class), axis=1, weights=self.confusions.sum(axis=2))


def evaluate(model: Any, X: Any, y: Indices, plan: Plan, *, timed: bool = False) -> Trial:
    """Fit a copy of `model` for every fold of `plan`. `y` holds class numbers from 0.

    Folds run side by side, unless they are `timed`.
    """
    n_classes = int(y.max()) + 1
    tasks = [(seed, fold) for seed, run in enumerate(plan) for fold in range(len(run))]

    def fit(seed: int, fold: int) -> Run:
        return _fit_fold(_seeded(model, seed), X, y, *plan[seed][fold], n_classes)

    if timed:
        fits = [fit(*task) for task in tasks]
    else:
        with Executor(_core.default_threads()) as executor:
            fits = executor.map(fit, tasks)
    folds = dict(zip(tasks, fits, strict=True))
    runs = [_pooled([folds[seed, i] for i in range(len(run))]) for seed, run in enumerate(plan)]
    cells = [np.bincount(r.truth * n_classes + r.predicted, minlength=n_classes**2) for r in runs]
    return Trial(runs, np.reshape(cells, (-1, n_classes, n_classes)))


def _seeded(model: Any, seed: int) -> Any:
    """An unfitted copy, in which every step that takes a seed has this one."""
    names = [name for name in model.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(model).set_params(**dict.fromkeys(names, seed))


def _fit_fold(model: Any, X: Any, y: Indices, train: Indices, test: Indices, n_classes: int) -> Run:
    X_train, X_test = X.take(train, axis=0), X.take(test, axis=0)
    start = time.perf_counter()
    model.fit(X_train, y[train])
    has_probabilities = hasattr(model, "predict_proba")
    values = model.predict_proba(X_test) if has_probabilities else model.decision_function(X_test)
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    seconds = time.perf_counter() - start
    scores = np.zeros((len(test), n_classes))
    scores[:, model.classes_] = values
    return Run(test, y[test], model.classes_[values.argmax(axis=1)], scores, seconds, [model])


def _pooled(folds: list[Run]) -> Run:
    return Run(
        rows=np.concatenate([fold.rows for fold in folds]),
        truth=np.concatenate([fold.truth for fold in folds]),
        predicted=np.concatenate([fold.predicted for fold in folds]),
        scores=np.concatenate([fold.scores for fold in folds]),
        seconds=sum(fold.seconds for fold in folds),
        models=[model for fold in folds for model in fold.models],
    )


def _rate(part: Indices, rest: Indices) -> Floats:
    with np.errstate(invalid="ignore"):
        return part / (part + rest)


def _auc(is_positive: NDArray[np.bool_], scores: Floats) -> float:
    labels = is_positive.astype(np.int32)
    outcome = Outcome(labels, ["negative", "positive"])
    return METRICS["auc"].value(Predictions(outcome, np.c_[-scores, scores], np.zeros_like(labels)))
