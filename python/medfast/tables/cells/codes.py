"""Digits that are no measurement: diagnosis codes, bands, grades and numbered categories."""

import re

import numpy as np
import pyarrow.compute as pc

from medfast.data.arrays import Floats
from medfast.tables.formats.raw import Cells, is_text
from medfast.tables.identifiers import words
from medfast.tables.numbers import Numbers
from medfast.tables.texts import Texts, key

_CODE_SYSTEMS = {"icd", "snomed", "cpt", "drg", "zipcode", "zip", "postcode", "postal", "plz"}
_ICD9_WITH_LETTER = re.compile(r"V\d\d(\.?\d\d?)?|E\d{3}(\.?\d)?")
_WITH_LETTER = re.compile(r"[A-Z]{1,3}\d{2}[\dA-Z.]*|\d{3,}[A-Z]")
_ORDINALS = {"st", "nd", "rd", "th"}
_BAND = re.compile(
    r"\d[\d.,]* ?(-|–|to) ?\d[\d.,]*( ?\w+)?"
    r"|(above|below|over|under|up to|at least|(more|less|older|younger) than) \d.*"
    r"|\d.* (or|and) (more|less|over|under|above|below|older|younger|up)"
)
#: Negative in accounts, but in a clinic as likely uncertain or mistyped: (2.5) and 2.5-.
_DOUBTFUL = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")


def are_codes(name: str, cells: Cells, values: Floats, low: float) -> bool:
    """Whether cells that all read as numbers, from `low` up, are codes by their zeros or name."""
    if not low >= 0:
        return False
    is_system = not _CODE_SYSTEMS.isdisjoint(words(name))
    if is_system and np.nanmedian(values) >= 100:  # an ICD may also be a defibrillator: 0 or 1
        return True
    if not is_text(cells):
        return False
    is_padded = np.asarray(pc.starts_with(cells, "0").fill_null(False)) & (values >= 1)
    texts = cells.filter(is_padded).unique()[:1000].to_pylist() if is_padded.any() else []
    if not (padded := [text for text in texts if re.match(r"0\d\d", text)]):
        return False
    # Old exports pad a measurement to one width, as 063 and 070.5. Codes keep their own.
    widths = pc.unique(pc.utf8_length(cells.filter(~np.isnan(values))))
    return is_system or len(widths) > 1 or (len(padded[0]) > 3 and padded[0].isdecimal())


def have_letters(numbers: Numbers, texts: Texts) -> bool:
    """Whether the texts among the numbers are codes too, as V45 is among 250.01 and 428."""
    strays = [text.strip() for text in texts.levels.take(numbers.strays[:200] or [0]).to_pylist()]
    n_codes = len([*filter(_WITH_LETTER.fullmatch, strays)])
    return any(map(_ICD9_WITH_LETTER.fullmatch, strays)) or n_codes >= max(3, len(strays) / 2)


def are_measurements(numbers: Numbers, texts: Texts) -> bool:
    """Whether the texts that are no numbers are slips, and not categories."""
    is_number, counts = ~np.isnan(numbers.values), texts.counts()
    if len(counts) <= 25 and (_are_bands(numbers, texts) or _are_grades(numbers, texts)):
        return False
    n_numbers, n_strays = counts[is_number].sum(), counts[numbers.strays].sum()
    if is_number.sum() >= max(10, 3 * len(numbers.strays)):
        return True
    strays = texts.levels.take(np.array(numbers.strays, int)).to_pylist()
    if all(map(_DOUBTFUL.fullmatch, strays)) and re.search("[.,]", "".join(strays)):
        return True
    return bool(n_numbers > n_strays and n_strays <= max(2, n_numbers / 4))


def _are_bands(numbers: Numbers, texts: Texts) -> bool:
    """Nothing but bounds (<50, ≥50), ordinals (50th), or a recurring range (10-19, over 90)."""
    bounds = {key(texts.sample[at]) for at in numbers.bounds}
    if len(bounds) > 1 and len(numbers.bounds) == np.isfinite(numbers.values).sum():
        return True
    counts = texts.counts()
    ranges = [at for at in numbers.strays if _BAND.fullmatch(key(texts.sample[at]))]
    return counts[ranges].sum() > 2 or not _ORDINALS.isdisjoint(numbers.units)


def _are_grades(numbers: Numbers, texts: Texts) -> bool:
    """Dipsticks (trace, 1+, 2+) or stages (2, 3a, 3b)."""
    if not numbers.strays or np.nanmax(numbers.values, initial=0) > 5:
        return False
    n_pluses = sum(texts.sample[at].strip().endswith("+") for at in numbers.bounds)
    is_staged = all(re.fullmatch(r"\d[a-d]\d?", key(texts.sample[at])) for at in numbers.strays)
    return n_pluses > 1 or bool(is_staged and texts.counts()[numbers.strays].sum() > 2)
