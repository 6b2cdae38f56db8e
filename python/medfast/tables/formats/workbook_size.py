"""Measuring a workbook before it is opened.

Calamine holds each sheet as a full rectangle with a copy of each text, and aborts the process when
memory runs out. One far cell, or one repeat count, can make a small file do that.
"""

import struct
import zipfile
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import olefile
import pyarrow as pa

from medfast import _core
from medfast.errors import InputError
from medfast.tables import limits
from medfast.tables.limits import check_limit

#: A sheet's last row and column that hold a value, and the number of cells that do.
Size: TypeAlias = tuple[float, float, float]

#: What calamine takes for a cell of the rectangle. It first lists the values, in a growing vector.
_CELL_BYTES = 32
_START_OF_SHEET, _RUN_OF_NUMBERS = 0x809, 0xBD
#: The records of an xls file that give one cell a value. Each starts with its row and column.
_CELLS = {0x6, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_TWO_NUMBERS = struct.Struct("<HH").unpack_from


def check_workbook(file: pa.NativeFile) -> bool:
    """Refuse a workbook whose bytes, cells or text pass the limits. Can it have merged cells?"""
    if file.read(2) == b"PK":
        sheets, n_bytes, may_be_merged = _core.sheets_measure(_members(zipfile.ZipFile(file)))
        _check_bytes(n_bytes)
    else:
        _check_bytes(n_bytes := file.size())
        file.seek(0)
        sheets = [*_old_sheets(_old_stream(file))]
        may_be_merged = True
    n_cells = sum(n_rows * n_columns for n_rows, n_columns, _ in sheets)
    n_values = sum(n_filled for *_, n_filled in sheets)
    if n_cells > max(limits.MAX_SPARSE_CELLS, 100 * n_values):
        n_rows, n_columns, n_filled = max(sheets, key=lambda size: size[0] * size[1])
        raise InputError(
            f"too large: a sheet with {n_filled:,.0f} values reaches to row {n_rows:,.0f} and "
            f"column {n_columns:,.0f}. Delete the cells that lie far from the table."
        )
    check_limit(int(n_cells), limits.MAX_WORKBOOK_CELLS, "cells in the sheets' ranges")
    # Asking for the memory here turns an abort into a MemoryError. None of it is touched.
    np.empty(int(_CELL_BYTES * (n_cells + 3 * min(n_values, n_cells)) + n_bytes), np.uint8)
    return may_be_merged


def _check_bytes(n_bytes: float) -> None:
    check_limit(int(n_bytes), limits.MAX_WORKBOOK_BYTES, "bytes when the workbook is unpacked")


def _members(archive: zipfile.ZipFile) -> Iterator[bytes]:
    """The XML of an xlsx or ods file, with the shared strings first."""
    members = archive.infolist()
    _check_bytes(sum(member.file_size for member in members))
    if "xl/workbook.bin" in archive.namelist():
        raise InputError("binary workbooks are not read. Save the table as xlsx.")
    for member in sorted(members, key=lambda m: "sharedstrings" not in m.filename.lower()):
        member.file_size += 1  # so that more than was stated fails the checksum
        with archive.open(member) as part:
            content = part.read(member.file_size)
        if len(content) == member.file_size:
            raise zipfile.BadZipFile("a part is longer than it says")
        if content[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            yield content


def _old_stream(file: pa.NativeFile) -> bytes:
    """The workbook in an xls file, which is a small file system."""
    folder = olefile.OleFileIO(file)
    return folder.openstream("Workbook" if folder.exists("Workbook") else "Book").read()


def _old_sheets(stream: bytes) -> Iterator[Size]:
    """The sheets among the records of an xls workbook ([MS-XLS])."""
    at = last_row = last_column = n_filled = 0
    while at + 8 <= len(stream):
        kind, length = _TWO_NUMBERS(stream, at)
        if kind in _CELLS or kind == _RUN_OF_NUMBERS:
            row, column = _TWO_NUMBERS(stream, at + 4)
            count = length // 6 - 1 if kind == _RUN_OF_NUMBERS else 1
            n_filled += count
            last_row = row if row > last_row else last_row
            last_column = column + count if column + count > last_column else last_column
        elif kind == _START_OF_SHEET:
            yield last_row + 1, last_column, n_filled
            last_row = last_column = n_filled = 0
        at += 4 + length
    yield last_row + 1, last_column, n_filled
