"""Cells as a file holds them: what every format is read into, and all parsing starts from."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from medfast.data.arrays import Mask, Rows
from medfast.data.notation import Notation
from medfast.tables.limits import MAX_COLUMNS, check_limit
from medfast.tables.texts import Texts, tidy

#: A column of any type, in which an empty cell is null.
Cells: TypeAlias = pa.Array | pa.ChunkedArray
#: With more columns than this, a pandas frame is quicker to handle as one block.
WIDE_TABLE = 100


@dataclass(frozen=True)
class Request:
    """What is asked of a file, and what is known of it beforehand."""

    sheet: str | None = None
    encoding: str | None = None
    #: The columns that pick a sheet or a member of an archive.
    wanted: Collection[str] = ()
    #: For a saved model: the training table's names and categories, which spare all guessing.
    header: Sequence[str] = ()
    categories: Collection[str] = ()
    #: Whether the rows are taken a run at a time, and so have no limit.
    is_streamed: bool = False

    @property
    def keeps_every_row(self) -> bool:
        """Whether a row in doubt is a patient, whose prediction must keep its place."""
        return self.is_streamed and bool(self.header)


@dataclass(frozen=True)
class RawTable:
    """A table, or a run of its rows, whose text is not parsed yet."""

    #: The columns, under unique names.
    columns: dict[str, Cells]
    #: Each row's number, and where the user finds the row of a number: "line 515".
    numbers: Rows
    locate: Callable[[int], str] = "row {}".format
    #: The decimal mark that the text of the first rows shows, and the format's usual one.
    shown_mark: str | None = None
    usual_mark: str | None = "."
    #: What the file declares of its columns.
    declared: Mapping[str, Notation] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Sequence[str], columns: Sequence[Cells], first: int, **fields: Any) -> Self:
        """The table whose rows are numbered from `first`."""
        numbers = np.arange(first, first + (len(columns[0]) if columns else 0))
        return cls(dict(zip(names, columns, strict=True)), numbers, **fields)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.columns)

    @property
    def decimal_mark(self) -> str | None:
        """A point or a comma, or None if nothing tells."""
        return self.shown_mark or self.usual_mark

    def select_rows(self, wanted: Mask) -> "RawTable":
        """The rows that are `wanted`."""
        columns = {name: cells.filter(wanted) for name, cells in self.columns.items()}
        return replace(self, columns=columns, numbers=self.numbers[wanted])

    def without_empty_rows(self) -> "RawTable":
        """The rows that have at least one cell. A row of markers, such as NA, is a patient."""
        is_empty = np.ones(len(self), bool)
        for cells in self.columns.values():
            is_empty &= is_null(cells)
            if not is_empty.any():
                return self
        return self.select_rows(~is_empty)

    def place(self, row: int) -> str:
        """For instance "line 515"."""
        return self.locate(int(self.numbers[row]))


def is_text(cells: Cells) -> bool:
    """Whether the cells are text, and have no type of their own."""
    return pa.types.is_string(kind := cells.type) or pa.types.is_large_string(kind)


def is_null(cells: Cells | Texts | NDArray[Any]) -> Mask:
    """Whether each cell of a column, parsed or not, has no value."""
    if isinstance(cells, Texts):
        return cells.codes < 0
    if isinstance(cells, np.ndarray):
        return np.isnan(cells)
    return np.asarray(cells.is_null(nan_is_null=True))


def unique_names(header: Sequence[str]) -> list[str]:
    """Tidy names. A blank one becomes its position from 1, and repeats become `a.1`, `a.2`."""
    check_limit(len(header), MAX_COLUMNS, "columns")
    names = [tidy(name) or str(position) for position, name in enumerate(header, 1)]
    taken = set(names)
    repeats: Counter[str] = Counter()
    for position, name in enumerate(names):
        if name in repeats:
            while (renamed := f"{name}.{repeats[name]}") in taken:
                repeats[name] += 1
            names[position] = renamed
            taken.add(renamed)
        repeats[name] += 1
    return names
