"""Measuring a workbook before it is opened.

Calamine holds each sheet as a full rectangle with a copy of each text, and aborts the process when
memory runs out. One far cell, or one repeat count, can make a small file do that. Only tags are
picked out here: whether the XML is well formed is left to calamine.
"""

import functools
import re
import struct
import zipfile
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import olefile
import pyarrow as pa

from medfast.errors import InputError
from medfast.tables import limits

#: A sheet's last row and column that hold a value, the cells that do, and the bytes of their text.
Size: TypeAlias = tuple[int, int, int, int]

#: What calamine takes for a cell of the rectangle. It first lists the values, in a growing vector.
_CELL_BYTES = 32
_START_OF_SHEET, _RUN_OF_NUMBERS = 0x809, 0xBD
#: The records of an xls file that give one cell a value. Each starts with its row and column.
_CELLS = {0x6, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
#: A tag's name and attributes, and the text after it. An end tag counts only for such text.
_TAG = re.compile(
    rb"""<(?:(?:[\w.-]++:)?([\w-]++)((?:[^<>"']++|"[^"]*+"|'[^']*+')*+)>|/[^<>]*+>(?=[^<])"""
    rb"|!--.*?(?:-->|$))((?:[^<]++|<!\[CDATA\[.*?(?:]]>|$))*+)",
    re.DOTALL,
)
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""")
_COUNT = re.compile(rb"""(?:-repeated|:c)\s*=\s*["']\+?0*(\d{1,18})""")
_STRING_VALUE = re.compile(rb"""string-value\s*=\s*("[^"]*|'[^']*)""")


def check_workbook(file: pa.NativeFile) -> None:
    """Refuse a workbook whose bytes, cells or text pass the limits."""
    sheets = [*(_old_sheets(file) if file.read_at(2, 0) != b"PK" else _xml_sheets(file))]
    n_cells = sum(n_rows * n_columns for n_rows, n_columns, *_ in sheets)
    n_values, n_bytes = (sum(size[at] for size in sheets) for at in (2, 3))
    _check_bytes(n_bytes)
    if n_cells > max(limits.MAX_SPARSE_CELLS, 100 * n_values):
        n_rows, n_columns, n_filled, _ = max(sheets, key=lambda size: size[0] * size[1])
        raise InputError(
            f"too large: a sheet with {n_filled:,} values reaches to row {n_rows:,} and "
            f"column {n_columns:,}. Delete the cells that lie far from the table."
        )
    limits.check_limit(n_cells, limits.MAX_WORKBOOK_CELLS, "cells in the sheets' ranges")
    # Asking for the memory here turns an abort into a MemoryError. None of it is touched.
    np.empty(_CELL_BYTES * (n_cells + 3 * min(n_values, n_cells)) + n_bytes, np.uint8)


def _check_bytes(n_bytes: int) -> None:
    limits.check_limit(n_bytes, limits.MAX_WORKBOOK_BYTES, "bytes when the workbook is unpacked")


def _xml_sheets(file: pa.NativeFile) -> Iterator[Size]:
    """The sheets of an xlsx or ods file, after the shared strings that their cells point to."""
    archive, shared = zipfile.ZipFile(file), list[int]()
    _check_bytes(sum(member.file_size for member in archive.infolist()))
    if "xl/workbook.bin" in archive.namelist():
        raise InputError("binary workbooks are not read. Save the table as xlsx.")
    for member in sorted(archive.infolist(), key=lambda m: "sharedstr" not in m.filename.lower()):
        member.file_size += 1  # so that more than was stated fails the checksum
        if len(content := archive.open(member).read(member.file_size)) == member.file_size:
            raise zipfile.BadZipFile("a part is longer than it says")
        if content[:64].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            yield from _measure(content + b"<table>", shared)


def _measure(xml: bytes, shared: list[int]) -> Iterator[Size]:
    """Follow the cells of both formats. A `table` tag ends the sheet before it."""
    row = column = last_row = last_column = n_filled = n_bytes = 0
    row_repeats, repeats, is_index, is_shared = 1, 1, False, False
    for name, attributes, text in map(re.Match.groups, _TAG.finditer(xml)):
        has_value = name in (b"v", b"is", b"p")
        if name == b"c":
            place = _PLACE.search(attributes)
            row, column = (int(place[2]), _column(place[1])) if place else (row, column + 1)
            is_index, is_shared = b'"s"' in attributes or b"'s'" in attributes, False
        elif name in (b"row", b"table-row"):
            place, row_repeats, column = _PLACE.search(attributes), _count(attributes), 0
            row = int(place[2]) if place else row + row_repeats
        elif name in (b"table-cell", b"covered-table-cell"):
            column, repeats = column + _count(attributes), _count(attributes) * row_repeats
            has_value = b"value" in attributes or b"formula" in attributes
            n_bytes += repeats * sum(map(len, _STRING_VALUE.findall(attributes)))
        elif name == b"s":  # a run of spaces
            n_bytes += repeats * _count(attributes)
        elif name == b"si":
            shared.append(0)
            is_shared = True
        elif name == b"table":
            yield last_row, last_column, n_filled, n_bytes
            row = last_row = last_column = n_filled = n_bytes = 0
        if has_value:
            last_row, last_column = max(last_row, row), max(last_column, column)
            n_filled += repeats
        if is_shared:
            shared[-1] += len(text)
        elif is_index and text.strip().isdigit() and int(text) < len(shared):
            n_bytes += shared[int(text)]
        else:
            n_bytes += repeats * len(text)


def _count(attributes: bytes) -> int:
    return max(map(int, _COUNT.findall(attributes)), default=1)


@functools.lru_cache(maxsize=2**14)
def _column(letters: bytes) -> int:
    return sum(letter % 32 * 26**power for power, letter in enumerate(reversed(letters)))


def _old_sheets(file: pa.NativeFile) -> Iterator[Size]:
    """The sheets among the records of an xls workbook ([MS-XLS]), which is a small file system."""
    _check_bytes(file.size())
    folder = olefile.OleFileIO(file)
    stream = folder.openstream("Workbook" if folder.exists("Workbook") else "Book").read()
    at = last_row = last_column = n_filled = 0
    while at + 8 <= len(stream):
        kind, length, row, column = struct.unpack_from("<4H", stream, at)
        if kind in _CELLS or kind == _RUN_OF_NUMBERS:
            count = length // 6 - 1 if kind == _RUN_OF_NUMBERS else 1
            n_filled += count
            last_row, last_column = max(last_row, row), max(last_column, column + count)
        elif kind == _START_OF_SHEET:
            yield last_row + 1, last_column, n_filled, 0
            last_row = last_column = n_filled = 0
        at += 4 + length
    yield last_row + 1, last_column, n_filled, len(stream)
