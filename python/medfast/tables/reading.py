"""Reading a table from a file of any format, from standard input or from a frame."""

import io
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd

from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.options import Missing, TableOptions
from medfast.tables import limits
from medfast.tables.cells.parser import Values
from medfast.tables.cells.table import TypedTable, parse_table, to_frame
from medfast.tables.formats import frames
from medfast.tables.formats.delimited import read_text
from medfast.tables.formats.raw import RawTable, join
from medfast.tables.limits import check_limit
from medfast.tables.names import find_column, find_columns, missing_codes
from medfast.tables.texts import Texts
from medfast.tables.threads import map_columns

#: A path, "-" for standard input, or a pandas or Polars frame.
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Any

_PARQUET, _ZIP, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNREAD = {
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF": "a PDF",
    b"$FL2": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"<?xml": "XML",
    b"<html": "a web page",
    b"<!DOCTYPE": "a web page",
    b'{"': "JSON",
    b'[{"': "JSON",
}


def read_table(path: Source, *, sheet: str | None = None, missing: Missing = None) -> pd.DataFrame:
    """Read a table as people keep it, with its titles, footers, markers and spellings.

    Parameters
    ----------
    path : path or frame
        CSV, TSV, xlsx, xls, ods, ARFF or Parquet, known by its content; "-" for standard input;
        or a pandas or Polars frame.
    sheet : str, optional
        The sheet, where several in a workbook hold tables.
    missing : str, number, list or dict, optional
        Further values that mean missing: `-9`, `"chol=0"` or `{"chol": 0}`.

    Returns
    -------
    DataFrame
        Columns of int64, float64, `str` or datetime64. `attrs["findings"]` lists in words what
        was skipped, merged or interpreted, if anything was.

    Examples
    --------
    >>> import pandas as pd
    >>> cells = pd.DataFrame({"crp": ["<5", "12,5", "n/a"], "smoker": ["Yes", "yes ", "yes"]})
    >>> read_table(cells)
        crp smoker
    0   5.0    yes
    1  12.5    yes
    2   NaN    yes
    """
    findings: list[Finding] = []
    raw = read_whole(path, findings, sheet=sheet)
    table = parse_table(raw, missing_codes(missing, raw.names), findings)
    n_rows = len(raw.places)
    del raw
    table = dict(zip(table, map_columns(_whole, [*table.values()], n_rows), strict=True))
    frame = to_frame(table, n_rows)
    if findings:
        frame.attrs["findings"] = [finding.message for finding in findings]
    return frame


def read_typed(source: Source, options: TableOptions, findings: list[Finding]) -> TypedTable:
    """The whole table, with each column parsed as what it holds."""
    wanted = [] if options.target is None else [str(options.target)]
    raw = read_whole(source, findings, sheet=options.sheet, wanted=wanted)
    unchecked = find_columns(options.drop, raw.names, "--drop")
    if options.group is not None:
        unchecked.append(find_column(options.group, raw.names, "--group"))
    codes = missing_codes(options.missing, raw.names)
    columns = parse_table(raw, codes, findings, unchecked)
    notations = {name: Notation(missing=codes.get(name, [])) for name in columns}
    return TypedTable(columns, notations, raw.names)


def read_whole(
    source: Source,
    findings: list[Finding],
    *,
    sheet: str | None = None,
    wanted: Collection[str] = (),
) -> RawTable:
    """The rows of `read_chunks` that are not empty, within the limits of a table in memory."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        check_limit(os.path.getsize(source), limits.MAX_FILE_BYTES, "bytes in the file")
    chunks = []
    n_rows = n_bytes = 0
    for chunk in read_chunks(source, findings, sheet=sheet, wanted=wanted):
        chunks.append(chunk)
        n_rows += len(chunk.places)
        n_cells = max(n_rows, chunk.n_rows_in_file) * len(chunk.columns)
        check_limit(n_cells, limits.MAX_CELLS, "cells")
        if len(chunks) > 1:
            n_bytes += sum(cells.nbytes for cells in chunk.columns.values())
            check_limit(n_bytes, 2 * limits.MAX_FILE_BYTES, "bytes of cells")
    if not len((raw := join(chunks).without_empty_rows()).places):
        raise InputError("the table has no rows")
    return raw


def read_chunks(
    source: Source,
    findings: list[Finding],
    *,
    sheet: str | None = None,
    wanted: Collection[str] = (),
    verbatim: Collection[str] = (),
) -> Iterator[RawTable]:
    """The table in runs of one row or more. Blank lines are skipped, but not rows of empty cells.

    The `wanted` columns pick a workbook's sheet. The `verbatim` ones keep a text file's spelling.
    """
    chunks = (c for c in _read(source, findings, sheet, wanted, verbatim) if len(c.places))
    if (first := next(chunks, None)) is None:
        raise InputError("the table has no rows")
    yield first
    del first
    yield from chunks


def _whole(values: Values) -> Values:
    if isinstance(values, Texts) or values.dtype != float or not values[0].is_integer():
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values


def _read(
    source: Source,
    findings: list[Finding],
    sheet: str | None,
    wanted: Collection[str],
    verbatim: Collection[str],
) -> Iterator[RawTable]:
    if not isinstance(source, str | os.PathLike):
        is_frame = isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__")
        if not (is_frame and hasattr(source, "columns")):
            raise InputError(f"a table is a path or a data frame, not {type(source).__name__}")
        yield frames.read_frame(source)
        return
    with _open(source) as file:
        start = file.peek(16)  # type: ignore[attr-defined]
        for magic, what in _UNREAD.items():
            if start.startswith(magic):
                raise InputError(f"{source} is {what}. Save the table as CSV, xlsx or Parquet.")
        if start.startswith((_ZIP, _XLS)):
            from medfast.tables.formats.workbook import read_workbook

            yield read_workbook(_seekable(file), sheet and str(sheet), wanted, findings)
        elif sheet is not None:
            raise InputError(f"--sheet: {source} is not a workbook")
        elif start.startswith(_PARQUET) and not start[4:5].decode("latin-1").isprintable():
            yield from frames.read_parquet(_seekable(file))
        else:
            yield from read_text(file, wanted, verbatim, findings)


def _open(path: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
    if path == "-":
        return nullcontext(sys.stdin.buffer)
    try:
        return open(os.path.expanduser(path), "rb")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def _seekable(file: BinaryIO) -> BinaryIO:
    if file.seekable():
        return file
    content = file.read(limits.MAX_WORKBOOK_BYTES + 1)
    check_limit(len(content), limits.MAX_WORKBOOK_BYTES, "bytes from a pipe")
    return io.BytesIO(content)
