"""Writing predictions in the format that a file's name asks for. No cell becomes a formula."""

import gzip
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from medfast.files import atomic_write

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet")

_SIGN = r"[-=+@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]"
_FORMULA = rf"(?s)^[\s\x00-\x1f]*{_SIGN}."
#: Much of the world's Excel cuts a line at its semicolons, and then sees no quotes around a cell.
_LATER_FORMULA = rf'(;|\S\s*[\t\r\n])([\s"]*{_SIGN})'
_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write_tables(parts: Iterator[pa.Table], output: str | os.PathLike[str] | None) -> None:
    """Write runs of rows to a file, whole or not at all, or as CSV to standard output."""
    name = os.fspath(output or "").lower()
    with ExitStack() as stack:
        file: Any = (
            sys.stdout.buffer if output is None else stack.enter_context(atomic_write(output))
        )
        if name.endswith(".parquet"):
            _write_parquet(parts, file)
            return
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file))
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        for count, part in enumerate(parts):
            file.write(_as_csv(in_digits(part), separator, count == 0, file.isatty()))
        file.flush()


def in_digits(part: pa.Table) -> pa.Table:
    """A workbook holds record numbers as floats, which would be written as 1.23456789012e+11."""
    for at in range(part.column_names.index("prediction")):
        if pa.types.is_floating(part[at].type):
            with suppress(pa.ArrowInvalid):
                part = part.set_column(at, part.column_names[at], part[at].cast(pa.int64()))
    return part


def _write_parquet(parts: Iterator[pa.Table], file: Any) -> None:
    import pyarrow.parquet

    first = next(parts)
    with pyarrow.parquet.ParquetWriter(file, first.schema, store_schema=False) as writer:
        for part in itertools.chain([first], parts):
            writer.write_table(part)


def _as_csv(table: pa.Table, separator: str, has_header: bool, for_terminal: bool) -> pa.Buffer:
    columns = [_as_text(column.combine_chunks(), for_terminal) for column in table.columns]
    names = _as_text(pa.array(table.column_names), for_terminal).to_pylist()
    options = pyarrow.csv.WriteOptions(
        include_header=has_header, batch_size=16384, delimiter=separator
    )
    pyarrow.csv.write_csv(pa.table(columns, names), sink := pa.BufferOutputStream(), options)
    return sink.getvalue()


def _as_text(cells: pa.Array, for_terminal: bool) -> pa.Array:
    """Text that a spreadsheet would run gets an apostrophe first."""
    if pa.types.is_dictionary(cells.type):
        return _as_text(cells.dictionary, for_terminal).take(cells.indices)
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    cells = cells.cast(pa.string())
    if for_terminal:
        cells = pc.replace_substring_regex(cells, r"\pC", "?")
    while pc.match_substring_regex(cells, _LATER_FORMULA).true_count:  # matches may overlap
        cells = pc.replace_substring_regex(cells, _LATER_FORMULA, r"\1'\2")
    if (is_formula := pc.match_substring_regex(cells, _FORMULA)).true_count:
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _NUMBER))
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return cells
