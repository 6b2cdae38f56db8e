"""Weka's ARFF: declared attributes above rows of values, which may be sparse."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.tables.formats.delimited import Body, check_cells
from medfast.tables.formats.dialect import read_lines
from medfast.tables.formats.raw import RawTable, Request, unique_names
from medfast.tables.formats.rows import Row
from medfast.tables.formats.streams import pieces, section

START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)

_SIGNS = b"'\"%{ \t"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}})?", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_VALUE = re.compile(rf"((?:{_QUOTED}|[^,\t])*+)(?:\s*,\s*|\s+|$)")
_WORD = re.compile(rf"{_QUOTED}|\S+")


def read_arff(file: pa.NativeFile, request: Request) -> Iterator[RawTable]:
    """The rows of an ARFF file in UTF-8."""
    attributes = []
    for line, text in _statements(file):  # noqa: B007
        if found := _ATTRIBUTE.match(text):
            attributes.append(found)
        elif text.lower().startswith("@data") and attributes:
            break
    else:
        raise InputError("the ARFF file has no @attribute lines followed by @data")
    names = unique_names([_unquoted(found[1]) for found in attributes])
    # A sparse row leaves out zeros, and a nominal attribute's first value.
    zeros = [_unquoted(_split(found[2])[0]) if found[2] else "0" for found in attributes]
    nominal = {n: Notation(is_coded=True) for n, a in zip(names, attributes, strict=True) if a[2]}

    start = len("".join(itertools.islice(read_lines(section(file)), line)).encode())
    check_cells(section(file, start), len(names), request)

    def walk() -> Iterator[Row]:
        return (_row(at, text, zeros) for at, text in _statements(file) if at > line)

    # Rows with no quotes, comments, braces or spaces are plain CSV.
    is_plain = not any(sign in piece for piece in pieces(section(file, start)) for sign in _SIGNS)
    stream = section(file, start) if is_plain and len(names) > 1 else None
    for run in Body(names, request, walk, stream).runs():
        yield replace(run, declared=nominal, shown_mark=".")


def _statements(file: pa.NativeFile) -> Iterator[tuple[int, str]]:
    """Each line that holds more than a comment, with its number."""
    for number, line in enumerate(read_lines(section(file)), 1):
        before = _BEFORE_COMMENT.match(line) if "%" in line else None
        if text := (before[0] if before else line).strip():
            yield number, text


def _row(line: int, text: str, zeros: list[str]) -> Row:
    if not text.startswith("{"):
        values = _split(text)
        return Row(line, [*map(_unquoted, _WORD.findall(text) if len(values) == 1 else values)])
    cells = zeros.copy()
    for pair in _split(text.strip("{} ")):
        index, _, value = pair.partition(" ")
        if not index.isdecimal() or len(index) > 9 or int(index) >= len(cells):
            raise InputError(f"line {line} names no attribute by its number")
        cells[int(index)] = _unquoted(value)
    return Row(line, cells)


def _split(text: str) -> list[str]:
    return _VALUE.findall(text)[:-1]


def _unquoted(value: str) -> str:
    value = value.strip()
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value
