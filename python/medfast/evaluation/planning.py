"""What all models share of one set of training rows: inner splits, preprocessing and selection."""

from dataclasses import dataclass

import numpy as np

import medfast
from medfast import _core
from medfast.data.arrays import Codes, Rows
from medfast.evaluation.grids import Shape
from medfast.evaluation.preprocessing import Dataset, Inputs, Preprocessor
from medfast.evaluation.splits import (
    derive_seed,
    patient_codes,
    stratified_sample,
    stratified_splits,
)
from medfast.evaluation.stopping import checkpoint

INNER_FOLDS = 3
# Inner folds are used until they have held out this many rows, and a tenth as many of each class.
VALIDATION_ROWS = 1000
_MAX_INNER_TRAINING_ROWS = 20_000
_MAX_INNER_TEST_ROWS = 5000
_MAX_PREPROCESSING_ROWS = 200_000
_SPARE_ONE_IN = 20


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit on, what was learned from them alone, and rows to validate on."""

    train: Rows
    test: Rows
    preprocessor: Preprocessor


@dataclass(frozen=True, eq=False)
class Plan:
    """Training rows, their preprocessing, and the splits of them that tuning may use."""

    rows: Rows
    preprocessor: Preprocessor
    inner: list[Split]
    seed: int

    def shape(self, data: Dataset, inputs: Inputs) -> Shape:
        if inputs == "raw":
            flags = data.schema.is_categorical[self.preprocessor.columns]
        else:
            flags = self.preprocessor.level >= 0
        return Shape(len(self.rows), data.n_classes, flags.tolist())

    def splits_for(self, n_rows: int, labels: Codes) -> list[Split]:
        """The first inner splits, enough to validate on about `n_rows`."""
        counts = [_validated(split.test, self.rows, labels) for split in self.inner]
        return self.inner[: np.searchsorted(np.cumsum(counts), n_rows) + 1]

    def spare(self, data: Dataset) -> tuple[Rows, Rows]:
        """The rows in two parts: those that a fit needs, and a few patients that it can spare."""
        labels = data.labels[self.rows]
        patients = patient_codes(
            None if data.groups is None else data.groups[self.rows], len(labels)
        )
        is_spare = _core.metrics_folds(labels, patients, _SPARE_ONE_IN, self.seed) == 0
        # A class that lies in very few patients cannot spare one.
        is_scarce = 4 * np.bincount(labels, is_spare) > np.bincount(labels)
        is_spare &= ~np.isin(patients, patients[is_scarce[labels]])
        return self.rows[~is_spare], self.rows[is_spare]


def plan_training(
    data: Dataset, rows: Rows, select: int | None, seed: int, n_threads: int = 1
) -> Plan:
    """Learn, from these rows alone, all that does not depend on the model."""
    groups = None if data.groups is None else data.groups[rows]
    n_folds = min(INNER_FOLDS, len(rows if groups is None else np.unique(groups)))
    splits = stratified_splits(data.labels[rows], groups, n_folds, derive_seed(seed, 0))
    inner, n_validated = [], 0
    for train, test in splits if n_folds > 1 else ():
        # A sample's classes keep their shares, which calibration learns.
        rarest = max(_rarest(data.labels[rows[test]]), 1)
        n_test = max(_MAX_INNER_TEST_ROWS, len(test) * (VALIDATION_ROWS // 10) // rarest)
        test = stratified_sample(rows[test], data.labels, n_test, seed)
        train = stratified_sample(rows[train], data.labels, _MAX_INNER_TRAINING_ROWS, seed)
        inner.append(Split(train, test, _learn(data, train, select, seed, n_threads)))
        n_validated += _validated(test, rows, data.labels)
        if n_validated >= VALIDATION_ROWS:
            break
    return Plan(rows, _learn(data, rows, select, seed, n_threads), inner, seed)


def _rarest(labels: Codes) -> int:
    counts = np.bincount(labels)
    return int(counts[counts > 0].min())


def _validated(test: Rows, rows: Rows, labels: Codes) -> int:
    """How many rows a validation set is worth, given how few it has of the rarest class."""
    present = np.bincount(labels[rows]) > 0
    counts = np.bincount(labels[test], minlength=len(present))
    return min(len(test), 11 * int(counts[present].min()))


def _learn(
    data: Dataset, rows: Rows, select: int | None, seed: int, n_threads: int
) -> Preprocessor:
    checkpoint()
    rows = stratified_sample(rows, data.labels, _MAX_PREPROCESSING_ROWS, seed)
    values, labels = data.values.take(rows, axis=0), data.labels[rows]
    preprocessor = Preprocessor.fit(values, data.schema.is_categorical)
    if select is None or select >= values.shape[1]:
        return preprocessor
    weights = np.zeros(values.shape[1])
    if len(np.unique(labels)) > 1:
        selector = medfast.ConsensusSelector(select, random_state=seed, n_threads=n_threads)
        selector.fit(preprocessor.transform(values), labels)
        # A categorical column weighs as much as its strongest level.
        np.maximum.at(weights, preprocessor.source, selector.scores_)
    return preprocessor.keep(np.argsort(-weights, kind="stable")[:select])
