"""From text to numbers: decimal and thousands marks, bounds such as `<5`, units and stray text.

Plain numbers, which nearly all are, go straight to Arrow's cast. Any other distinct text is taken
apart into a bound, digits and a unit, and its digits are read twice: with a decimal point and with
a decimal comma. Mostly one reading fails or both agree. For 1,234 they differ, and the caller
decides.
"""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medfast.data.arrays import Floats
from medfast.tables.texts import MISSING_NUMBER, Texts, key, tidy


def _style(decimal: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands} '’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}}"  # India groups in twos: 2,50,000
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_POINT, _COMMA = _style(".", ","), _style(",", ".")
_AS_POINT = str.maketrans("", "", ", '’")
_AS_COMMA = str.maketrans(",", ".", ". '’")
_PARTS = re.compile(
    r"(?P<bound>(?:[<>]=?|[≤≥]) ?)?'?(?P<currency>[$€£] ?)?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,'’ ]{0,400}[\d.])?(?:[eE][-+]?\d+)?)"
    r"(?P<plus>\+)? ?(?P<unit>[%‰€$£°]\w?|[^\W\d][\w/]{0,15})?"
)
#: Numbers that every style reads alike, and numbers that show their decimal mark.
_PLAIN = r"^-?[0-9]+$|^-?[0-9]+MARK([0-9]{1,2}|[0-9]{4,})$|^-?0MARK[0-9]+$"
_MARKERS = pa.array(
    {spell(text) for text in MISSING_NUMBER for spell in (str, str.upper, str.title)}
)
_MANY_TEXTS = 200


@dataclass
class Numbers:
    """The distinct texts of a column as numbers. The lists hold indices among those texts."""

    values: Floats
    strays: list[int] = field(default_factory=list)
    bounds: list[int] = field(default_factory=list)
    #: Texts like 1,234. `values` has them with a decimal point, and this with a decimal comma.
    ambiguous: dict[int, float] = field(default_factory=dict)
    #: The decimal marks that the other texts show.
    marks: set[str] = field(default_factory=set)
    units: dict[str, list[int]] = field(default_factory=dict)


def cast_numbers(cells: pa.Array | pa.ChunkedArray, decimal_mark: str | None) -> Floats | None:
    """Text that is all plain numbers with this mark, and missing markers; else None."""
    # Arrow words an error for every cell that fails, so the start of a column is tried first.
    first = key(cells[0].as_py() or "") if len(cells) else ""
    if first[:1].isalpha() and first not in MISSING_NUMBER and not first.startswith("inf"):
        return None
    if len(cells) > 2000 and cast_numbers(cells[:50], decimal_mark) is None:
        return None
    if decimal_mark != "." and _has(cells, "."):
        return None
    if decimal_mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    if len(cells) <= 2000 or _cast(cells[:500]) is not None:
        values = _cast(cells)
        if values is not None:
            return values
    return _cast(pc.if_else(pc.is_in(cells, _MARKERS), None, cells))


def parse_numbers(texts: Texts, codes: Collection[str] = ()) -> Numbers:
    """Read each distinct text but those whose keys are among the missing `codes`."""
    numbers = Numbers(np.full(len(texts.levels), np.nan))
    if len(texts.levels) > _MANY_TEXTS:
        _cast_plain(pc.utf8_trim_whitespace(texts.levels), numbers)
    left = np.flatnonzero(np.isnan(numbers.values))
    for at, text in zip(left.tolist(), texts.levels.take(left).to_pylist(), strict=True):
        if key(text) not in MISSING_NUMBER and key(text) not in codes:
            _parse(text, at, numbers)
    return numbers


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the cells show, if any shows one."""
    votes = {".": 0, ",": 0}
    for cell in itertools.islice((cell for cell in cells if "," in cell or "." in cell), 200):
        point, comma = readings(tidy(cell))
        if (point is None) != (comma is None):
            votes["," if point is None else "."] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def readings(text: str) -> tuple[float | None, float | None]:
    """The value if the decimal mark is a point, and if it is a comma."""
    return (
        float(text.translate(_AS_POINT)) if _POINT.fullmatch(text) else None,
        float(text.translate(_AS_COMMA)) if _COMMA.fullmatch(text) else None,
    )


def unit_key(unit: str) -> str:
    """What the spellings of a unit share: lb and LBS, year and years."""
    unit = unicodedata.normalize("NFKC", unit).strip().casefold()
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _parse(text: str, at: int, numbers: Numbers) -> None:
    parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", tidy(text)).replace("−", "-"))
    point, comma = readings(parts["digits"]) if parts else (None, None)
    if not parts or (point is None and comma is None):
        numbers.strays.append(at)
        return
    numbers.values[at] = comma if point is None else point
    if point is None or comma is None:
        numbers.marks.add("," if point is None else ".")
    elif point != comma:
        numbers.ambiguous[at] = comma
    if parts["bound"] or parts["plus"]:
        numbers.bounds.append(at)
    if unit := parts["unit"] or parts["currency"]:
        numbers.units.setdefault(unit_key(unit), []).append(at)


def _cast_plain(levels: pa.Array, numbers: Numbers) -> None:
    for mark in ".,":
        is_plain = pc.match_substring_regex(levels, _PLAIN.replace("MARK", f"[{mark}]"))
        plain = levels.filter(is_plain)
        numbers.values[np.asarray(is_plain)] = _cast(pc.replace_substring(plain, ",", "."))
        if _has(plain, mark):
            numbers.marks.add(mark)


def _has(cells: pa.Array | pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _cast(cells: pa.Array | pa.ChunkedArray) -> Floats | None:
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
