"""Codes and categories that give the target away.

A column is that strong if it alone removes nine tenths of the errors of always naming the
commonest class. Measurements that strong are left to cuts.py.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from medfast.data.arrays import Codes
from medfast.tables.audit import cuts
from medfast.tables.audit.partitions import Groups
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak
from medfast.tables.identifiers import words
from medfast.tables.threads import map_columns

_FOLDS = 20


def find_copies(features: list[Profile], labels: Codes, patients: Groups | None) -> list[Leak]:
    """The codes, categories and one-hot sets that are the target under another name."""
    sizes = np.bincount(labels)
    allowed = cuts.allowed_errors(labels)
    folds = _assign_folds(labels, patients)
    coded = [column for column in features if is_coded(column, len(sizes))]

    def errors(codes: Codes) -> int:
        return _lookup_errors(codes, labels, sizes, folds, allowed)

    scores = map_columns(lambda column: errors(column.codes()), coded, len(labels))
    copies: dict[tuple[str, ...], int] = {
        (c.name,): n for c, n in zip(coded, scores, strict=True) if n <= allowed
    }
    measured = [column for column in features if not is_coded(column, len(sizes))]
    for column in measured:
        is_code = _may_be_code(column) and _classes_alternate(column, labels, allowed)
        if is_code and (n := errors(column.codes())) <= allowed:
            copies[column.name,] = n
    alone = {name for (name,) in copies}
    # A yes is the later of 0/1 and no/yes, but the earlier of Checked/Unchecked, 1/2 and x/blank.
    for yes in (1, 0):
        for names, codes, is_complete in _one_hot_sets(coded, yes):
            taken = {name for found in copies if len(found) > 1 for name in found}
            is_new = (taken if is_complete else taken | alone).isdisjoint(names)
            if is_new and (n := errors(codes)) <= allowed:
                copies = {k: v for k, v in copies.items() if k[0] not in names} | {names: n}
    return [
        Leak(
            "target-copy",
            list(names),
            f"alone gives the target in {1 - n / len(labels):.1%} of rows",
        )
        for names, n in copies.items()
    ]


def is_coded(column: Profile, n_classes: int) -> bool:
    """Whether a column holds categories or a few codes, rather than a measurement."""
    if column.distinct is None or column.n_distinct <= max(n_classes, 5):
        return True
    # Whole measurements, such as ages in a small table, have few rows for each value.
    few = column.n_distinct <= min(max(20, 2 * n_classes), column.n_filled / 4)
    return column.is_whole and few


def _may_be_code(column: Profile) -> bool:
    """Whole numbers that repeat, and are named as codes or scattered as those of ICD-9 are."""
    if column.distinct is None or not column.is_whole:
        return False
    is_named = not {"code", "icd", "drg"}.isdisjoint(words(column.name))
    is_scattered = np.ptp(column.distinct) > 5 * column.n_distinct
    return column.n_distinct <= min(1000, column.n_filled / 4) and bool(is_named or is_scattered)


def _classes_alternate(column: Profile, labels: Codes, allowed: float) -> bool:
    """Whether each number has its class, in no order: a diagnosis code, and no measurement."""
    n_classes = int(labels.max()) + 1
    cells = (column.codes() + 1) * n_classes + labels
    counts = np.bincount(cells, minlength=(column.n_distinct + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)
    if len(labels) - counts.max(axis=1).sum() > allowed:
        return False
    if np.count_nonzero(np.diff(counts[1:].argmax(axis=1))) <= 2 * n_classes:
        return False
    return (
        cuts.errors_with_blanks(column, labels, cuts.best_intervals(column, labels)) > 3 * allowed
    )


def _assign_folds(labels: Codes, patients: Groups | None) -> Groups:
    """Folds that keep patients whole, or else deal each class's rows out in turn."""
    if patients is not None:
        return patients % _FOLDS
    folds = np.empty(len(labels), np.intp)
    folds[labels.astype(np.int16).argsort(kind="stable")] = np.arange(len(labels)) % _FOLDS
    return folds


def _lookup_errors(
    codes: Codes, labels: Codes, sizes: NDArray[np.intp], folds: Groups, allowed: float
) -> int:
    """Cross-validated errors of each level's commonest class, or a bound past `allowed`."""
    n_classes = len(sizes)
    n_cells = (int(codes.max()) + 2) * n_classes
    cells = (codes + 1) * n_classes + labels
    counts = np.bincount(cells, minlength=n_cells).reshape(-1, n_classes)
    if (n_errors := len(labels) - counts.max(axis=1).sum()) > allowed:
        return int(n_errors)
    held_out = np.bincount(folds * n_cells + cells, minlength=_FOLDS * n_cells)
    held_out = held_out.reshape(_FOLDS, -1, n_classes)
    # Ties and unseen levels go to the larger class.
    guesses = (counts - held_out + sizes / (len(labels) + 1)).argmax(axis=2, keepdims=True)
    return int(len(labels) - np.take_along_axis(held_out, guesses, axis=2).sum())


def _one_hot_sets(coded: list[Profile], yes: int) -> Iterator[tuple[tuple[str, ...], Codes, bool]]:
    """Sets of yes/no columns with no two yeses in a row, as one column each.

    A complete set has a yes in every row, and may lie anywhere. Others must be neighbours.
    """
    binary = [column for column in coded if yes < column.n_distinct <= 2]
    if len(binary) < 2:
        return
    n_rows = len(binary[0].values)
    masks = [int.from_bytes(np.packbits(column.codes() == yes).tobytes()) for column in binary]
    free = dict.fromkeys(range(len(binary)))
    for need_complete in (True, False):
        for start in range(len(binary)):
            if start not in free:
                continue
            anywhere = need_complete and len(binary) <= 300
            members, union = [], 0
            for step in range(len(binary) if anywhere else len(binary) - start):
                at = (start + step) % len(binary)
                if at in free and not union & masks[at]:
                    members.append(at)
                    union |= masks[at]
                elif not anywhere:
                    break
            if len(members) > 1 and (union.bit_count() == n_rows or not need_complete):
                codes = np.full(n_rows, -1, np.int32)
                for level, at in enumerate(members := sorted(members)):
                    codes[binary[at].codes() == yes] = level
                    del free[at]
                yield tuple(binary[at].name for at in members), codes, need_complete
