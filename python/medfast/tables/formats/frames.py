"""Tables that come with types: pandas and Polars frames, and Parquet files."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.tables import limits
from medfast.tables.formats.raw import WIDE_TABLE, Cells, RawTable, Request, unique_names
from medfast.tables.formats.streams import check_size, refusing
from medfast.tables.limits import check_limit
from medfast.tables.texts import TEXT
from medfast.tables.wording import number_text, quoted

_BATCH_CELLS = 2**21
_TEXTS = pa.string(), pa.large_string(), pa.binary(), pa.large_binary()


def read_frame(frame: Any) -> RawTable:
    """The cells of a pandas frame, or of any frame that Arrow can stream."""
    if not isinstance(frame, pd.DataFrame):
        table = pa.table(frame)
        return _typed(table.columns, table.column_names, 0)
    check_limit(frame.shape[1], limits.MAX_COLUMNS, "columns")
    # A named index, such as the patient's number, is a column that the study must know about.
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    # A Series for each of thousands of short columns costs more than a copy of them all.
    in_block = (frame.dtypes == "float64").to_numpy() & (frame.shape[1] > WIDE_TABLE)
    block = np.ascontiguousarray(frame.loc[:, in_block].to_numpy().T)
    rest = frame.loc[:, ~in_block] if len(block) else frame
    others = (_from_pandas(values) for _, values in rest.items())
    numbers = (pa.array(values, from_pandas=True) for values in block)
    return _typed([next(numbers if is_in else others) for is_in in in_block], names, 0)


def read_parquet(file: pa.NativeFile, request: Request) -> Iterator[RawTable]:
    """The rows of a Parquet file. One that pandas wrote reads as its frame would."""
    import pyarrow.parquet

    with refusing("the Parquet file is damaged"):
        schema = pyarrow.parquet.read_schema(file)
        check_limit(width := len(schema), limits.MAX_COLUMNS, "columns")
        # A text is stored once for many rows, and stays so until its copies are measured.
        texts = [field.name for field in schema if field.type in _TEXTS]
        parquet = pyarrow.parquet.ParquetFile(file, read_dictionary=texts, pre_buffer=False)
        meta = parquet.metadata
        if request.is_streamed:
            tables = map(pa.table, parquet.iter_batches(max(_BATCH_CELLS // (width or 1), 1024)))
        else:
            check_limit(width * meta.num_rows, limits.MAX_CELLS, "cells")
            check_size(sum(meta.row_group(at).total_byte_size for at in range(meta.num_row_groups)))
            tables = map(parquet.read, [None])
        start = 0
        for table in tables:
            table.validate(full=True)
            check_size(sum(map(_copied_bytes, table.columns)))
            yield _with_index(table.cast(schema), schema.pandas_metadata or {}, start)
            start += len(table)


def from_objects(cells: Sequence[Any]) -> Cells:
    """Python objects, where None is missing, as numbers or dates if all are; else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float} or kinds == {float, int}:
        return pa.array(np.array(cells, np.float64), from_pandas=True)
    if kinds in ({bool}, {str}, {datetime.timedelta}):
        return pa.array(cells)
    if kinds <= {datetime.date, datetime.datetime}:
        return pa.array(pd.to_datetime(list(cells), utc=True, errors="coerce").tz_localize(None))
    return _as_text(cells)


def _as_text(cells: Sequence[Any]) -> pa.Array:
    return pa.array([None if cell is None else _cell_text(cell) for cell in cells], TEXT)


def _cell_text(cell: object) -> str:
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


def _copied_bytes(cells: pa.ChunkedArray) -> int:
    """The size of a dictionary's texts once each row has its own."""
    if not (pa.types.is_dictionary(cells.type) and cells.type.value_type in _TEXTS):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in cells.chunks)
    return sum(pc.sum(part, min_count=0).as_py() for part in lengths)


def _with_index(table: pa.Table, metadata: dict[str, Any], start: int) -> RawTable:
    """pandas stores its index last, or as a range in the metadata, and its categories' types."""
    columns = [*zip(table.column_names, table.columns, strict=True)]
    indexes = metadata.get("index_columns", [])
    columns.sort(key=lambda column: column[0] not in indexes)
    for index in indexes:
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            steps = np.arange(start, start + len(table))
            columns.insert(0, (index["name"], pa.array(index["start"] + index["step"] * steps)))
    columns = [column for column in columns if not column[0].startswith("__index_level_")]
    raw = _typed([cells for _, cells in columns], [name for name, _ in columns], start)
    coded = [c["name"] for c in metadata.get("columns", []) if c["pandas_type"] == "categorical"]
    return replace(raw, declared={**raw.declared, **dict.fromkeys(coded, Notation(is_coded=True))})


def _typed(columns: list[Cells], names: list[str], start: int) -> RawTable:
    names, declared = unique_names(names), {}
    for at, cells in enumerate(columns):
        if pa.types.is_primitive(kind := cells.type):
            continue
        if pa.types.is_dictionary(kind):
            declared[names[at]] = Notation(is_coded=True)
            columns[at] = cells.cast(pa.dictionary(kind.index_type, TEXT)).cast(TEXT)
        elif pa.types.is_decimal(kind):  # by way of text, which keeps the digits of a long id
            columns[at] = cells.cast(TEXT).cast(pa.float64()) if kind.scale else cells.cast(TEXT)
        elif kind == pa.string_view():
            columns[at] = cells.cast(TEXT)
        elif (
            pa.types.is_nested(kind)
            or isinstance(kind, pa.BaseExtensionType)
            or "binary" in str(kind)
        ):
            columns[at] = _as_text(cells.to_pylist())
    return RawTable.of(names, columns, start + 1, declared=declared)
