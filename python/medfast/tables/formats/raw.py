"""Cells as a file holds them: what every format is read into, and all parsing starts from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.tables.limits import MAX_COLUMNS, check_limit
from medfast.tables.numbers import Floats
from medfast.tables.texts import Texts, concatenate, encode, tidy
from medfast.tables.threads import map_columns

#: A column: numbers with NaN, texts as they are spelled, or an Arrow array of any type. Calling
#: Arrow costs more than parsing a short column, so readers give the first two if they can.
Cells: TypeAlias = Floats | Texts | pa.Array | pa.ChunkedArray


@dataclass(frozen=True)
class RawTable:
    """A table, or a run of its rows, whose text is not parsed yet."""

    #: The columns, under unique names.
    columns: dict[str, Cells]
    #: Where the user finds each row: its number, counted in `unit`.
    places: NDArray[np.int64]
    #: Whether each row has no cell at all. A row of markers, such as NA, is a patient.
    empty: NDArray[np.bool_]
    unit: str = "row"
    #: The decimal mark of numbers in text: "." or ",", or None if the first rows leave it open.
    decimal_mark: str | None = "."
    #: The rows of the whole file, if it states them.
    n_rows_in_file: int = 0

    @classmethod
    def of(cls, names: list[str], columns: list[Cells], places: Any, **fields: Any) -> Self:
        """A table in whose columns only empty cells are null."""
        empty = np.ones(len(places), bool)
        for cells in columns:
            if not (empty := empty & is_null(cells)).any():
                break
        return cls(dict(zip(names, columns, strict=True)), places, empty, **fields)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.columns)

    def select_rows(self, wanted: NDArray[np.bool_]) -> "RawTable":
        """The rows that are `wanted`."""
        columns = {
            name: cells[wanted] if isinstance(cells, np.ndarray | Texts) else cells.filter(wanted)
            for name, cells in self.columns.items()
        }
        return replace(self, columns=columns, places=self.places[wanted], empty=self.empty[wanted])

    def without_empty_rows(self) -> "RawTable":
        """The rows that have at least one cell."""
        return self.select_rows(~self.empty) if self.empty.any() else self

    def place(self, row: int) -> str:
        """For instance "line 515"."""
        return f"{self.unit} {self.places[row]}"


def is_null(cells: Cells) -> NDArray[np.bool_]:
    """Whether each cell of a column, parsed or not, has no value."""
    if isinstance(cells, Texts):
        return cells.codes < 0
    if isinstance(cells, np.ndarray):
        return np.isnan(cells)
    return np.asarray(cells.is_null()) if cells.null_count else np.zeros(len(cells), bool)


def as_arrow(cells: Cells) -> pa.Array | pa.ChunkedArray:
    """A column as Arrow's, where an empty cell is null."""
    if isinstance(cells, Texts):
        return cells.to_arrow()
    return pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells


def join(chunks: Sequence[RawTable]) -> RawTable:
    """The runs of rows as one table."""
    if len(chunks) == 1:
        return chunks[0]
    first, places = chunks[0], np.concatenate([chunk.places for chunk in chunks])

    def joined(name: str) -> Cells:
        parts: list[Any] = [chunk.columns[name] for chunk in chunks]
        if all(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate(parts)
        if not any(isinstance(part, np.ndarray | Texts) for part in parts):
            return pa.chunked_array(parts)
        # Some runs of a text file may have been converted as they were split, and others not.
        return concatenate([_spelled(part, first.decimal_mark) for part in parts])

    columns = dict(zip(first.names, map_columns(joined, first.names, len(places)), strict=True))
    empty = np.concatenate([chunk.empty for chunk in chunks])
    return replace(first, columns=columns, places=places, empty=empty)


def _spelled(cells: Cells, decimal_mark: str | None) -> Texts:
    if isinstance(cells, np.ndarray):
        texts = encode(as_arrow(cells))
        return Texts(texts.codes, pc.replace_substring(texts.levels, ".", decimal_mark or "."))
    return cells if isinstance(cells, Texts) else encode(cells)


def unique_names(header: Sequence[str]) -> list[str]:
    """Tidy names. A blank one becomes its position from 1, and repeats become `a.1`, `a.2`."""
    check_limit(len(header), MAX_COLUMNS, "columns")
    names = [tidy(name) or str(position) for position, name in enumerate(header, 1)]
    taken = set(names)
    if len(taken) == len(names):
        return names
    repeats: Counter[str] = Counter()
    for position, name in enumerate(names):
        if name in repeats:
            while (renamed := f"{name}.{repeats[name]}") in taken:
                repeats[name] += 1
            names[position] = renamed
            taken.add(renamed)
        repeats[name] += 1
    return names
