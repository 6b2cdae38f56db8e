"""Where the table starts among a file's rows: titles, the header and a row of units.

The later of the first rows show what each column holds: numbers, a few categories, or text. A row
above them is a header if its cells are unlike that: words over numbers, or a word that its column
never repeats. A saved model knows its names, and needs no such vote.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats.raw import Request, unique_names
from medfast.tables.formats.rows import VALUE, Row, cell_at, cell_key, is_filled, is_note
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import match_names
from medfast.tables.texts import MISSING_NUMBER, key
from medfast.tables.wording import listed

#: How many rows at the start of a file are looked at.
HEAD_ROWS = 100


@dataclass
class Layout:
    """The names of the columns, and where their data starts."""

    names: list[str]
    #: The place of the first row below the header and the units, though it be empty.
    start: int
    #: The first rows that hold data.
    rows: list[Row]

    @property
    def end_columns(self) -> list[int]:
        """The columns that are looked at, since a table may have thousands."""
        return _ends(len(self.names))

    @functools.cached_property
    def number_columns(self) -> list[int]:
        """Those of them that hold numbers."""
        columns = {at: [cell_at(row, at) for row in self.rows] for at in self.end_columns}
        return [at for at, cells in columns.items() if _kind(cells, 0.8) == "number"]

    def number_cells(self, request: Request) -> Iterator[str]:
        """The cells that may show the decimal mark. A category such as 0,5 does not."""
        cells = (cell_at(row, at) for row in self.rows for at in self.number_columns)
        return (cell for cell in cells if cell not in request.categories)


def find_layout(
    more: Iterator[Row],
    unit: str,
    findings: list[Finding],
    request: Request,
    may_name_rows: bool = False,
) -> Layout:
    """Find the header and the first row of data among the first rows of a file."""
    head = [*itertools.islice(more, HEAD_ROWS)]
    if not (rows := [*filter(is_filled, head)]):
        raise InputError("the table is empty")
    sample = _Sample(rows)
    header = sample.known_header(request) if request.header else sample.likely_header(request)
    if header is None:
        start = sample.first_data(request)
        names = _names_by_position(rows[start:], sample.width, request, findings)
        first = rows[start].place
    else:
        start = sample.skip_units(header, request)
        names = _header_names(rows, header, sample.width, may_name_rows)
        first = next((row.place for row in head if row.place > rows[start - 1].place), 0)
    if start == len(rows) and not (request.header and any(row.cells[1:] for row in head[start:])):
        raise InputError("the table has a header but no rows")
    if skipped := [row.place for at, row in enumerate(rows[:start]) if at != header]:
        message = f"Skipped as titles or units: {unit} {listed(skipped)}."
        findings.append(Finding("skipped-rows", [], message))
    return Layout(unique_names(names), first, rows[start:] or [Row(first, names)])


class _Sample:
    """The first rows, and what the later of them show about each column."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        tabular = [row for row in rows if not is_note(row, 2)] or rows
        body = tabular[len(tabular) // 2 :]
        self.width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        self.ends = _ends(self.width)
        self.kinds = [_kind([cell_at(row, at) for row in body]) for at in self.ends]
        self.counts = [Counter(cell_key(cell_at(row, at)) for row in rows) for at in self.ends]

    def keys(self, row: Row) -> list[str]:
        """What the cells at both ends of a row are compared by."""
        return [cell_key(cell_at(row, at)) for at in self.ends]

    def known_header(self, request: Request) -> int | None:
        """The row with the most of a model's names, or else a first row unlike its data."""
        if not _is_numbered(request.header):
            n_found = [len(match_names(request.header, row.cells)) for row in self.rows[:30]]
            if max(n_found) > min(len(request.wanted), 5) / 2:
                return n_found.index(max(n_found))
        header = self.likely_header(request)
        keys = [] if header is None else self.keys(self.rows[header])
        categories = set(map(key, request.categories))
        has_values = any(cell in categories or VALUE.fullmatch(cell) for cell in keys)
        return header if not has_values or _counts_up(keys, need_steps=True) else None

    def likely_header(self, request: Request) -> int | None:
        """The header's place among the rows, if there is one."""
        candidates: dict[int, float] = {}
        like_data: list[int] = []
        enough = 0.6 * sum(kind != "empty" for kind in self.kinds)
        for at, row in enumerate(self.rows):
            if is_note(row, self.width):
                continue
            n_names = len(set(keys := self.keys(row)) - {""})
            if self._names_columns(row, keys, is_first=not (candidates or like_data)):
                # Numbers can be names, but a row of words below them has the better claim.
                is_numbers = all(VALUE.fullmatch(cell) for cell in keys if cell)
                candidates[at] = n_names * (0.7 if is_numbers else 1)
            elif max(candidates.values(), default=0) >= enough:
                break
            elif n_names and not self._is_sparse(row):
                # One row above the header may look like data, as column numbers do.
                like_data.append(at)
                if len(like_data) == 2:
                    break
        best = max(candidates.values(), default=0)
        header = next((at for at, n in candidates.items() if n >= 0.8 * best), None)
        if header is not None and not (like_data and best < enough and header > like_data[0]):
            return header
        # A first row that alone holds a wanted name is the header, whatever else it holds.
        words = {name for name in request.wanted if not VALUE.fullmatch(name)}
        naming = [at for at, row in enumerate(self.rows) if words.intersection(row.cells)]
        return naming[0] if naming == [self.first_data(request)] else None

    def first_data(self, request: Request) -> int:
        """The first row that is no title."""
        for at, row in enumerate(self.rows):
            if not is_note(row, self.width) or set(row.cells).intersection(request.categories):
                return at
        return 0

    def skip_units(self, header: int, request: Request) -> int:
        """The first row below the header that holds no units or rules."""
        start, last = header + 1, min(header + 3, len(self.rows) - 1)
        while start < last and self._is_units(self.rows[start], self.rows[header], request):
            start += 1
        return start

    def _names_columns(self, row: Row, keys: list[str], is_first: bool) -> bool:
        """Each cell votes: as a value, as a category that its column repeats, or as a name."""
        n_values = n_repeats = n_names = 0
        for cell, kind, counts in zip(keys, self.kinds, self.counts, strict=True):
            if VALUE.fullmatch(cell):
                n_values += 1
            elif cell in MISSING_NUMBER:
                continue
            elif kind == "number" or (kind == "category" and counts[cell] == 1):
                n_names += 1
            elif kind == "category" and counts[cell] > 1 + row.cells.count(cell) // 2:
                n_repeats += 1
        if n_values >= 3 and _counts_up(keys, need_steps=not n_names):
            return (n_names > 0 and not n_repeats) or (is_first and n_values >= len(keys) - 1)
        if n_names == n_repeats == n_values == 0:  # all columns are text
            n_seen = sum(n[cell] > 1 for cell, n in zip(keys, self.counts, strict=True) if cell)
            return is_first and not self._is_sparse(row) and 2 * n_seen <= len(keys)
        if n_names > n_repeats + n_values:
            return True
        return is_first and n_names > n_repeats and self._labels_rows(keys)

    def _labels_rows(self, keys: list[str]) -> bool:
        """Whether a row that has numbers too has different words over numbers or categories."""
        pairs = zip(keys, self.kinds, strict=True)
        words = {c: k for c, k in pairs if c not in MISSING_NUMBER and not VALUE.fullmatch(c)}
        kinds = [kind for kind in words.values() if kind in ("number", "category")]
        return "number" in kinds and len(kinds) >= 2

    def _is_sparse(self, row: Row) -> bool:
        return self.width > 2 and 2 * sum(map(bool, self.keys(row))) < len(self.kinds)

    def _is_units(self, row: Row, header: Row, request: Request) -> bool:
        keys = self.keys(row)
        if any(map(VALUE.fullmatch, keys)) or set(row.cells).intersection(request.categories):
            return False
        cells = list(zip(keys, self.kinds, self.counts, strict=True))
        if any(kind == "category" and cell.strip("-") and n[cell] > 1 for cell, kind, n in cells):
            return False
        # A code among numbered patients is a patient who lacks all measurements.
        over_numbers = [
            cell
            for cell, kind, at in zip(keys, self.kinds, self.ends, strict=True)
            if kind == "number" and cell and not is_identifier_name(cell_at(header, at))
        ]
        # Dashes rule the header off; but to a model, single ones are a patient without values.
        rule = "--" if request.keeps_every_row else "-"
        return any(cell not in MISSING_NUMBER or cell.startswith(rule) for cell in over_numbers)


def _ends(width: int) -> list[int]:
    return [*range(min(width, 30)), *range(max(width - 30, 30), width)]


def _kind(column: Sequence[str], share_of_numbers: float = 0.5) -> str:
    filled = [cell for cell in map(cell_key, column) if cell not in MISSING_NUMBER]
    if not filled:
        return "empty"
    if len([*filter(VALUE.fullmatch, filled)]) > share_of_numbers * len(filled):
        return "number"
    return "category" if 2 * len(set(filled)) <= len(filled) else "text"


def _counts_up(keys: list[str], need_steps: bool) -> bool:
    """Whether a row's numbers could be names: 0, 1, 2, or wavelengths and years in order."""
    try:
        numbers = [float(cell) for cell in keys if VALUE.fullmatch(cell)]
    except ValueError:
        return False
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    if need_steps:  # but for the jump between the two ends of a wide table
        n_jumps = len(steps) - steps.count(1)
        return len(numbers) >= 4 and numbers[0] in (0, 1) and n_jumps <= (len(steps) > 50)
    return (min(steps) > 0 or max(steps) < 0) and (len(steps) > 4 or len(set(steps)) == 1)


def _is_numbered(names: Sequence[str]) -> bool:
    """Whether these are the names of a table that had no header."""
    return all(name == str(position) for position, name in enumerate(names, 1))


def _names_by_position(
    rows: list[Row], width: int, request: Request, findings: list[Finding]
) -> list[str]:
    """Numbers, or the training table's names, whose last may be the absent target."""
    if not request.header:
        findings.append(Finding("no-header", [], "There is no header: the columns are 1, 2, …"))
        return [""] * width
    is_last_needed = request.header[-1] in request.wanted
    is_wider = any("".join(row.cells[len(request.header) :]).strip() for row in rows)
    if is_wider or width < len(request.header) - (not is_last_needed):
        raise InputError(
            f"the table has {width} columns and no header, so they cannot be matched "
            f"with the {len(request.header)} of the training table"
        )
    message = "There is no header: the columns are taken in the order of the training table."
    findings.append(Finding("no-header", [], message))
    return [*request.header, *[""] * width][:width]


def _header_names(rows: list[Row], header: int, width: int, may_name_rows: bool) -> list[str]:
    names, below = list(rows[header].cells), rows[header + 1 :]
    while len(names) > width and not names[-1].strip():
        names.pop()
    # R writes no name over its row names, which are unique.
    firsts = [row.cells[0] for row in below]
    are_counted = firsts == [str(row + 1) for row in range(len(firsts))]
    are_names = are_counted or (may_name_rows and len(set(firsts)) == len(firsts))
    if len(names) == width - 1 and are_names and any(row.cells[-1].strip() for row in below):
        names.insert(0, "")
    # In a header of two rows, a name may stand in the upper one alone.
    above = rows[header - 1].cells if header else []
    if len(above) == len(names) and sum(map(bool, above)) > 1:
        names = [name if name.strip() else top for name, top in zip(names, above, strict=True)]
    return names
