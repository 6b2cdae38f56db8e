"""Fixed samples of a large table's rows and columns, which keep the audit's time in bounds."""

from typing import TypeVar

import numpy as np

from medfast.data.arrays import Codes, Rows

Item = TypeVar("Item")


def rows_of_each_class(labels: Codes, n_rows: int) -> Rows:
    """All rows, or at most `n_rows` with an equal quota for each class, so that rare ones stay."""
    if len(labels) <= n_rows:
        return np.arange(len(labels))
    sizes = np.bincount(labels)
    chances = n_rows / len(sizes) / np.maximum(sizes, 1)
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels])


def at_both_ends(columns: list[Item], count: int = 100) -> list[Item]:
    """All columns, or the first and last of very many: clinical ones flank a panel of genes."""
    return columns if len(columns) <= count else columns[: count // 2] + columns[-count // 2 :]
