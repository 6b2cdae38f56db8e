"""Seeds, stratified samples, and stratified folds that keep a patient's rows together."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Codes, Rows
from medfast.data.dataset import Split
from medfast.data.labels import encode_labels
from medfast.errors import InputError


class Step(IntEnum):
    """The parts of a study that draw random numbers, each from a stream of its own."""

    FOLDS = 0
    FITS = 1
    BOOTSTRAP = 2
    IMPORTANCE = 3
    REFITS = 4


def derive_seed(seed: int, *path: int) -> int:
    """An independent seed for one step of a study, whenever and wherever that step runs."""
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0] >> 1)


def patient_codes(groups: ArrayLike | None, n_rows: int) -> Codes:
    """Each row's patient, counted from 0. With no groups each row is a patient."""
    if groups is None:
        return np.arange(n_rows, dtype=np.int32)
    return encode_labels(np.asarray(groups))[1]


def assign_folds(
    labels: ArrayLike, groups: ArrayLike | None = None, n_folds: int = 5, seed: int = 0
) -> Codes:
    """Each row's fold. A group shares a fold, and each class is spread as evenly as that allows.

    Examples
    --------
    >>> folds = assign_folds(["a", "a", "b", "b"], n_folds=2)
    >>> sorted(folds[:2].tolist()), sorted(folds[2:].tolist())
    ([0, 1], [0, 1])
    """
    codes = encode_labels(np.asarray(labels))[1]
    patients = patient_codes(groups, len(codes))
    if (n_patients := patients.max() + 1) < n_folds:
        unit = "rows" if groups is None else "groups of rows"
        raise InputError(f"{n_folds} folds need as many {unit}, and there are {n_patients}")
    return _core.metrics_folds(codes, patients, n_folds, seed)


def stratified_splits(
    labels: ArrayLike, groups: ArrayLike | None = None, n_folds: int = 5, seed: int = 0
) -> Iterator[Split]:
    """The training and test rows of each fold of `assign_folds`."""
    folds = assign_folds(labels, groups, n_folds, seed)
    for fold in range(n_folds):
        yield Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))


def stratified_sample(rows: Rows, labels: Codes, size: int, seed: int) -> Rows:
    """About `size` of `rows`, with the classes in proportion, but ten of each that has so many."""
    if len(rows) <= size:
        return rows
    rng = np.random.default_rng(seed)
    classes = labels[rows]
    picked = [
        rng.choice(rows[classes == label], max(count * size // len(rows), min(count, 10)), False)
        for label, count in enumerate(np.bincount(classes))
    ]
    return np.sort(np.concatenate(picked))
