"""A row of text cells, and what it looks like on its own."""

import re
from typing import NamedTuple

from medfast.tables.texts import key

#: A number, a date or a bound.
VALUE = re.compile(r"[<>≤≥=$€£ ]*[-+−]?[.,]?\d[-+\d.,:/'’ e%]*|-?inf")


class Row(NamedTuple):
    """A row of text cells, and its number in the file."""

    place: int
    cells: list[str]


def is_filled(row: Row) -> bool:
    """Whether any cell holds more than spaces."""
    return any(map(str.strip, row.cells))


def cell_at(row: Row, at: int) -> str:
    """A cell, which is empty beyond the row's end."""
    return row.cells[at] if at < len(row.cells) else ""


def cell_key(cell: str) -> str:
    """What a cell is compared by."""
    return cell[:100] if VALUE.fullmatch(cell, 0, 100) else key(cell[:100])


def is_note(row: Row, width: int) -> bool:
    """Whether a row is a comment or a lone piece of prose."""
    if len(row.cells) >= max(width, 2) and row.cells[0].strip() and row.cells[-1].strip():
        return False
    filled = [cell.strip() for cell in row.cells[:100] if cell.strip()]
    if not filled or width == 1:
        return False
    is_prose = filled[0].count(" ") >= 2 and not any(map(VALUE.fullmatch, filled))
    if len(row.cells) < width and (is_prose or re.match(r"[#*]|[^\W\d][\w ]{2,20}: ", filled[0])):
        return True
    if len(filled) > 1 or VALUE.fullmatch(filled[0]) or any(row.cells[100:]):
        return False
    # "P039" alone is what is left of a patient's row.
    return " " in filled[0] or (not any(map(str.isdigit, filled[0])) and len(filled[0]) > 2)
