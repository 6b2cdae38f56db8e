"""A data dictionary, as `--labels` gives it: a legend for each column that it names."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from medfast.data.codebook import Legend
from medfast.errors import InputError
from medfast.options import Labels
from medfast.tables.formats.raw import Request
from medfast.tables.reading import read_whole
from medfast.tables.texts import key, tidy
from medfast.tables.wording import listed, number_text, quoted

#: The headings of each part, without spaces or marks, the likeliest first. Some are REDCap's.
_HEADINGS = {
    "column": "column variable variablefieldname variablename columnname fieldname field name",
    "label": "label fieldlabel variablelabel title name description",
    "unit": "unit units",
    "levels": "levels values valuelabels choices codes categories "
    "choicescalculationsorsliderlabels",
    "value": "value level code",
    "meaning": "valuelabel levellabel meaning",
}
_IN_ORDER = ("column", "label", "unit", "levels")
_PAIR = re.compile(r"(.+?)\s*[=:,]\s*(.+)")


def read_dictionary(source: Labels) -> dict[str, Legend]:
    """The legends in a table, a JSON file or a mapping. Levels are listed by their keys."""
    try:
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json":
            source = json.loads(Path(source).expanduser().read_bytes())
            if not isinstance(source, Mapping):
                raise InputError("the file must hold an object, with a key for each column")
        if isinstance(source, Mapping):
            return {tidy(str(name)): _legend(str(name), entry) for name, entry in source.items()}
        return _from_rows(_rows(source))
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"--labels: {error}") from None


def _legend(name: str, entry: Any) -> Legend:
    if isinstance(entry, str):
        return Legend(tidy(entry))
    if not isinstance(entry, Mapping) or not set(entry) <= {"label", "unit", "levels"}:
        raise InputError(f"{quoted(name)} needs a text, or a mapping of label, unit and levels")
    levels = entry.get("levels") or {}
    pairs = levels.items() if isinstance(levels, Mapping) else _pairs(name, str(levels))
    label, unit = (_text(entry.get(part)) for part in ("label", "unit"))
    return Legend(label, unit, {key(_text(code)): _text(words) for code, words in pairs})


def _rows(source: Any) -> list[dict[str, str]]:
    raw = read_whole(source, Request(), [])
    headings = [re.sub(r"[\W_]", "", key(name)) for name in raw.names]
    places: dict[str, int] = {}
    for part, words in _HEADINGS.items():
        found = (headings.index(word) for word in words.split() if word in headings)
        if (place := next((at for at in found if at not in places.values()), None)) is not None:
            places[part] = place
    rows = [*zip(*(cells.to_pylist() for cells in raw.columns.values()), strict=True)]
    if len(places) < 2:  # headings in another language, or none: the first row may be an entry
        places = dict(zip(_IN_ORDER, range(len(headings)), strict=False))
        rows.insert(0, tuple(n if n != str(at) else "" for at, n in enumerate(raw.names, 1)))
    if len(places) < 2 or places.setdefault("column", 0) in (
        places.get("label"),
        places.get("unit"),
    ):
        raise InputError(f"the table needs some of the columns {listed(_IN_ORDER)}")
    # REDCap keeps formulas and the ends of sliders among the choices.
    kind = headings.index("fieldtype") if "fieldtype" in headings else None
    return [
        {part: _text(row[at]) for part, at in places.items()}
        | ({"levels": ""} if kind and row[kind] in ("calc", "slider", "text", "sql") else {})
        for row in rows
    ]


def _from_rows(rows: list[dict[str, str]]) -> dict[str, Legend]:
    """A row describes a column or, if it has a value, one level. A blank name is the one above."""
    legends: dict[str, Legend] = {}
    name = ""
    for row in rows:
        name = row["column"] or name
        own, label = legends.get(name, Legend()), row.get("label", "")
        levels = {key(code): words for code, words in _pairs(name, row.get("levels", ""))}
        if row.get("value") and "meaning" in row:
            levels[key(row["value"])] = row["meaning"]
        elif row.get("value"):
            levels[key(row["value"])], label = label, ""
        legends[name] = Legend(
            own.label or label, own.unit or row.get("unit", ""), own.levels | levels
        )
    return legends


def _pairs(name: str, text: str) -> Iterator[tuple[str, str]]:
    """`0=no; 1=yes`, `0=no, 1=yes`, `0: no | 1: yes` or REDCap's `0, no | 1, yes`."""
    separator = r"\|" if "|" in text else ";" if ";" in text else r",(?=[^,=:]+[=:])"
    for item in filter(None, map(str.strip, re.split(separator, text))):
        if not (pair := _PAIR.fullmatch(item)):
            raise InputError(
                f"the levels of {quoted(name)} must be written as 0=no; 1=yes, not {quoted(item)}"
            )
        yield pair[1], pair[2]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return number_text(cell) if cell == cell else ""
    # A cell of a spreadsheet may list its levels one to a line.
    return "" if cell is None else tidy(re.sub(r"\s*\n\s*(?=\S+\s*=)", "; ", str(cell)))
