"""Tables that come with types: pandas and Polars frames, and Parquet files."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.errors import InputError
from medfast.tables.formats.raw import Cells, RawTable, unique_names
from medfast.tables.limits import MAX_COLUMNS, check_limit
from medfast.tables.texts import TEXT
from medfast.tables.wording import number_text, quoted

_BATCH_CELLS = 2**21


def read_frame(frame: Any) -> RawTable:
    """The cells of a pandas frame, or of any frame that Arrow can stream."""
    if not isinstance(frame, pd.DataFrame):
        table = pa.table(frame)
        return _typed(table.columns, table.column_names, 0)
    check_limit(frame.shape[1], MAX_COLUMNS, "columns")
    # A named index, such as the patient's number, is a column that the study must know about.
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    if len(kinds := set(frame.dtypes)) == 1 and kinds <= {np.dtype(float), np.dtype(int)}:
        columns = list(np.ascontiguousarray(frame.to_numpy().T))
        columns = columns if kinds == {np.dtype(float)} else [*map(pa.array, columns)]
    else:
        columns = [_from_pandas(values) for _, values in frame.items()]
    return _typed(columns, names, 0)


def read_parquet(file: BinaryIO) -> Iterator[RawTable]:
    """The rows of a Parquet file, in runs."""
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        stored = parquet.schema_arrow.names
        kept = [at for at, name in enumerate(stored) if not name.startswith("__index_level_")]
        names = [stored[at] for at in kept]
        check_limit(len(names), MAX_COLUMNS, "columns")
        start = 0
        for batch in parquet.iter_batches(max(_BATCH_CELLS // (len(names) or 1), 1024)):
            batch.validate(full=True)
            chunk = _typed(batch.select(kept).columns, names, start)
            yield replace(chunk, n_rows_in_file=parquet.metadata.num_rows)
            start += len(batch)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged: {str(error).splitlines()[0]}") from error


def from_objects(cells: Sequence[Any]) -> Cells:
    """Python objects, where None is missing, as numbers or dates if all are; else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float} or kinds == {float, int}:
        return np.array(cells, np.float64)
    if kinds == {str}:
        return pa.array(cells, TEXT)
    if kinds <= {datetime.date, datetime.datetime}:
        return pa.array(pd.to_datetime(list(cells), utc=True, errors="coerce").tz_localize(None))
    return _as_text(cells)


def _as_text(cells: Sequence[Any]) -> pa.Array:
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], TEXT)


def cell_text(cell: object) -> str:
    """A typed cell as text that parses back to it."""
    if isinstance(cell, float | np.floating):
        text = number_text(float(cell))
        # 1.234 could be taken for a number with a thousands mark.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    return str(cell)


def _from_pandas(column: pd.Series) -> Cells:
    try:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = pa.array([str(level) for level in column.cat.categories], pa.string())
            codes = column.cat.codes.to_numpy()
            return pa.DictionaryArray.from_arrays(codes, levels, mask=codes < 0)
        if column.dtype == object or isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
            return from_objects(column.astype(object).where(column.notna(), None).tolist())
        return pa.array(column.values, from_pandas=True)
    except (ValueError, TypeError, NotImplementedError, OverflowError) as error:
        raise InputError(
            f"the column {quoted(str(column.name))} cannot be read: {error}"
        ) from error


def _typed(columns: list[Any], names: list[str], start: int) -> RawTable:
    for at, cells in enumerate(columns):
        if isinstance(cells, np.ndarray):
            continue
        kind = cells.type
        if pa.types.is_dictionary(kind):
            if kind.value_type == pa.string_view():
                columns[at] = cells.cast(pa.dictionary(kind.index_type, TEXT))
        elif (
            pa.types.is_nested(kind)
            or isinstance(kind, pa.BaseExtensionType)
            or "binary" in str(kind)
        ):
            columns[at] = _as_text(cells.to_pylist())
        elif pa.types.is_decimal(kind):
            columns[at] = cells.cast(pa.float64())
        elif kind == pa.string_view():
            columns[at] = cells.cast(TEXT)
    n_rows = len(columns[0]) if columns else 0
    return RawTable.of(unique_names(names), columns, np.arange(start + 1, start + 1 + n_rows))
