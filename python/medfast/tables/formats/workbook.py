"""Excel and OpenDocument workbooks, and the choice of a sheet."""

import functools
import itertools
from typing import Any

import pyarrow as pa
import python_calamine as calamine

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats.choice import choose_table
from medfast.tables.formats.footer import FOOT_ROWS, count_footer
from medfast.tables.formats.frames import from_objects
from medfast.tables.formats.layout import HEAD_ROWS, Layout, find_layout
from medfast.tables.formats.raw import RawTable, Request
from medfast.tables.formats.rows import Row
from medfast.tables.formats.streams import refusing
from medfast.tables.formats.workbook_size import check_workbook
from medfast.tables.names import match_names
from medfast.tables.numbers import decimal_mark
from medfast.tables.wording import listed, quoted


def read_workbook(file: pa.NativeFile, request: Request, findings: list[Finding]) -> RawTable:
    """The sheet that is named, or else the only one with a table that has the wanted columns."""
    with refusing("this is no workbook that can be read"):
        may_merge = check_workbook(file)
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        # Looking for merged cells reads a sheet a second time.
        load = functools.partial(book.get_sheet_by_name, load_merged_cells=may_merge)

        def columns_of(name: str) -> list[str]:  # by its own header, and not by a model's
            return _layout(load(name), Request(), []).names

        if request.sheet is not None:
            if not (name := match_names([request.sheet], names).get(request.sheet)):
                sheet = quoted(request.sheet)
                raise InputError(f"there is no sheet {sheet}. The sheets are {listed(names)}.")
        elif len(names) == 1:
            name = names[0]
        else:
            name = choose_table(names, columns_of, request.wanted, "sheet")
            findings.append(Finding("sheet", [], f"The table is on the sheet {quoted(name)}."))
        return _read_sheet(load(name), may_merge, request, findings)


def _layout(sheet: Any, request: Request, findings: list[Finding]) -> Layout:
    head = sheet.to_python(nrows=HEAD_ROWS) if sheet.start else []
    first = sheet.start[0] + 1 if head else 1
    rows = map(Row, itertools.count(first), map(_texts, head))
    return find_layout(rows, "row", findings, request)


def _texts(cells: list[Any]) -> list[str]:
    return [f"{c:.15g}" if type(c) is float else "" if c is None else str(c) for c in cells]


def _read_sheet(sheet: Any, may_merge: bool, request: Request, findings: list[Finding]) -> RawTable:
    layout = _layout(sheet, request, findings)
    top, left = sheet.start
    rows = sheet.to_python(empty_as_none=True)
    start = layout.start - 1 - top
    # A cell that is merged down a column, as a patient's number often is, holds for each row.
    for (first, column), (last, last_column) in sheet.merged_cell_ranges if may_merge else []:
        if column == last_column and 0 <= column - left < sheet.width and first - top >= start:
            for row in rows[first - top : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    last_rows = [*map(_texts, rows[layout.rows[0].place - top :][::-1][:FOOT_ROWS])]
    below = top + len(rows) + 1
    n_footer = count_footer(last_rows, layout, lambda n: f"row {below - n}", request, findings)
    end = len(rows) - n_footer
    columns = [from_objects(cells) for cells in zip(*rows[start:end], strict=True)]
    typed = {cell for row in rows[start : start + HEAD_ROWS] for cell in row if type(cell) is str}
    mark = decimal_mark(cell for cell in layout.number_cells(request) if cell in typed)
    return RawTable.of(layout.names, columns, layout.start, shown_mark=mark, usual_mark=None)
