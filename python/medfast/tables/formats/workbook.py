"""Excel and OpenDocument workbooks, and the choice of a sheet."""

import functools
import itertools
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np
import python_calamine as calamine

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats.footer import FOOT_ROWS, count_footer
from medfast.tables.formats.frames import from_objects
from medfast.tables.formats.layout import HEAD_ROWS, Layout, find_layout
from medfast.tables.formats.raw import RawTable
from medfast.tables.formats.rows import Row
from medfast.tables.formats.unpacking import check_workbook
from medfast.tables.names import match_names
from medfast.tables.numbers import decimal_mark
from medfast.tables.wording import listed, quoted

_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, OSError, ValueError, LookupError, OverflowError, RuntimeError),
)


def read_workbook(
    file: BinaryIO, sheet: str | None, wanted: Collection[str], findings: list[Finding]
) -> RawTable:
    """The sheet that is named, or else the only one with a table that has the `wanted` columns."""
    with _as_input_error():
        may_be_merged = check_workbook(file)
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if sheet is not None and not (found := match_names([sheet], names)):
            raise InputError(f"there is no sheet {quoted(sheet)}. The sheets are {listed(names)}.")
        # Looking for merged cells reads a sheet a second time.
        load = functools.partial(book.get_sheet_by_name, load_merged_cells=may_be_merged)
        if sheet is not None or len(names) == 1:
            chosen = load(names[0] if sheet is None else found[sheet])
        else:
            chosen = _choose_sheet(map(load, names), names, wanted)
            message = f"The table is on the sheet {quoted(chosen.name)}."
            findings.append(Finding("sheet", [], message))
        return _read_sheet(chosen, may_be_merged, findings)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # A Rust panic arrives as a class that cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"this is no workbook that can be read: {error}") from error


def _choose_sheet(sheets: Iterable[Any], names: list[str], wanted: Collection[str]) -> Any:
    best: list[str] = []
    chosen, most = None, -1
    for sheet in sheets:
        with suppress(InputError):
            if len(columns := _layout(sheet, []).names) > 1:
                if (n_found := len(match_names(wanted, columns))) > most:
                    best, chosen, most = [], sheet, n_found
                best += [sheet.name] * (n_found == most)
    if len(best) == 1:
        return chosen
    if not best:
        raise InputError(f"no sheet holds a table. The sheets are {listed(names)}.")
    if wanted and not most:
        raise InputError(f"none of the sheets {listed(best)} has {listed(list(wanted), 3)}")
    have = f"have {listed(list(wanted), 3)}" if wanted else "hold tables"
    raise InputError(f"the sheets {listed([*map(quoted, best)])} {have}. Choose with --sheet.")


def _layout(sheet: Any, findings: list[Finding]) -> Layout:
    head = sheet.to_python(nrows=HEAD_ROWS) if sheet.start else []
    first = sheet.start[0] + 1 if head else 1
    return find_layout(map(_row, itertools.count(first), head), "row", findings)


def _row(place: int, cells: list[Any]) -> Row:
    texts = [f"{c:.15g}" if type(c) is float else "" if c is None else str(c) for c in cells]
    return Row(place, texts)


def _read_sheet(sheet: Any, may_be_merged: bool, findings: list[Finding]) -> RawTable:
    layout = _layout(sheet, findings)
    top, left = sheet.start
    rows = sheet.to_python(empty_as_none=True)
    start = next(layout.rows()).place - 1 - top
    # A cell that is merged down a column, as a patient's number often is, holds for each row.
    for (first, column), (last, last_column) in sheet.merged_cell_ranges if may_be_merged else []:
        if column == last_column and 0 <= column - left < sheet.width and first - top >= start:
            for row in rows[first - top : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    last_rows = (_row(top + at + 1, rows[at]) for at in range(len(rows))[::-1][:FOOT_ROWS])
    end = len(rows) - count_footer(last_rows, layout, "row", findings)
    columns = [from_objects(cells) for cells in zip(*rows[start:end], strict=True)]
    places = np.arange(top + start + 1, top + end + 1)
    typed = (cell for row in rows[start : start + HEAD_ROWS] for cell in row if type(cell) is str)
    return RawTable.of(layout.names, columns, places, decimal_mark=decimal_mark(typed))
