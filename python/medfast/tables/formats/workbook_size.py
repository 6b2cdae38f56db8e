"""Measuring a workbook before it is opened.

Calamine holds each sheet as a full rectangle with a copy of each text, and aborts the process when
memory runs out. One far cell, one repeat count or one long shared text can make a small file do
that. Only those are picked out here, with searches that skip the rest of the XML: parsing it would
take several times as long as calamine does. Where they cannot tell, they count too much.
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np
import olefile
import pyarrow as pa
import pyarrow.compute as pc

from medfast.errors import InputError
from medfast.tables import limits
from medfast.tables.formats.streams import section

#: What calamine takes for a cell of the rectangle. It first lists the values, in a growing vector.
_CELL_BYTES = 32

# Each pattern starts with a fixed letter and looks back from there, which `re` finds fastest.
_PLACE = rb"""r\s*=\s*["']([A-Za-z]{0,9}\d{1,18})"""
_CELL = rb"c(?<=[<:]c)(?=[\s/>])"
_EMPTY = rb'(?: \w++="\w*+")*+ ?(?:/>|></(?:\w+:)?c>)'
_PLACE_OF_VALUE = re.compile(rb"%s(?!%s)(?:[^<>]*?\s%s)?" % (_CELL, _EMPTY, _PLACE))
_ROW = re.compile(rb"row(?<=[<:]row)[\s/>]")
_SHARED_TEXT = re.compile(rb"<(?:[\w.-]++:)?si[\s/>]")
_SHARED_INDEX = re.compile(rb"""s(?<=["']s)["'][^<>]*+>\s*+<[^<>]*+>\s*+(\d{1,18})""")

_REPEATS = re.compile(r"""-repeated\s*=\s*["']\+?0*(\d{1,18})""")
_SPACES = re.compile(r"""text:c\s*=\s*["']\+?0*(\d{1,18})""")
_TEXT = re.compile(r""">[^<]+|string-value\s*=\s*(?:"[^"]*|'[^']*)""")

_START_OF_SHEET, _RUN_OF_NUMBERS = 0x809, 0xBD
#: The records of an xls file that give one cell a value. Each starts with its row and column.
_CELLS = {0x6, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}


class Size(NamedTuple):
    """A sheet's last row and column that hold a value, and the cells that do."""

    n_rows: int
    n_columns: int
    n_values: int
    #: Of the texts that the file holds once, and calamine once for each use.
    n_copied_bytes: int = 0
    may_have_merged_cells: bool = False


def check_workbook(file: pa.NativeFile) -> bool:
    """Refuse a workbook whose bytes, cells or text pass the limits. May it have merged cells?"""
    if file.read_at(2, 0) == b"PK":
        archive = zipfile.ZipFile(file)
        n_bytes = sum(member.file_size for member in archive.infolist())
        measured = _xml_sheets(archive)
    else:
        n_bytes, measured = file.size(), _xls_sheets(file)
    _check_bytes(n_bytes)
    sheets = list(measured)
    _check_bytes(n_bytes := n_bytes + sum(sheet.n_copied_bytes for sheet in sheets))
    n_cells = sum(sheet.n_rows * sheet.n_columns for sheet in sheets)
    n_values = sum(sheet.n_values for sheet in sheets)
    if n_cells > max(limits.MAX_SPARSE_CELLS, 100 * n_values):
        sheet = max(sheets, key=lambda sheet: sheet.n_rows * sheet.n_columns)
        raise InputError(
            f"too large: a sheet with {sheet.n_values:,} values reaches to row {sheet.n_rows:,} "
            f"and column {sheet.n_columns:,}. Delete the cells that lie far from the table."
        )
    limits.check_limit(n_cells, limits.MAX_WORKBOOK_CELLS, "cells in the sheets' ranges")
    # Asking for the memory here turns an abort into a MemoryError. None of it is touched.
    np.empty(_CELL_BYTES * (n_cells + 3 * min(n_values, n_cells)) + n_bytes, np.uint8)
    return any(sheet.may_have_merged_cells for sheet in sheets)


def _check_bytes(n_bytes: int) -> None:
    limits.check_limit(n_bytes, limits.MAX_WORKBOOK_BYTES, "bytes when the workbook is unpacked")


def _xml_sheets(archive: zipfile.ZipFile) -> Iterator[Size]:
    """The sheets of an xlsx or ods file, after the shared texts that their cells point to."""
    if "xl/workbook.bin" in archive.namelist():
        raise InputError("binary workbooks are not read. Save the table as xlsx.")
    shared_lengths: list[int] = []
    for member in sorted(archive.infolist(), key=lambda m: "sharedstr" not in m.filename.lower()):
        member.file_size += 1  # so that more than was stated fails the checksum
        if len(xml := archive.open(member).read(member.file_size)) == member.file_size:
            raise zipfile.BadZipFile("a part is longer than it says")
        if "sharedstr" in member.filename.lower():
            shared_lengths += map(len, _SHARED_TEXT.split(xml)[1:])
        if member.filename.lower() == "content.xml":
            yield from map(_ods_sheet, re.split(r"<table:table[\s>]", xml.decode("latin-1"))[1:])
        elif b"sheetData" in xml:
            yield _xlsx_sheet(xml, shared_lengths)


def _xlsx_sheet(xml: bytes, shared_lengths: list[int]) -> Size:
    places = _PLACE_OF_VALUE.findall(xml)
    n_rows, n_columns = _farthest(places)
    if b"" in places:  # such a cell follows the one before it, which may be empty
        rows = _ROW.split(xml)
        n_rows, n_columns = _farthest(re.findall(rb"\s" + _PLACE, xml))
        n_rows += len(rows) - 1
        n_columns += max(len(re.findall(_CELL, row)) for row in rows)
    used = map(int, _SHARED_INDEX.findall(xml))
    n_bytes = sum(shared_lengths[index] for index in used if index < len(shared_lengths))
    return Size(n_rows, n_columns, len(places), n_bytes, b"mergeCell" in xml)


def _farthest(places: Iterable[bytes]) -> tuple[int, int]:
    """The highest row and column among places such as B12."""
    texts = pa.array(places, pa.string())
    rows = pc.ascii_ltrim(texts, ascii_letters).unique().to_pylist()
    columns = pc.ascii_rtrim(texts, digits).unique().to_pylist()
    return max(map(int, filter(None, rows)), default=0), max(map(_column, columns), default=0)


def _column(letters: str) -> int:
    return sum(ord(letter) % 32 * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_sheet(xml: str) -> Size:
    """Cells have no places here. A row or a cell may say how often it is repeated."""
    row = column = last_row = last_column = n_values = n_bytes = 0
    row_repeats = 1
    for rest in xml.split("<table:"):
        element = rest.partition("</table:")[0]
        stated = "-repeated" in element and _REPEATS.search(element)
        repeats = int(stated[1]) if stated else 1
        if element.startswith(("table-cell", "covered-table-cell")):
            column += repeats
            if "value" in element or "formula" in element:
                n_copies = repeats * row_repeats
                last_row, last_column = row, column if column > last_column else last_column
                n_values += n_copies
                if n_copies > 1 or "text:c" in element:
                    n_spaces = sum(map(int, _SPACES.findall(element)))
                    n_bytes += n_copies * (n_spaces + sum(map(len, _TEXT.findall(element))))
        elif element.startswith("table-row"):
            row, column, row_repeats = row + repeats, 0, repeats
    return Size(last_row, last_column, n_values, n_bytes)


def _xls_sheets(file: pa.NativeFile) -> Iterator[Size]:
    """The sheets among the records of an xls workbook ([MS-XLS]), which is a small file system."""
    # Arrow would set aside all the memory that a damaged sector's size asks for.
    folder = olefile.OleFileIO(io.BytesIO(section(file).read()))
    stream = folder.openstream("Workbook" if folder.exists("Workbook") else "Book").read()
    read_record = struct.Struct("<4H").unpack_from
    at = last_row = last_column = n_values = 0
    while at + 8 <= len(stream):
        kind, length, row, column = read_record(stream, at)
        if kind in _CELLS or kind == _RUN_OF_NUMBERS:
            count = length // 6 - 1 if kind == _RUN_OF_NUMBERS else 1
            n_values += count
            last_row = row if row > last_row else last_row
            last_column = column + count if column + count > last_column else last_column
        elif kind == _START_OF_SHEET:
            yield Size(last_row + 1, last_column, n_values)
            last_row = last_column = n_values = 0
        at += 4 + length
    yield Size(last_row + 1, last_column, n_values, may_have_merged_cells=True)
