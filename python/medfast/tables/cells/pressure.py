"""A blood pressure, 120/80, is two measurements."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.tables.formats.raw import Cells, RawTable, is_text, unique_names
from medfast.tables.texts import MISSING_NUMBER, key

_PAIR = r"(?i)^\s*(-?\d{1,3}(?:[.,]\d+)?) ?[/\\] ?(-?\d{1,3}(?:[.,]\d+)?) ?(?:mm ?hg)?\s*$"
_GROUPS = r"\1", r"\2"
_METHOD = "A blood pressure was split into its systolic and diastolic parts"
_HALVES = "systolic", "diastolic"


def split_pressures(raw: RawTable, names: list[str], findings: list[Finding]) -> RawTable:
    """The table with two columns in the place of each blood pressure among `names`."""
    if not (found := {name for name in names if _is_pressure(raw.columns[name])}):
        return raw
    columns, declared = {}, dict(raw.declared)
    for name, cells in raw.columns.items():
        if name not in found:
            columns[name] = cells
            continue
        halves = unique_names([*raw.names, *(f"{name}_{half}" for half in _HALVES)])[-2:]
        whole = raw.declared.get(name, Notation())
        for half, half_name in enumerate(halves):
            columns[half_name] = take_half(cells, half)
            label = whole.label and f"{whole.label}, {_HALVES[half]}"
            declared[half_name] = replace(whole, label=label, source=name, half=half)
        message = f"Column {name} is a blood pressure, and is read as {' and '.join(halves)}."
        findings.append(Finding("blood-pressure", [name], message, method=_METHOD))
    return replace(raw, columns=columns, declared=declared)


def take_half(cells: Cells, half: int) -> Cells:
    """One number of each pair. Any other cell stays as it is."""
    return pc.replace_substring_regex(cells.cast(pa.large_string()), _PAIR, _GROUPS[half > 0])


def half_of_code(code: str, half: int) -> str:
    """The same for a missing code, such as 0/0."""
    return re.sub(_PAIR, _GROUPS[half > 0], code)


def _is_pressure(cells: Cells) -> bool:
    """Dates, acuities and record numbers have slashes too, but not these sizes."""
    if not is_text(cells):
        return False
    start = cells[:20_000].drop_null() if cells.null_count else cells
    if "/" not in "".join(start[:20].to_pylist()):
        return False
    texts = [text for text in start[:500].to_pylist() if key(text) not in MISSING_NUMBER]
    pairs = [pair.groups() for pair in map(re.compile(_PAIR).match, texts) if pair]
    if 2 * len(pairs) <= len(texts):
        return False
    upper, lower = np.char.replace(np.array(pairs).T, ",", ".").astype(float)
    ratio = np.median(upper) / max(np.median(lower), 1)
    # In mmHg, or in the cmHg of France: 12/8.
    is_likely = 50 <= np.median(upper) <= 250 or 9 <= np.median(upper) <= 20
    return bool(is_likely and 1.2 <= ratio <= 2.6 and (upper >= lower).mean() >= 0.85)
