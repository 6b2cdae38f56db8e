"""Values that stand for a missing one: those that the user names, and those that lie far out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.options import Missing
from medfast.tables.cells.pressure import half_of_code
from medfast.tables.formats.raw import RawTable, is_text
from medfast.tables.names import find_column, match_names
from medfast.tables.numbers import readings
from medfast.tables.texts import Texts, key, recode, tidy
from medfast.tables.wording import counted, flag, listed, number_text, quoted

#: Runs of nines, eights or sevens, and the 997 and 998 of surveys. 77 and 88 are too often real.
_CODE = re.compile(r"-?(9{1,6}[789]|9{2,5}\.99?|8{3,6}|7{3,6})|-(9|88?|77?)")
_DIGITS_COMMA = re.compile(r"(?<=\d),(?=\d)")
_OTHER_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


@dataclass
class NamedCodes:
    """The values of `--missing`, and the cells that each has blanked."""

    #: Each value as typed, its key, and its column or None for all.
    values: list[tuple[str, str, str | None]] = field(default_factory=list)
    #: For each key and column of those, the cells in each column of the table.
    n_blanked: dict[tuple[str, str | None], Counter[str]] = field(default_factory=dict)

    def add_to(self, notation: Notation, name: str) -> Notation:
        """The notation of the column `name`, with these codes too."""
        named = [code for _, code, column in self.values if column in (None, name, notation.source)]
        if not named:
            return notation
        if notation.source:
            named = [half_of_code(code, notation.half) for code in named]
        return replace(notation, missing=[*dict.fromkeys(notation.missing + named)])

    def count(self, name: str, source: str, n_blanked: Counter[str]) -> None:
        """Add the cells that were blanked in a column, or in a half of the column `source`."""
        for _, code, column in self.values:
            if column in (None, name, source):
                spelled = {half_of_code(code, half) for half in (0, 1)} if source else {code}
                if n_cells := sum(n_blanked[text] for text in spelled):
                    self.n_blanked.setdefault((code, column), Counter())[name] += n_cells

    def findings(self) -> Iterator[Finding]:
        """What each value did. One that matches nothing may be mistyped."""
        for text, code, column in self.values:
            counts = self.n_blanked.get((code, column), Counter())
            what = f"--missing {quoted(text)}"
            if counts:
                done = f"blanked {counted(counts.total(), 'cell')} in {listed([*counts])}"
            else:
                done = "matches no cell" + (f" in {column}" if column else "")
            yield Finding("missing", [*counts], f"{what} {done}.", f"A --missing value {done}.")


def named_codes(option: Missing, raw: RawTable, names: list[str]) -> NamedCodes:
    """Take `--missing` apart: `0`, `chol=0,-1`, `chol=0,bp=0`, or a mapping."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(option, Mapping):
        pairs = list(option.items())
    elif option is not None:
        pairs = [pair for item in _several(option) for pair in _assignments(item, names)]
    codes = NamedCodes()
    for column, values in pairs:
        column = None if column is None else find_column(column, names, "--missing")
        listing = _split(values, raw, column) if isinstance(values, str) else _several(values)
        for value in listing:
            # A number from Python has a decimal point, whatever the file has.
            mark = raw.decimal_mark if isinstance(value, str) else "."
            codes.values.append((str(value), _code_key(str(value), mark), column))
    return codes


def advice(name: str, texts: Iterable[str]) -> str:
    """The flags that blank just these cells of one column. Inner quotes keep a comma whole."""
    values = (f'"{text}"' if re.search("[,=]", text) else text for text in map(tidy, texts))
    return " ".join(flag("missing", f"{name}={value}") for value in values)


def blank_texts(texts: Texts, codes: Collection[str], n_blanked: Counter[str]) -> Texts:
    """The texts without those that spell a code, with either decimal mark."""
    if not codes:
        return texts
    places, counts = np.arange(len(texts.levels)), texts.counts()
    for at, text in enumerate(texts.levels.to_pylist()):
        if code := next((k for k in (key(text), key(text.replace(",", "."))) if k in codes), None):
            places[at] = -1
            n_blanked[code] += int(counts[at])
    return Texts(recode(texts.codes, places), texts.levels)[:]


def blank_numbers(values: Floats, codes: Collection[str], n_blanked: Counter[str]) -> Floats:
    """The values without those that stand for a code."""
    for code in codes:
        if (is_equal := np.isin(values, code_numbers(code))).any():
            n_blanked[code] += int(is_equal.sum())
            values = np.where(is_equal, np.nan, values)
    return values


def code_numbers(code: str) -> list[float]:
    """A code's number, if it is one, and what storing that as float32 makes of a fraction."""
    with suppress(ValueError), np.errstate(over="ignore"):
        number = float(code)
        return [number, float(np.float32(number))] if number % 1 > 0 else [number]
    return []


def far_out_codes(values: Floats, low: float, high: float) -> list[str]:
    """The codes such as -9 or 999 at the ends of the values, beyond any doubt.

    A negative one must be the only negative value, or else, like a positive one, be over twice as
    large as any other. Half as large again will do for one that recurs.
    """
    if len(values) < 10 or not (is_code(low) or is_code(high)):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    first, last = 0, len(distinct) - 1
    while first < last and distinct[first] < 0 and is_code(distinct[first]):
        first += 1
    while first < last and distinct[last] > 0 and is_code(distinct[last]):
        last -= 1
    # The innermost may be real, as 98 and 99 are among saturations. Each then widens the rest.
    while True:
        reach = max(abs(distinct[first]), abs(distinct[last]))
        is_far = np.abs(distinct) > reach * np.where(counts > 1, 1.5, 2)
        if last + 1 < len(distinct) and not is_far[last + 1]:
            last += 1
        elif first and not is_far[first - 1] and (distinct[first] < 0 or distinct[first - 1] > -9):
            first -= 1
        else:
            break
    codes = [*distinct[:first], *distinct[last + 1 :]]
    return [*map(number_text, codes)] if last > first else []


def is_code(value: float) -> bool:
    """Whether a number is one of those that stand for a missing value."""
    return bool(_CODE.fullmatch(number_text(value)))


def _several(values: Any) -> list[Any]:
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def _assignments(item: Any, names: list[str]) -> list[tuple[str | None, Any]]:
    if not isinstance(item, str):
        return [(None, item)]
    column, _, _ = item.partition('="') if item.endswith('"') else item.rpartition("=")
    if column and match_names([column], names):
        return [(column, item[len(column) + 1 :])]
    parts = (re.fullmatch(r"(?s)(?:(.*?[^<>])=)?(.*)", p) for p in re.split(r",(?=[^,=]+=)", item))
    return [(part[1], part[2]) for part in parts if part]


def _split(text: str, raw: RawTable, column: str | None) -> list[str]:
    """The values in a text. A comma that may belong to a value never cuts it."""
    if len(text) > 2 and text[0] == text[-1] == '"':
        return [text[1:-1]]
    if "," not in text or _is_a_cell(text, raw, column):
        return [text]
    values = []
    for part in filter(str.strip, _OTHER_COMMA.split(text)):
        numbers = _DIGITS_COMMA.split(part.strip())
        is_list = raw.decimal_mark != "," and all(readings(n)[0] is not None for n in numbers)
        values += numbers if is_list else [part.strip()]
    return values


def _is_a_cell(text: str, raw: RawTable, column: str | None) -> bool:
    return any(
        pc.any(pc.equal(pc.utf8_trim_whitespace(cells), text.strip())).as_py()
        for name, cells in raw.columns.items()
        if column in (None, name) and is_text(cells)
    )


def _code_key(text: str, decimal_mark: str | None) -> str:
    """A number's key has a decimal point, so that a model finds it in a file of any style."""
    point, comma = readings(tidy(text))
    value = comma if point is None or (decimal_mark == "," and comma is not None) else point
    return key(text) if value is None or not re.search("[,.]", text) else number_text(value)
