"""How a text file separates its cells, and its rows with the lines that they stand on."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from medfast.errors import InputError
from medfast.tables.formats.encoding import ADVICE
from medfast.tables.formats.layout import Layout
from medfast.tables.formats.raw import RawTable
from medfast.tables.formats.rows import VALUE, Row
from medfast.tables.limits import MAX_LINE_BYTES, check_limit

NOT_UTF8 = f"the file is not UTF-8 throughout. {ADVICE}"

#: The comma comes last, since it also stands in numbers and sentences.
_SEPARATORS = "\t;|,"


def read_lines(stream: pa.NativeFile) -> Iterator[str]:
    """The lines of UTF-8 text, with their ends."""
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        while line := text.readline(MAX_LINE_BYTES + 1):
            check_limit(len(line), MAX_LINE_BYTES, "bytes in one line")
            yield line
    except UnicodeError as error:
        raise InputError(NOT_UTF8) from error


def split_rows(lines: Iterable[str], separator: str, first_line: int) -> Iterator[Row]:
    """The rows of `lines`. A separator of " " stands for any run of spaces."""
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line} has an unclosed quote or a huge cell") from error


def find_separator(lines: list[str]) -> str:
    """The sign that cuts the first lines into rows of one width, and leaves the cleanest cells."""
    unquoted = re.sub(r'"[^"]*"', "q", "".join(line for line in lines if line[0] != "#"))
    rows = [row for row in unquoted.splitlines() if row.strip()][:50]
    n_alike = {sign: _count_alike(row.count(sign) for row in rows) for sign in _SEPARATORS}
    most = max(n_alike.values())
    is_spaced = _count_alike(len(row.split()) - 1 for row in rows) > max(most, len(rows) / 2)
    if all(map(VALUE.fullmatch, rows[1:])) and not re.search(r"[,\d]", "".join(rows[:1])):
        return " " if is_spaced else ";"  # a comma below one name is a decimal mark
    if is_spaced and (2 * most < len(rows) or not _count_left(rows, " ", [*_SEPARATORS])):
        return " "
    if 4 * most <= len(rows):
        return ","
    likely = [sign for sign in _SEPARATORS if n_alike[sign] >= 0.6 * most]
    if len(likely) == 1:
        return likely[0]
    return min(likely, key=lambda sign: _count_left(rows, sign, likely))


def check_quotes(run: RawTable, separator: str, layout: Layout) -> None:
    """Refuse a cell that has swallowed the rows below it, as after a quote that is never closed."""
    for cells in run.columns.values():
        texts = (chunk.buffers()[2] or b"" for chunk in cells.chunks)
        if not any(b"\n" in bytes(text) for text in texts):
            continue
        is_wide = pc.greater_equal(pc.count_substring(cells, separator), len(run.columns) - 1)
        for row in pc.indices_nonzero(pc.and_(is_wide, pc.match_substring(cells, "\n"))):
            lines = filter(str.strip, cells[row.as_py()].as_py().splitlines()[1:21])
            if _are_rows([line.split(separator) for line in lines], layout):
                raise InputError(f"{run.place(row.as_py())} has a quote that is never closed")


def _are_rows(lines: list[list[str]], layout: Layout) -> bool:
    """Whether the later lines of a cell have the table's width, and numbers where it has them."""
    full = [cells for cells in lines if len(cells) >= len(layout.names)]
    if len(full) < len(lines) - 1:
        return False
    in_numbers = [cells[at].strip() for cells in full for at in layout.number_columns]
    if not in_numbers:
        return len(full) > 1
    return sum(not cell or bool(VALUE.fullmatch(cell)) for cell in in_numbers) > len(in_numbers) / 2


def _count_alike(counts: Iterable[int]) -> int:
    """How many rows share the commonest number of separators, if they have any."""
    return max(Counter(filter(None, counts)).values(), default=0)


def _count_left(rows: list[str], separator: str, signs: list[str]) -> int:
    """The other signs that stay in the cells, unless as the marks of a number."""
    cells = (cell.strip() for row in rows for cell in row[:2000].split(separator))
    return sum(sum(map(cell.count, signs)) for cell in cells if not VALUE.fullmatch(cell))
