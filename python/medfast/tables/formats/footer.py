"""Notes and summaries below a table."""

import re
from collections.abc import Callable

from medfast.data.finding import Finding
from medfast.tables.formats.layout import Layout
from medfast.tables.formats.raw import Request
from medfast.tables.formats.rows import VALUE, Row, cell_at, cell_key, is_filled, is_note
from medfast.tables.texts import MISSING_NUMBER, key
from medfast.tables.wording import counted, quoted

#: How many rows at the end of a file are looked at.
FOOT_ROWS = 30
_MAX_UNLABELLED = 5

_NAME = re.compile(r"[^\W\d][^\d:=]*")
#: The weak words may be a patient's name or initials.
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|summe|gesamt|mean|average|median|stdev|count|mittelwert|moyenne|media"
    r"|(?P<weak>min|max|minimum|maximum|n|sd|std|avg)"
)


def count_footer(
    last_rows: list[list[str]],
    layout: Layout,
    locate: Callable[[int], str],
    request: Request,
    findings: list[Finding],
) -> int:
    """How many of a file's last rows, which come last first, are notes, summaries or gaps.

    A row in doubt is a patient, unless an empty row or a summary sets it off from the table.
    `locate` gives the place of the first of that many last rows.
    """
    width, rows = len(layout.names), [Row(0, cells) for cells in last_rows]
    keeps_all = request.keeps_every_row
    word_columns = [] if keeps_all else _word_columns(layout, rows)
    count, in_doubt, has_footer = 0, False, False
    for n_seen, row in enumerate(rows, 1):
        if not is_filled(row):
            is_blank_end = len(row.cells) < max(width, 1) and count == n_seen - 1
            if has_footer or is_blank_end or not keeps_all:
                count = n_seen
            in_doubt = False
        elif _may_be_name(row, layout, keeps_all):
            in_doubt = True
        elif _is_summary(row, layout) or _lacks_words(row, word_columns):
            count, in_doubt, has_footer = n_seen, False, True
        elif is_note(row, width):
            count, has_footer = (count, has_footer) if in_doubt else (n_seen, True)
        elif not keeps_all and _is_sparse(row, layout):
            in_doubt = True
        else:
            break
    if filled := [at for at, row in enumerate(rows[:count]) if is_filled(row)]:
        start = quoted(_first_cell(rows[filled[-1]])[1])
        message = (
            f"Skipped as a footer: {counted(len(filled), 'row')} from {locate(filled[-1] + 1)}"
        )
        findings.append(Finding("skipped-rows", [], f"{message} ({start}).", f"{message}."))
    return count


def _first_cell(row: Row) -> tuple[int, str]:
    return next((at, cell) for at, cell in enumerate(row.cells) if cell.strip())


def _is_summary(row: Row, layout: Layout) -> bool:
    """Whether a word such as Total, which its column does not hold elsewhere, heads numbers."""
    at, cell = _first_cell(row)
    if not _SUMMARY.fullmatch((label := key(cell)).rstrip(":")):
        return False
    if any(
        cell_key(cell_at(other, at)) == label for other in layout.rows if other.cells != row.cells
    ):
        return False
    others = map(key, row.cells[at + 1 :])
    return all(cell in MISSING_NUMBER or VALUE.fullmatch(cell) for cell in others)


def _may_be_name(row: Row, layout: Layout, keeps_all: bool) -> bool:
    """Whether a lone cell, or a Max or SD before numbers, may be a patient."""
    at, cell = _first_cell(row)
    if word := _SUMMARY.fullmatch(key(cell).rstrip(":")):
        if not (word["weak"] and _is_summary(row, layout)):
            return False
        if keeps_all or row.cells[-1].strip():
            return True
    elif not (is_note(row, len(layout.names)) and _NAME.fullmatch(cell.strip())):
        return False
    elif keeps_all and (at or len(row.cells) == len(layout.names)) and " " not in cell.strip():
        return True
    above = [cell_at(other, at).strip() for other in layout.rows if other.cells != row.cells]
    texts = [text for text in above if key(text) not in MISSING_NUMBER]
    n_words = [len(text.split()) for text in texts if _NAME.fullmatch(text)]
    # A row that is cut short is an error, so it must be more alike than a full one.
    slack = 2 if len(row.cells) >= len(layout.names) else 0
    return 2 * len(n_words) > len(texts) and len(cell.split()) <= max(n_words) + slack


def _is_sparse(row: Row, layout: Layout) -> bool:
    """Whether most cells are empty, with the first and last, where ids and targets stand."""
    if not 2 * len([*filter(str.strip, row.cells)]) < len(layout.names) == len(row.cells):
        return False
    used = [at for at, cell in enumerate(layout.rows[0].cells) if cell.strip()]
    return not any(cell_at(row, at).strip() for at in (used[0], used[-1]))


def _word_columns(layout: Layout, last_rows: list[Row]) -> list[int]:
    """The columns that hold words and no number, if they are enough to tell a summary by."""
    rows = layout.rows[:-_MAX_UNLABELLED] + last_rows[_MAX_UNLABELLED:]
    rows = [row for row in rows if len(row.cells) == len(layout.names)]
    found = [
        at
        for at in layout.end_columns
        if not any(VALUE.fullmatch(row.cells[at]) for row in rows)
        and sum(key(row.cells[at]) not in MISSING_NUMBER for row in rows) > max(len(rows) / 2, 10)
    ]
    return found if len(found) > 1 or len(layout.names) - 1 in found else []


def _lacks_words(row: Row, word_columns: list[int]) -> bool:
    """Whether a row has numbers where all others have words, as counts of blanks do."""
    return bool(word_columns) and all(VALUE.fullmatch(cell_at(row, at)) for at in word_columns)
