"""The header of a Weka ARFF file. Its data is comma-separated text."""

import re
from typing import NamedTuple

from medfast.errors import InputError
from medfast.tables.formats.blocks import count_lines

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_DATA = re.compile(rb"[\r\n][ \t]*@data\b[^\r\n]*", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE
)


class Header(NamedTuple):
    """The attributes' names, the line after `@data`, and the quote that the data uses."""

    names: list[str]
    first_line: int
    quote: str


def read_header(block: bytes) -> Header | None:
    """The header at the start of `block`, or None if this is not ARFF."""
    if not _START.match(block):
        return None
    data = _DATA.search(block)
    lines = block[: data.start() if data else 0].decode().splitlines()
    attributes = filter(None, map(_ATTRIBUTE.match, lines))
    names = [next(filter(None, found.groups()), "").replace("\\'", "'") for found in attributes]
    if not data or not names:
        raise InputError("the ARFF file has no @attribute lines followed by @data")
    rows = re.sub(rb"(?m)^%.*", b"", block[data.end() : data.end() + 2**20])
    if rows.lstrip().startswith(b"{"):
        raise InputError("sparse ARFF is not read. Save the table in full, or as CSV.")
    quote = re.search(rb"""[\r\n,] ?(['"])""", rows)
    return Header(names, count_lines(block[: data.end()]) + 2, quote[1].decode() if quote else "'")
