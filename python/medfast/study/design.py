"""A study's folds: the rows that each tests, and what it learns from before any model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medfast.data.arrays import Codes, Rows
from medfast.data.dataset import Dataset, Split
from medfast.data.follow_up import FollowUp
from medfast.data.outcome import Outcome
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.training_set import TrainingSet, prepare
from medfast.stats.sampling import Step, derive_seed
from medfast.study.executor import Executor
from medfast.study.schemes import Scheme


class Fold(NamedTuple):
    """One outer split. `number` counts the splits of its repeat."""

    repeat: int
    number: int
    training: TrainingSet
    test: Rows


@dataclass(frozen=True, eq=False)
class Design:
    """A dataset, divided by a scheme. `whole` is the training set of all rows, if wanted."""

    data: Dataset
    scheme: Scheme
    folds: list[Fold]
    whole: TrainingSet | None = None

    @cached_property
    def first_repeat(self) -> list[Fold]:
        return [fold for fold in self.folds if fold.repeat == 0]

    @cached_property
    def tested(self) -> Rows:
        """The rows that are scored, in order."""
        return np.sort(np.concatenate([fold.test for fold in self.first_repeat]))

    @cached_property
    def outcome(self) -> Outcome:
        """That of the tested rows."""
        return self.data.outcome.take(self.tested)

    @cached_property
    def fold_numbers(self) -> Codes:
        """Repeats × tested rows: the fold that held each row out."""
        return self.by_row([np.full(len(fold.test), fold.number, np.int32) for fold in self.folds])

    def by_row(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Repeats × tested rows × …, from a part for the test rows of each fold."""
        shape = self.folds[-1].repeat + 1, len(self.tested), *parts[0].shape[1:]
        table = np.empty(shape, parts[0].dtype)
        for fold, positions, part in zip(self.folds, self._positions, parts, strict=True):
            table[fold.repeat, positions] = part
        return table

    @cached_property
    def _positions(self) -> list[Rows]:
        return [self.tested.searchsorted(fold.test) for fold in self.folds]


def design_study(
    data: Dataset, scheme: Scheme, options: StudyOptions, executor: Executor, whole: bool = False
) -> Design:
    """Split the rows, and prepare each training set, if asked also the `whole` one."""
    splits: dict[tuple[int, int], Split] = {
        (repeat, number): split
        for repeat, outer in enumerate(scheme.outer(data, options.seed))
        for number, split in enumerate(outer)
    }
    if data.outcome.follow_up is not None:
        _check_horizon(data.outcome.follow_up, list(splits.values()))
    calls = [
        (data, scheme, split.train, options.select, derive_seed(options.seed, Step.FITS, index))
        for index, split in enumerate(splits.values())
    ]
    if whole:
        calls.append(_whole_call(data, scheme, options))
    sets = executor.map(_prepare, calls)
    folds = [
        Fold(*key, sets[index], split.test) for index, (key, split) in enumerate(splits.items())
    ]
    return Design(data, scheme, folds, sets[-1] if whole else None)


def with_whole(design: Design, options: StudyOptions) -> Design:
    """The design with the training set of all rows."""
    return replace(design, whole=_prepare(*_whole_call(design.data, design.scheme, options)))


def _whole_call(
    data: Dataset, scheme: Scheme, options: StudyOptions
) -> tuple[Dataset, Scheme, Rows, int | None, int]:
    return data, scheme, np.arange(len(data)), options.select, derive_seed(options.seed)


def _check_horizon(follow_up: FollowUp, splits: list[Split]) -> None:
    for split in splits:
        if not (part := follow_up.take(split.train)).reaches_horizon:
            raise InputError(
                "the horizon is beyond the follow-up of one split's training rows, which ends at "
                f"{part.times.max():.15g}: give an earlier --horizon"
            )


def _prepare(
    data: Dataset, scheme: Scheme, rows: Rows, select: int | None, seed: int
) -> TrainingSet:
    inner = scheme.inner(data, rows, derive_seed(seed, Step.FOLDS))
    return prepare(data, rows, inner, select, seed, scheme.has_unlike_inner_splits)
