"""Number cells: decimal and thousands marks, bounds such as `<5`, units and stray text."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.tables.texts import DASH, MISSING, Texts, key, tidy

Floats: TypeAlias = NDArray[np.float64]

MISSING_NUMBER = MISSING | {DASH, "none", "missing"}
_COMMON_MARKERS = pa.array(["NA", "?", "N/A", "n/a", "NULL", "null", "None", ".", "-", "#N/A"])
_CLEAR_LEAD = 12
_NULL = pa.scalar(None, pa.string())


def _style(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two are the Indian way: 2,50,000.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{2,3}})*[{thousands} '’]\d{{3}}"
    fraction = rf"[{decimal}]\d*"
    return re.compile(
        rf"[-+]?(?:(?:{whole})(?:{fraction})?|{fraction}\d)(?:[eE][-+]?\d+)?", re.ASCII
    )


_POINT, _COMMA = _style(".", ","), _style(",", ".")
_AS_POINT = str.maketrans("", "", ", '’")
_AS_COMMA = str.maketrans(",", ".", ". '’")
_PARTS = re.compile(
    r"(?P<bound>(?:[<>]=?|[≤≥]) ?)?'?(?P<currency>[$€£] ?)?"
    r"(?P<number>[-+]?[.,]?\d(?:[\d.,'’ ]{0,400}[\d.])?(?:[eE][-+]?\d+)?)"
    r"(?P<plus>\+)? ?(?P<unit>[%‰€$£°]\w?|[^\W\d][\w/]{0,15})?"
)
#: Negative in accounts, but in a clinic as likely uncertain or mistyped: (2.5) and 2.5-.
_DOUBTFUL = re.compile(r"\(\d+[.,][\d.,]+\)|\d+[.,][\d.,]+-")
#: Numbers that every style reads alike, and numbers that show their decimal mark.
_PLAIN = r"^-?[0-9]+$|^-?[0-9]+MARK([0-9]{1,2}|[0-9]{4,})$|^-?0MARK[0-9]+$"


@dataclass
class Numbers:
    """The distinct texts of a column as numbers. The lists hold places among those texts."""

    values: Floats
    strays: list[int] = field(default_factory=list)
    bounds: list[int] = field(default_factory=list)
    #: Texts like 1,234, whose value in `values` is the one with a decimal point.
    ambiguous: list[int] = field(default_factory=list)
    with_comma: list[float] = field(default_factory=list)
    #: The decimal marks that the other texts show.
    marks: set[str] = field(default_factory=set)
    unit: str = ""


def cast_numbers(texts: Texts, decimal_mark: str | None) -> Floats | None:
    """Levels that are all clean numbers and common markers, at Arrow's speed; else None."""
    cells, first = texts.levels, key("".join(texts.sample[:1]))
    if first[:1].isalpha() and first not in MISSING_NUMBER and not first.startswith("inf"):
        return None
    for mark in {".": "", ",": ".", None: ".,"}[decimal_mark]:
        if pc.any(pc.match_substring(cells, mark)).as_py():
            return None
    if decimal_mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    # Arrow words an error for every cell that fails, so a long column is tried on its start first.
    start = cells if len(cells) <= 50 else cells.slice(0, 20)
    if (values := _cast(start)) is None and (values := _cast(_without_markers(start))) is not None:
        return values if start is cells else _cast(_without_markers(cells))
    if values is None or start is cells:
        return values
    return values if (values := _cast(cells)) is not None else _cast(_without_markers(cells))


def parse_numbers(texts: Texts, codes: Collection[str]) -> Numbers:
    """Read each distinct text, where `codes` are the keys of the user's missing codes."""
    numbers = Numbers(np.full(len(texts.levels), np.nan))
    left = _parse_plain(texts.levels, numbers)
    units: dict[str, list[int]] = {}
    for at, text in zip(left.tolist(), texts.levels.take(left).to_pylist(), strict=True):
        if (name := key(text)) in MISSING_NUMBER or name in codes:
            continue
        parts = _PARTS.fullmatch(unicodedata.normalize("NFKC", tidy(text)).replace("−", "-"))
        point, comma = _readings(parts["number"]) if parts else (None, None)
        if not parts or (point is None and comma is None):
            numbers.strays.append(at)
            continue
        numbers.values[at] = comma if point is None else point
        if point is None or comma is None:
            numbers.marks.add("," if point is None else ".")
        elif point != comma:
            numbers.ambiguous.append(at)
            numbers.with_comma.append(comma)
        if parts["bound"] or parts["plus"]:
            numbers.bounds.append(at)
        if unit := parts["unit"] or parts["currency"]:
            units.setdefault(unit.strip().casefold(), []).append(at)
    # A unit belongs to the column if it is the only one and most cells carry it.
    carried = [at for places in units.values() for at in places]
    n_numbers = max(np.isfinite(numbers.values).sum(), min(len(texts), 2))
    if len(units) == 1 and 2 * len(carried) > n_numbers:
        (numbers.unit,) = units
    else:
        numbers.values[carried] = np.nan
        numbers.strays += carried
    return numbers


def is_number_column(numbers: Numbers, texts: Texts) -> bool:
    """Whether the texts that are no numbers are strays, and not categories."""
    parsed, counts = ~np.isnan(numbers.values), texts.counts()
    if len(counts) <= 15 and _are_grades(numbers, texts.sample, counts):
        return False
    n_numbers, n_strays = counts[parsed].sum(), counts[numbers.strays].sum()
    if parsed.sum() >= max(10, 3 * len(numbers.strays)):
        return True
    if n_strays and all(_DOUBTFUL.fullmatch(texts.levels[at].as_py()) for at in numbers.strays):
        return True
    return bool(n_numbers > n_strays and n_strays <= max(2, n_numbers / 4))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the cells show, if any shows one."""
    votes = {".": 0, ",": 0}
    for cell in itertools.islice((cell for cell in cells if "," in cell or "." in cell), 500):
        point, comma = _readings(tidy(cell))
        if (point is None) != (comma is None):
            votes["," if point is None else "."] += 1
            if abs(votes["."] - votes[","]) == _CLEAR_LEAD:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _are_grades(numbers: Numbers, levels: list[str], counts: NDArray[np.intp]) -> bool:
    """Bands (<50, ≥50), dipsticks (trace, 1+, 2+) or stages (2, 3a, 3b)."""
    bounds = [levels[at].strip() for at in numbers.bounds]
    if len(set(map(key, bounds))) > 1 and len(bounds) == np.isfinite(numbers.values).sum():
        return True
    if not numbers.strays or np.nanmax(numbers.values, initial=0) > 5:
        return False
    is_staged = all(re.fullmatch(r"\d[a-d]\d?", key(levels[at])) for at in numbers.strays)
    n_pluses = sum(bound.endswith("+") for bound in bounds)
    return n_pluses > 1 or bool(is_staged and counts[numbers.strays].sum() > 2)


def _readings(text: str) -> tuple[float | None, float | None]:
    """The value if the decimal mark is a point, and if it is a comma."""
    return (
        float(text.translate(_AS_POINT)) if _POINT.fullmatch(text) else None,
        float(text.translate(_AS_COMMA)) if _COMMA.fullmatch(text) else None,
    )


def _parse_plain(levels: pa.Array, numbers: Numbers) -> NDArray[np.intp]:
    """Let Arrow read the plain numbers among many texts, and give the places of the rest."""
    if len(levels) > 1000:
        levels = pc.utf8_trim_whitespace(levels)
        for mark in ".,":
            matches = pc.match_substring_regex(levels, _PLAIN.replace("MARK", f"[{mark}]"))
            plain = levels.filter(matches)
            values = pc.replace_substring(plain, ",", ".").cast(pa.float64())
            numbers.values[matches.to_numpy(zero_copy_only=False)] = values.to_numpy()
            if pc.match_substring(plain, mark).true_count:
                numbers.marks.add(mark)
    return np.flatnonzero(np.isnan(numbers.values))


def _without_markers(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _COMMON_MARKERS), _NULL, cells)


_TO_FLOAT = pc.CastOptions.unsafe(pa.float64())


def _cast(cells: pa.Array) -> Floats | None:
    try:
        return np.asarray(pc.call_function("cast", [cells], _TO_FLOAT))
    except pa.ArrowInvalid:
        return None
