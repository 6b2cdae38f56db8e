"""CSV and its kin. Arrow splits the body; titles, the header and the footer are found first.

Arrow takes only full rows and single separators, and counts no lines. So a body that it cannot take
as it is (runs of spaces, a separator too many at the end of some rows) is written again as plain
CSV for it, and a row's line is looked up only when a message needs it.
"""

import array
import csv
import io
import itertools
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.csv

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables import limits, numbers
from medfast.tables.formats import dialect
from medfast.tables.formats.dialect import read_lines, split_rows
from medfast.tables.formats.footer import FOOT_ROWS, count_footer
from medfast.tables.formats.layout import HEAD_ROWS, Layout, find_layout
from medfast.tables.formats.raw import RawTable, Request
from medfast.tables.formats.rows import Row, is_filled
from medfast.tables.formats.streams import count_lines, pieces, section, spool
from medfast.tables.limits import check_limit
from medfast.tables.wording import counted

#: Arrow reads some thirty blocks ahead of a stream.
BLOCK_BYTES = 2**20
_END_BYTES = 2**17
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t| :])"?[\r\n]')


@dataclass
class Body:
    """The rows of a text file, below its header."""

    names: list[str]
    request: Request
    #: Goes through the rows in Python, from the start. Blank lines are not among them.
    walk: Callable[[], Iterator[Row]]
    #: The same rows for Arrow, if it may take them as they are.
    stream: pa.NativeFile | None = None
    separator: str = ","
    block_bytes: int = BLOCK_BYTES
    #: Without any, each line is a row, and Arrow's threads need not wait for one to find the rows.
    has_quotes: bool = True

    def runs(self) -> Iterator[RawTable]:
        """The cells as text: all at once, or in runs if the request is streamed."""
        n_done, locate = 0, self._locator()
        for table in self._tables():
            yield RawTable.of(self.names, table.columns, n_done, locate=locate)
            n_done += len(table)

    def _tables(self) -> Iterator[pa.Table]:
        n_done = 0
        if self.stream is not None:
            try:
                for table in self._split(self.stream, self.separator):
                    yield table
                    n_done += len(table)
                return
            except pa.ArrowInvalid:
                pass  # the walk mends the row or names it
        plain = spool(self._plain_csv(n_done), not self.request.is_streamed)
        try:
            yield from self._split(plain, ",") if plain.size() else ()
        except pa.ArrowInvalid as error:
            raise InputError(f"the rows cannot be split: {error}") from error

    def _split(self, stream: pa.NativeFile, separator: str) -> Iterator[pa.Table]:
        options = (
            pyarrow.csv.ReadOptions(column_names=self.names, block_size=self.block_bytes),
            # In a table of one column, a blank line is an empty cell.
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=len(self.names) > 1,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if self.request.is_streamed:
            yield from map(pa.table, pyarrow.csv.open_csv(stream, *options))
        else:
            yield pyarrow.csv.read_csv(stream, *options)

    def _plain_csv(self, n_done: int) -> Iterator[bytes]:
        """The rows that are left, each full. A row that cannot be made so is an error."""
        width = len(self.names)
        writer = csv.writer(text := io.StringIO())
        for row in itertools.islice(self.walk(), n_done, None):
            if is_filled(row) and (len(row.cells) < width or "".join(row.cells[width:]).strip()):
                if any("\n" in cell for cell in row.cells):
                    raise InputError(f"line {row.place} may have a quote that is never closed")
                raise InputError(
                    f"line {row.place} has {counted(len(row.cells), 'field')}, "
                    f"but the table has {counted(width, 'column')}"
                )
            writer.writerow(row.cells[:width] if is_filled(row) else [""] * width)
            if text.tell() > _END_BYTES:
                yield text.getvalue().encode()
                text.truncate(text.seek(0))
        yield text.getvalue().encode()

    def _locator(self) -> Callable[[int], str]:
        rows, lines, lock = self.walk(), array.array("q"), threading.Lock()

        def locate(number: int) -> str:
            with lock:  # columns are parsed on several threads
                n_more = max(number + 1 - len(lines), 0)
                lines.extend(row.place for row in itertools.islice(rows, n_more))
            return f"line {lines[min(number, len(lines) - 1)]}"

        return locate


def read_delimited(
    file: pa.NativeFile, request: Request, findings: list[Finding]
) -> Iterator[RawTable]:
    """The rows of a delimited file in UTF-8."""
    start = 3 if section(file).read(3) == b"\xef\xbb\xbf" else 0
    lines = _first_lines(section(file, start))
    stated = _SEPARATOR_LINE.match("".join(lines[:1]))
    separator = stated[1] if stated else dialect.find_separator(lines)
    longest = max(lines, key=len, default="")
    check_limit(longest.count(separator), 20 * limits.MAX_COLUMNS, "columns")
    head = split_rows(lines[bool(stated) :], separator, 1 + bool(stated))
    # With commas, a field too many in each row is more likely a decimal comma, unless R quoted it.
    may_name_rows = separator != "," or "".join(lines[-1:]).startswith('"')
    layout = find_layout(head, "line", findings, request, may_name_rows)
    width = len(layout.names)
    start += len("".join(lines[: layout.start - 1]).encode())
    end = _end_of_body(file, start, separator, layout, request, findings)
    check_cells(section(file, start, end), width, request)

    def walk() -> Iterator[Row]:
        rows = split_rows(read_lines(section(file, start, end)), separator, layout.start)
        return (row for row in rows if width == 1 or len(row.cells) > 1 or is_filled(row))

    padding = f'{separator} "', f"{separator} {separator}"
    is_padded = any(spaced in line for line in lines for spaced in padding)
    stream = None if separator == " " or is_padded else section(file, start, end)
    # Each block costs some time for each column, so long lines get larger blocks.
    block_bytes = max(BLOCK_BYTES, min(500 * len(longest), 4 * limits.MAX_LINE_BYTES))
    has_quotes = any(b'"' in piece for piece in pieces(section(file, start, end)))
    body = Body(layout.names, request, walk, stream, separator, block_bytes, has_quotes)
    mark = numbers.decimal_mark(layout.number_cells(request))
    for run in body.runs():
        if has_quotes:
            dialect.check_quotes(run, separator, layout)
        yield replace(run, shown_mark=mark, usual_mark="." if separator == "," else None)


def check_cells(body: pa.NativeFile, width: int, request: Request) -> None:
    """Refuse too many cells before any is split. A short line may stand for a whole row."""
    if not request.is_streamed:
        check_limit(width * count_lines(body), limits.MAX_CELLS, "cells")


def _first_lines(stream: pa.NativeFile) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in read_lines(stream):
        lines.append(line)
        size += len(line)
        if len(lines) == 10 * HEAD_ROWS or (size > _END_BYTES and len(lines) >= 8):
            break
    return lines


def _end_of_body(
    file: pa.NativeFile,
    start: int,
    separator: str,
    layout: Layout,
    request: Request,
    findings: list[Finding],
) -> int:
    """The byte at which the footer starts."""
    begin = max(start, file.size() - _END_BYTES)
    tail = section(file, begin).read().rstrip(b"\x1a\0")  # how DOS and some exports end a file
    end = begin + len(tail)
    lines = tail.splitlines(keepends=True)[begin > start :]
    # A line with an odd quote is the end of a cell that began above it.
    whole = [*itertools.takewhile(lambda line: line.count(b'"') % 2 == 0, lines[::-1][:FOOT_ROWS])]
    try:
        cells = [next(split_rows([line.decode()], separator, 0)).cells for line in whole]
    except UnicodeError as error:
        raise InputError(dialect.NOT_UTF8) from error
    n_below_first = len(lines) - 1 - (layout.rows[0].place - layout.start)

    def locate(n_rows: int) -> str:
        above = section(file, start, end - sum(map(len, whole[:n_rows])))
        return f"line {layout.start + count_lines(above)}"

    cells = cells[:n_below_first] if begin == start else cells
    return end - sum(map(len, whole[: count_footer(cells, layout, locate, request, findings)]))
