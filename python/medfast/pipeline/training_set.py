"""What all models share of one set of training rows: inner splits, selection and scaling."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import medfast
from medfast import _core
from medfast.cancellation import checkpoint
from medfast.data.arrays import Codes, Rows
from medfast.data.dataset import Dataset, Split
from medfast.pipeline.grids import Shape
from medfast.pipeline.transform import Inputs, Scaling, Transform
from medfast.stats.sampling import patient_codes, stratified_sample

# Inner splits are used until they have held out this many rows, and a tenth as many of each class.
VALIDATION_ROWS = 1000
_MAX_INNER_TRAINING_ROWS = 20_000
_MAX_INNER_TEST_ROWS = 5000
_MAX_TRANSFORM_ROWS = 200_000
_SPARE_ONE_IN = 20


class InnerSplit(NamedTuple):
    """Rows to fit on, rows to validate on, and what was learned from the first alone."""

    train: Rows
    test: Rows
    transform: Transform


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training rows, their transform, and the splits of them that tuning may use.

    If those `are_unlike`, as sites are, tuning uses them all.
    """

    rows: Rows
    transform: Transform
    inner: list[InnerSplit]
    seed: int
    are_unlike: bool = False

    def shape(self, data: Dataset, inputs: Inputs) -> Shape:
        flags = data.schema.is_categorical[self.transform.giving(inputs).sources]
        return Shape(len(self.rows), data.outcome.n_classes, flags.tolist())

    def inner_for(self, n_rows: int, strata: Codes) -> list[InnerSplit]:
        """The first inner splits, enough to validate on about `n_rows`."""
        if self.are_unlike:
            return self.inner
        counts = [_effective_size(split.test, self.rows, strata) for split in self.inner]
        return self.inner[: np.searchsorted(np.cumsum(counts), n_rows) + 1]

    def spare(self, data: Dataset) -> Split:
        """The rows in two parts: those that a fit needs, and a few patients that it can spare."""
        strata = data.outcome.strata[self.rows]
        patients = patient_codes(data.patients_of(self.rows), len(strata))
        is_spare = _core.metrics_folds(strata, patients, _SPARE_ONE_IN, self.seed) == 0
        # A class that lies in very few patients cannot spare one.
        is_scarce = 4 * np.bincount(strata, is_spare) > np.bincount(strata)
        is_spare &= ~np.isin(patients, patients[is_scarce[strata]])
        return Split(self.rows[~is_spare], self.rows[is_spare])


def prepare(
    data: Dataset,
    rows: Rows,
    splits: Iterable[Split],
    select: int | None,
    seed: int,
    are_unlike: bool = False,
) -> TrainingSet:
    """Learn, from these rows alone, all that does not depend on the model.

    `splits` divide the rows for tuning. Only as many are taken as are needed, unless they
    `are_unlike`.
    """
    strata, inner, n_validated = data.outcome.strata, [], 0
    for train, test in splits:
        # A sample's classes keep their proportions, which calibration learns.
        n_test = len(test) * (VALIDATION_ROWS // 10) // _rarest(strata[test])
        test = stratified_sample(test, strata, max(_MAX_INNER_TEST_ROWS, n_test), seed)
        train = stratified_sample(train, strata, _MAX_INNER_TRAINING_ROWS, seed)
        inner.append(InnerSplit(train, test, _fit_transform(data, train, select, seed)))
        n_validated += _effective_size(test, rows, strata)
        if n_validated >= VALIDATION_ROWS and not are_unlike:
            break
    return TrainingSet(rows, _fit_transform(data, rows, select, seed), inner, seed, are_unlike)


def _rarest(strata: Codes) -> int:
    counts = np.bincount(strata)
    return int(counts[counts > 0].min())


def _effective_size(test: Rows, rows: Rows, strata: Codes) -> int:
    """How many rows a validation set is worth, given how few it has of the rarest class."""
    present = np.bincount(strata[rows]) > 0
    counts = np.bincount(strata[test], minlength=len(present))
    return min(len(test), 11 * int(counts[present].min()))


def _fit_transform(data: Dataset, rows: Rows, select: int | None, seed: int) -> Transform:
    checkpoint()
    rows = stratified_sample(rows, data.outcome.strata, _MAX_TRANSFORM_ROWS, seed)
    values = data.values.take(rows, axis=0)
    scaling = Scaling.fit(values, data.schema.is_categorical)
    whole = Transform(np.arange(values.shape[1], dtype=np.int32), scaling)
    if select is None or select >= values.shape[1]:
        return whole
    weights = np.zeros(values.shape[1])
    outcome = data.outcome.take(rows)
    if np.count_nonzero(outcome.counts) > 1:
        selector = medfast.ConsensusSelector(select, random_state=seed)
        selector.fit(whole.apply(values, outcome.known), outcome.labels[outcome.known])
        # A categorical column weighs as much as its strongest level.
        np.maximum.at(weights, scaling.source, selector.scores_)
    columns = np.sort(np.argsort(-weights, kind="stable")[:select]).astype(np.int32)
    return Transform(columns, scaling.of_columns(columns))
