"""Where the table is among a file's rows: titles, the header, a row of units, and footers."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medfast.errors import InputError
from medfast.tables.cohort import Finding
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.numbers import MISSING_NUMBER
from medfast.tables.raw import unique_names
from medfast.tables.texts import key
from medfast.tables.wording import counted, listed, quoted

#: How many rows at each end of a file are looked at.
HEAD_ROWS, FOOT_ROWS = 100, 30
_PLAIN_ROWS = 20

_VALUE = re.compile(r"[<>≤≥=$€£ ]*[-+−]?[.,]?\d[-+\d.,:/'’ e%]*|-?inf")
#: A column of bare numbers and gaps, with a line for each cell.
_NUMBERS = re.compile(r"\n*+(?:-?[0-9][0-9.,]*+\n++)++")
_NAME = re.compile(r"[^\W\d][^\d:=]*")
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|summe|gesamt|mean|average|avg|median|sd|std|stdev|count|mittelwert"
    r"|moyenne|media|(?P<weak>min|max|minimum|maximum|n)"
)


class Row(NamedTuple):
    """A row of text cells, and its number in the file."""

    place: int
    cells: list[str]


@dataclass
class Layout:
    """The names of the columns, and where their data starts."""

    names: list[str]
    #: The place of the first row below the header and the units, though it be empty.
    start: int
    _rows: Iterator[Row]

    def rows(self) -> Iterator[Row]:
        """The rows at the start of the file that hold data. Each is split when first needed."""
        self._rows, rows = itertools.tee(self._rows)
        return rows


def find_layout(
    more: Iterator[Row], unit: str, findings: list[Finding], wanted: Collection[str] = ()
) -> Layout:
    """Find the header and the first row of data among the first rows of a file.

    A first row that alone holds `wanted` names is the header, whatever else it holds.
    """
    head = [*itertools.islice(more, _PLAIN_ROWS)]
    if _starts_plainly(head):
        below = itertools.chain(head[1:], filter(_is_filled, more))
        return Layout(unique_names(head[0].cells), head[1].place, below)
    head += more
    rows = [*filter(_is_filled, head)]
    if not rows:
        raise InputError("the table is empty")
    sample = _Sample(rows)
    header, start = sample.find_header()
    words = {name for name in wanted if not _VALUE.fullmatch(name)}
    if header is None and [row for row in rows if words.intersection(row.cells)] == [rows[start]]:
        header, start = start, start + 1
    data = rows[start:]
    if not data:
        raise InputError("the table has a header but no rows")
    names = [""] * sample.width
    if header is None:
        findings.append(Finding("no-header", [], "There is no header: the columns are 1, 2, …"))
    else:
        names = _header_names(rows, header, sample.width)
    if skipped := [row.place for at, row in enumerate(rows[:start]) if at != header]:
        message = f"Skipped as titles or units: {unit} {listed(skipped)}."
        findings.append(Finding("skipped-rows", [], message))
    above = 0 if header is None else rows[start - 1].place
    first = next(row for row in head if row.place > above) if above else data[0]
    return Layout(unique_names(names), first.place, iter(data))


def count_footer(
    last_rows: Iterable[Row], layout: Layout, unit: str, findings: list[Finding]
) -> int:
    """How many of a file's last rows, which come last first, are empty, notes or summaries.

    A row in doubt is a patient, unless an empty row or a summary sets it off from the table.
    """
    width = len(layout.names)
    count, seen, in_doubt = 0, [], False
    for row in last_rows:
        seen.append(row)
        filled = [*filter(str.strip, row.cells)]
        if row.place <= next(layout.rows()).place:
            break
        if filled and _may_be_name(row, layout):
            in_doubt = True
        elif not filled or _is_summary(row, layout):
            count, in_doubt = len(seen), False
        elif _is_note(row, width):
            count = count if in_doubt else len(seen)
        elif 2 * len(filled) < width == len(row.cells) and not _may_be_patient(row, layout):
            in_doubt = True
        else:
            break
    if footer := [*filter(_is_filled, reversed(seen[:count]))]:
        start = quoted(next(filter(str.strip, footer[0].cells)))
        message = f"Skipped as a footer: {counted(len(footer), unit)} from {unit} {footer[0].place}"
        findings.append(Finding("skipped-rows", [], f"{message} ({start}).", f"{message}."))
    return count


class _Sample:
    """The first rows, and what the later of them show about each column."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        tabular = [at for at, row in enumerate(rows) if not _is_note(row, 2)] or range(len(rows))
        body = tabular[len(tabular) // 2 :]
        self.width = Counter([len(rows[at].cells) for at in body]).most_common(1)[0][0]
        self.ends = [*range(min(self.width, 30)), *range(max(self.width - 30, 30), self.width)]
        cells = [row.cells for row in rows]
        if set(map(len, cells)) != {len(self.ends)}:
            cells = [[_cell(row, at) for at in self.ends] for row in rows]
        self.kinds = [*map(_kind, zip(*[cells[at] for at in body], strict=True))]
        self.counts = [*map(_KeyCounts, zip(*cells, strict=True))]

    def keys(self, row: Row) -> list[str]:
        """What the cells at both ends of a row are compared by."""
        return [_cell_key(_cell(row, at)) for at in self.ends]

    def find_header(self) -> tuple[int | None, int]:
        """The header's place among the rows, if there is one, and that of the first data."""
        candidates: dict[int, float] = {}
        like_data: list[int] = []
        n_used = sum(kind != "empty" for kind in self.kinds)
        for at, row in enumerate(self.rows):
            if _is_note(row, self.width):
                continue
            n_names = len(set(keys := self.keys(row)) - {""})
            if self._names_columns(row, keys, first=not (candidates or like_data)):
                # Numbers can be names, but a row of words below them has the better claim.
                is_numbers = all(_VALUE.fullmatch(cell) for cell in keys if cell)
                candidates[at] = n_names * (0.7 if is_numbers else 1)
            elif max(candidates.values(), default=0) >= 0.6 * n_used:
                break
            elif n_names and not self._is_sparse(row):
                # One row above the header may look like data, as column numbers do.
                like_data.append(at)
                if len(like_data) == 2:
                    break
        best = max(candidates.values(), default=0)
        header = next((at for at, n in candidates.items() if n >= 0.8 * best), None)
        if header is None or (like_data and best < 0.6 * n_used and header > like_data[0]):
            notes = [_is_note(row, self.width) for row in self.rows]
            return None, notes.index(False) if False in notes else 0
        start = header + 1
        last = min(header + 3, len(self.rows) - 1)
        while start < last and self._is_units(self.rows[start], self.rows[header]):
            start += 1
        return header, start

    def _names_columns(self, row: Row, keys: list[str], first: bool) -> bool:
        names = data = values = 0
        for cell, kind, counts in zip(keys, self.kinds, self.counts, strict=True):
            if _VALUE.fullmatch(cell):
                values += 1
            elif cell and cell not in MISSING_NUMBER:
                data += kind == "category" and counts[cell] > 1 + row.cells.count(cell) // 2
                names += kind == "number" or (kind == "category" and counts[cell] == 1)
        if values >= 3 and _counts_up(keys, need_steps=not names):
            return (bool(names) and not data) or (first and values >= len(keys) - 1)
        if names == data == values == 0:
            n_repeated = sum(n[cell] > 1 for cell, n in zip(keys, self.counts, strict=True) if cell)
            return first and not self._is_sparse(row) and 2 * n_repeated <= len(keys)
        return names > data + values or (names > data and first and self._labels_rows(keys))

    def _labels_rows(self, keys: list[str]) -> bool:
        """Whether a row that has numbers too has different words over numbers or categories."""
        pairs = zip(keys, self.kinds, strict=True)
        words = {c: k for c, k in pairs if c not in MISSING_NUMBER and not _VALUE.fullmatch(c)}
        kinds = [kind for kind in words.values() if kind in ("number", "category")]
        return "number" in kinds and len(kinds) >= 2

    def _is_sparse(self, row: Row) -> bool:
        return self.width > 2 and 2 * sum(map(bool, self.keys(row))) < len(self.kinds)

    def _is_units(self, row: Row, header: Row) -> bool:
        if any(_VALUE.fullmatch(_cell_key(_cell(row, at))) for at in self.ends):
            return False
        cells = list(zip(self.keys(row), self.kinds, self.counts, strict=True))
        if any(kind == "category" and cell.strip("-") and n[cell] > 1 for cell, kind, n in cells):
            return False
        # A code among numbered patients is a patient who lacks all measurements.
        names = [_cell(header, at) for at in self.ends]
        over_numbers = [
            cell
            for (cell, kind, _), name in zip(cells, names, strict=True)
            if kind == "number" and cell and not is_identifier_name(name)
        ]
        return any(cell not in MISSING_NUMBER or not cell.strip("-") for cell in over_numbers)


@dataclass
class _KeyCounts:
    """How often each key occurs in one column. Most columns are never asked."""

    column: Sequence[str]
    counts: dict[str, int] | None = None

    def __getitem__(self, name: str) -> int:
        self.counts = self.counts or _count_keys(self.column)
        return self.counts.get(name, 0)


def _starts_plainly(rows: list[Row]) -> bool:
    """Whether different words head full rows that have numbers, which leaves nothing to weigh."""
    if len(rows) < _PLAIN_ROWS or len({len(row.cells) for row in rows}) > 1:
        return False
    names = [*map(key, rows[0].cells[:60])]
    if len(set(names) - MISSING_NUMBER) < max(len(names), 4) or any(map(_VALUE.fullmatch, names)):
        return False
    return all(any(map(_VALUE.fullmatch, row.cells)) for row in rows[1:])


def _is_filled(row: Row) -> bool:
    return any(map(str.strip, row.cells))


def _first_cell(row: Row) -> tuple[int, str]:
    return next((at, cell) for at, cell in enumerate(row.cells) if cell.strip())


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _cell_key(cell: str) -> str:
    return cell[:100] if _VALUE.fullmatch(cell, 0, 100) else key(cell[:100])


def _count_keys(cells: Sequence[str]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for cell in set(cells):
        name = _cell_key(cell)
        counts[name] = counts.get(name, 0) + cells.count(cell)
    return counts


def _kind(column: Sequence[str]) -> str:
    if _NUMBERS.fullmatch("\n".join(column) + "\n"):
        return "number"
    counts = {cell: n for cell, n in _count_keys(column).items() if cell not in MISSING_NUMBER}
    if not (n_filled := sum(counts.values())):
        return "empty"
    if 2 * sum(n for cell, n in counts.items() if _VALUE.fullmatch(cell)) > n_filled:
        return "number"
    return "category" if 2 * len(counts) <= n_filled else "text"


def _counts_up(keys: list[str], need_steps: bool) -> bool:
    """Whether a row's numbers could be names: 0, 1, 2, or wavelengths and years in order."""
    try:
        numbers = [float(cell) for cell in keys if _VALUE.fullmatch(cell)]
    except ValueError:
        return False
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    if need_steps:
        return (
            len(numbers) >= 4
            and numbers[0] in (0, 1)
            and steps.count(1) >= max(len(steps) - (len(steps) > 50), 1)
        )
    return (min(steps) > 0 or max(steps) < 0) and (len(steps) > 4 or len(set(steps)) == 1)


def _header_names(rows: list[Row], header: int, width: int) -> list[str]:
    names = list(rows[header].cells)
    while len(names) > width and not names[-1].strip():
        names.pop()
    # R writes no name over its row names.
    firsts = [row.cells[0] for row in rows[header + 1 :]]
    if len(names) == width - 1 and firsts == [str(row + 1) for row in range(len(firsts))]:
        names.insert(0, "")
    # In a header of two rows, a name may stand in the upper one alone.
    above = rows[header - 1].cells if header else []
    if len(above) == len(names) and sum(map(bool, above)) > 1:
        names = [name if name.strip() else top for name, top in zip(names, above, strict=True)]
    return names


def _is_note(row: Row, width: int) -> bool:
    """Whether a row is a comment or a lone piece of prose."""
    if len(row.cells) >= max(width, 2) and row.cells[0].strip() and row.cells[-1].strip():
        return False
    filled = [cell.strip() for cell in row.cells[:100] if cell.strip()]
    if not filled or width == 1:
        return False
    is_prose = filled[0].count(" ") >= 2 and not any(map(_VALUE.fullmatch, filled))
    if len(row.cells) < width and (is_prose or re.match(r"[#*]|[^\W\d][\w ]{2,20}: ", filled[0])):
        return True
    if len(filled) > 1 or _VALUE.fullmatch(filled[0]) or any(row.cells[100:]):
        return False
    # "P039" alone is what is left of a patient's row.
    return " " in filled[0] or (not any(map(str.isdigit, filled[0])) and len(filled[0]) > 2)


def _is_summary(row: Row, layout: Layout) -> bool:
    at, cell = _first_cell(row)
    word = _SUMMARY.fullmatch((label := key(cell)).rstrip(":"))
    if not word or (word["weak"] and row.cells[-1].strip()):
        return False
    if any(
        _cell_key(_cell(other, at)) == label for other in layout.rows() if other.place != row.place
    ):
        return False
    others = map(key, row.cells[at + 1 :])
    return all(cell in MISSING_NUMBER or _VALUE.fullmatch(cell) for cell in others)


def _may_be_name(row: Row, layout: Layout) -> bool:
    """Whether a lone cell, or a Max or Min before numbers, is like the words above it."""
    at, cell = _first_cell(row)
    if word := _SUMMARY.fullmatch(key(cell).rstrip(":")):
        if not (word["weak"] and _is_summary(row, layout)):
            return False
    elif not (_is_note(row, len(layout.names)) and _NAME.fullmatch(cell.strip())):
        return False
    above = [_cell(other, at).strip() for other in layout.rows() if other.place < row.place]
    texts = [text for text in above if key(text) not in MISSING_NUMBER]
    n_words = [len(text.split()) for text in texts if _NAME.fullmatch(text)]
    # A row that is cut short is an error, so it must be more alike than a full one.
    slack = 2 if len(row.cells) >= len(layout.names) else 0
    return 2 * len(n_words) > len(texts) and len(cell.split()) <= max(n_words) + slack


def _may_be_patient(row: Row, layout: Layout) -> bool:
    """Whether a row has the first or the last cell, where identifiers and targets stand."""
    used = [
        at for at, cell in enumerate(next(layout.rows()).cells[: len(row.cells)]) if cell.strip()
    ]
    return bool(used and (row.cells[used[0]].strip() or row.cells[used[-1]].strip()))
