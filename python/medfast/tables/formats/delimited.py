"""CSV and its kin, a block at a time.

The core splits a block in which every row is full and no quote is in doubt. Any other goes through
Python's csv module, which is slower but knows each row's line, and so can forgive it or name it.
"""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast import _core
from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables import numbers
from medfast.tables.formats import arff
from medfast.tables.formats.blocks import count_lines, text_blocks
from medfast.tables.formats.footer import FOOT_ROWS, count_footer
from medfast.tables.formats.layout import HEAD_ROWS, Layout, find_layout
from medfast.tables.formats.raw import RawTable, unique_names
from medfast.tables.formats.rows import Row
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.limits import MAX_COLUMNS, MAX_LINE_BYTES, check_limit
from medfast.tables.names import match_names
from medfast.tables.texts import TEXT, Texts
from medfast.tables.wording import counted

_SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t| :])"?[\r\n]')
_SEPARATORS = [",", ";", "\t", "|"]
_HEAD_BYTES = 2**17
_MARKERS = ["NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "?", "."]


@dataclass(frozen=True)
class Dialect:
    """How a file writes its fields. A separator of " " stands for any run of spaces."""

    separator: str
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None

    def rows(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        """The rows of `lines`, each with the line on which it starts."""
        if self.comment:
            lines = ("" if line.lstrip().startswith(self.comment) else line for line in lines)
        if self.separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        line = first_line
        try:
            for cells in reader:
                yield Row(line, cells)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"line {line} has an unclosed quote or a huge cell") from error


def read_text(
    file: BinaryIO, wanted: Collection[str], verbatim: Collection[str], findings: list[Finding]
) -> Iterator[RawTable]:
    """The rows of a delimited or ARFF file, in runs of a few megabytes."""
    blocks = text_blocks(file, findings)
    block, is_last = next(blocks)
    if header := arff.read_header(block):
        dialect = Dialect(",", header.quote, "\\", "%")
        layout = Layout(unique_names(header.names), header.first_line, iter([]))
        mark: str | None = "."
    else:
        dialect, layout = _read_head(block, wanted, findings)
        mark = numbers.decimal_mark(cell for row in layout.rows() for cell in row.cells)
        mark = mark or ("." if dialect.separator == "," else None)
    as_text = set(match_names(verbatim, layout.names).values())
    may_convert = [not (name in as_text or is_identifier_name(name)) for name in layout.names]
    line = layout.start
    start = sum(len(text.encode()) for text in itertools.islice(_lines(block), line - 1))
    rest = itertools.chain([(block[start:], is_last)], blocks)
    for block, is_last in rest:
        if is_last and not header:
            block = _without_footer(block, line, dialect, layout, findings)
        if found := _split_quickly(block, line, dialect, layout.names, mark, may_convert):
            chunk, n_lines = found
            # Finding text in a column late costs the core a second pass.
            may_convert = [isinstance(cells, np.ndarray) for cells in chunk.columns.values()]
        else:
            chunk = _split_with_care(block, line, dialect, layout.names, mark)
            n_lines = count_lines(block)
        yield chunk
        line += n_lines


def _lines(block: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")


def _read_head(
    block: bytes, wanted: Collection[str], findings: list[Finding]
) -> tuple[Dialect, Layout]:
    stated = _SEPARATOR_LINE.match(block)
    lines: list[str] = []
    size = 0
    for line in itertools.islice(_lines(block), bool(stated), 10 * HEAD_ROWS):
        if size > _HEAD_BYTES and len(lines) >= 8:
            break
        lines.append(line)
        size += len(line)
    dialect = Dialect(stated[1].decode() if stated else _sniff(lines))
    longest = max(lines, key=len, default="")
    check_limit(longest.count(dialect.separator), 20 * MAX_COLUMNS, "columns")
    head = itertools.islice(dialect.rows(lines, 1 + bool(stated)), HEAD_ROWS)
    return dialect, find_layout(head, "line", findings, wanted)


def _sniff(lines: list[str]) -> str:
    check_limit(max(map(len, lines), default=0), MAX_LINE_BYTES, "bytes in one line")
    # Quoted text says nothing about the separator, and is what makes a sniffer slow.
    sample = "".join([line for line in lines if line[0] != "#"])
    sample = re.sub(r'"[^"]*"', "q", sample) if '"' in sample else sample
    rows = [*itertools.islice(filter(str.strip, sample.splitlines()), 25)]
    sample = "".join(rows)
    present = [sign for sign in _SEPARATORS if sign in sample]
    if len(present) > 1:  # as with semicolons and decimal commas
        present = [sign for sign in present if len({row.count(sign) for row in rows}) == 1]
    if len(present) == 1 and all(present[0] in row for row in rows):
        return present[0]
    sample = "\n".join(row[:500] for row in rows)[:3000]
    if re.fullmatch(r"[^,;\t|\n\d][^,;\t|\n]*(\n-?\d+(,\d+)?)+", sample):
        return ";"  # one column, with decimal commas
    import clevercsv

    found = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS, skip=True)
    is_spaced = all(" " in line.strip() for line in sample.splitlines()[-3:])
    return (found and found.delimiter) or (" " if is_spaced else ",")


def _without_footer(
    block: bytes, first_line: int, dialect: Dialect, layout: Layout, findings: list[Finding]
) -> bytes:
    tail = block[-_HEAD_BYTES:].splitlines(keepends=True)[len(block) > _HEAD_BYTES :]
    last_line = first_line + count_lines(block) - block.endswith((b"\n", b"\r"))
    # A line with an odd quote is the end of a cell that began above it.
    whole = itertools.takewhile(lambda line: line.count(b'"') % 2 == 0, tail[: -FOOT_ROWS - 1 : -1])
    rows = (next(dialect.rows([line.decode()], last_line - at)) for at, line in enumerate(whole))
    n_lines = count_footer(rows, layout, "line", findings)
    return block[: -sum(map(len, tail[-n_lines:]))] if n_lines else block


def _split_quickly(
    block: bytes,
    line: int,
    dialect: Dialect,
    names: list[str],
    mark: str | None,
    may_convert: list[bool],
) -> tuple[RawTable, int] | None:
    """The rows and the number of line ends; None if it takes care."""
    if any(sign and sign.encode() in block for sign in (dialect.escape, dialect.comment)):
        return None
    block = block if b"\n" in block else block.replace(b"\r", b"\n")
    found = _core.fields_split(block, dialect.separator, dialect.quote, mark, _MARKERS, may_convert)
    if found is None:
        return None
    parts, lines, empty, n_lines = found
    columns = {
        name: _texts(*part) if isinstance(part, tuple) else part
        for name, part in zip(names, parts, strict=True)
    }
    return RawTable(columns, lines + line, empty.view(bool), "line", mark), n_lines


def _texts(codes: NDArray[np.int32], offsets: NDArray[np.int64], text: bytes) -> Texts:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return Texts(codes, pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers))


def _split_with_care(
    block: bytes, line: int, dialect: Dialect, names: list[str], mark: str | None
) -> RawTable:
    width = len(names)
    places: list[int] = []
    flat: list[str] = []
    for place, cells in dialect.rows(_lines(block), line):
        if len(cells) != width:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"line {place} has {counted(len(cells), 'field')}, "
                    f"but the table has {counted(width, 'column')}"
                )
        places.append(place)
        flat += cells[:width]
    texts = pa.array(flat, TEXT)
    # A quote that is never closed makes one cell of the rows below it.
    for at in pc.indices_nonzero(pc.match_substring(texts, "\n")).to_pylist():
        below = [text.count(dialect.separator) + 1 for text in flat[at].splitlines()[1:] if text]
        is_open = flat[at].endswith("\n") and at == len(flat) - 1
        if width in below and (is_open or (width > 2 and min(below[:-1], default=width) >= width)):
            raise InputError(f"line {places[at // width]} has a quote that is never closed")
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    columns = [texts.take(np.arange(at, len(flat), width)) for at in range(width)]
    return RawTable.of(names, columns, np.array(places, np.int64), unit="line", decimal_mark=mark)
