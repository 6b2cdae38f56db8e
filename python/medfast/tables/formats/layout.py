"""Where the table starts among a file's rows: titles, the header and a row of units."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats.raw import unique_names
from medfast.tables.formats.rows import VALUE, Row, cell_at, cell_key, is_filled, is_note
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.numbers import MISSING_NUMBER
from medfast.tables.texts import key
from medfast.tables.wording import listed

#: How many rows at the start of a file are looked at.
HEAD_ROWS = 100
_PLAIN_ROWS = 20

#: A column of bare numbers and gaps, with a line for each cell.
_NUMBERS = re.compile(r"\n*+(?:-?[0-9][0-9.,]*+\n++)++")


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
        below = itertools.chain(head[1:], filter(is_filled, more))
        return Layout(unique_names(head[0].cells), head[1].place, below)
    head += more
    rows = [*filter(is_filled, head)]
    if not rows:
        raise InputError("the table is empty")
    sample = _Sample(rows)
    header, start = sample.find_header()
    words = {name for name in wanted if not VALUE.fullmatch(name)}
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


class _Sample:
    """The first rows, and what the later of them show about each column."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        tabular = [at for at, row in enumerate(rows) if not is_note(row, 2)] or range(len(rows))
        body = tabular[len(tabular) // 2 :]
        self.width = Counter([len(rows[at].cells) for at in body]).most_common(1)[0][0]
        self.ends = [*range(min(self.width, 30)), *range(max(self.width - 30, 30), self.width)]
        cells = [row.cells for row in rows]
        if set(map(len, cells)) != {len(self.ends)}:
            cells = [[cell_at(row, at) for at in self.ends] for row in rows]
        self.kinds = [*map(_kind, zip(*[cells[at] for at in body], strict=True))]
        self.counts = [*map(_KeyCounts, zip(*cells, strict=True))]

    def keys(self, row: Row) -> list[str]:
        """What the cells at both ends of a row are compared by."""
        return [cell_key(cell_at(row, at)) for at in self.ends]

    def find_header(self) -> tuple[int | None, int]:
        """The header's place among the rows, if there is one, and that of the first data."""
        candidates: dict[int, float] = {}
        like_data: list[int] = []
        n_used = sum(kind != "empty" for kind in self.kinds)
        for at, row in enumerate(self.rows):
            if is_note(row, self.width):
                continue
            n_names = len(set(keys := self.keys(row)) - {""})
            if self._names_columns(row, keys, first=not (candidates or like_data)):
                # Numbers can be names, but a row of words below them has the better claim.
                is_numbers = all(VALUE.fullmatch(cell) for cell in keys if cell)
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
            notes = [is_note(row, self.width) for row in self.rows]
            return None, notes.index(False) if False in notes else 0
        start = header + 1
        last = min(header + 3, len(self.rows) - 1)
        while start < last and self._is_units(self.rows[start], self.rows[header]):
            start += 1
        return header, start

    def _names_columns(self, row: Row, keys: list[str], first: bool) -> bool:
        names = data = values = 0
        for cell, kind, counts in zip(keys, self.kinds, self.counts, strict=True):
            if VALUE.fullmatch(cell):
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
        words = {c: k for c, k in pairs if c not in MISSING_NUMBER and not VALUE.fullmatch(c)}
        kinds = [kind for kind in words.values() if kind in ("number", "category")]
        return "number" in kinds and len(kinds) >= 2

    def _is_sparse(self, row: Row) -> bool:
        return self.width > 2 and 2 * sum(map(bool, self.keys(row))) < len(self.kinds)

    def _is_units(self, row: Row, header: Row) -> bool:
        if any(VALUE.fullmatch(cell_key(cell_at(row, at))) for at in self.ends):
            return False
        cells = list(zip(self.keys(row), self.kinds, self.counts, strict=True))
        if any(kind == "category" and cell.strip("-") and n[cell] > 1 for cell, kind, n in cells):
            return False
        # A code among numbered patients is a patient who lacks all measurements.
        names = [cell_at(header, at) for at in self.ends]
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
    if len(set(names) - MISSING_NUMBER) < max(len(names), 4) or any(map(VALUE.fullmatch, names)):
        return False
    return all(any(map(VALUE.fullmatch, row.cells)) for row in rows[1:])


def _count_keys(cells: Sequence[str]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for cell in set(cells):
        name = cell_key(cell)
        counts[name] = counts.get(name, 0) + cells.count(cell)
    return counts


def _kind(column: Sequence[str]) -> str:
    if _NUMBERS.fullmatch("\n".join(column) + "\n"):
        return "number"
    counts = {cell: n for cell, n in _count_keys(column).items() if cell not in MISSING_NUMBER}
    if not (n_filled := sum(counts.values())):
        return "empty"
    if 2 * sum(n for cell, n in counts.items() if VALUE.fullmatch(cell)) > n_filled:
        return "number"
    return "category" if 2 * len(counts) <= n_filled else "text"


def _counts_up(keys: list[str], need_steps: bool) -> bool:
    """Whether a row's numbers could be names: 0, 1, 2, or wavelengths and years in order."""
    try:
        numbers = [float(cell) for cell in keys if VALUE.fullmatch(cell)]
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
