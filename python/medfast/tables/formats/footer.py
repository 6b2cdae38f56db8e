"""Notes and summaries below a table."""

import re
from collections.abc import Iterable

from medfast.data.finding import Finding
from medfast.tables.formats.layout import Layout
from medfast.tables.formats.rows import VALUE, Row, cell_at, cell_key, is_filled, is_note
from medfast.tables.numbers import MISSING_NUMBER
from medfast.tables.texts import key
from medfast.tables.wording import counted, quoted

#: How many rows at the end of a file are looked at.
FOOT_ROWS = 30

_NAME = re.compile(r"[^\W\d][^\d:=]*")
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|summe|gesamt|mean|average|avg|median|sd|std|stdev|count|mittelwert"
    r"|moyenne|media|(?P<weak>min|max|minimum|maximum|n)"
)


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
        elif is_note(row, width):
            count = count if in_doubt else len(seen)
        elif 2 * len(filled) < width == len(row.cells) and not _may_be_patient(row, layout):
            in_doubt = True
        else:
            break
    if footer := [*filter(is_filled, reversed(seen[:count]))]:
        start = quoted(next(filter(str.strip, footer[0].cells)))
        message = f"Skipped as a footer: {counted(len(footer), unit)} from {unit} {footer[0].place}"
        findings.append(Finding("skipped-rows", [], f"{message} ({start}).", f"{message}."))
    return count


def _first_cell(row: Row) -> tuple[int, str]:
    return next((at, cell) for at, cell in enumerate(row.cells) if cell.strip())


def _is_summary(row: Row, layout: Layout) -> bool:
    at, cell = _first_cell(row)
    word = _SUMMARY.fullmatch((label := key(cell)).rstrip(":"))
    if not word or (word["weak"] and row.cells[-1].strip()):
        return False
    if any(
        cell_key(cell_at(other, at)) == label for other in layout.rows() if other.place != row.place
    ):
        return False
    others = map(key, row.cells[at + 1 :])
    return all(cell in MISSING_NUMBER or VALUE.fullmatch(cell) for cell in others)


def _may_be_name(row: Row, layout: Layout) -> bool:
    """Whether a lone cell, or a Max or Min before numbers, is like the words above it."""
    at, cell = _first_cell(row)
    if word := _SUMMARY.fullmatch(key(cell).rstrip(":")):
        if not (word["weak"] and _is_summary(row, layout)):
            return False
    elif not (is_note(row, len(layout.names)) and _NAME.fullmatch(cell.strip())):
        return False
    above = [cell_at(other, at).strip() for other in layout.rows() if other.place < row.place]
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
