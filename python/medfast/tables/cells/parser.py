"""Parsing one column of cells into numbers, dates or text, with findings and errors."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables import numbers, texts
from medfast.tables.cells import dates
from medfast.tables.formats.raw import RawTable, as_arrow
from medfast.tables.identifiers import is_certain_name
from medfast.tables.numbers import Floats, Numbers
from medfast.tables.texts import Texts
from medfast.tables.wording import counted, listed, number_text, quoted

#: float64, datetime64, or text.
Values: TypeAlias = NDArray[Any] | Texts

_EXACT_WHOLE = 2**53
_STRINGS = pa.string(), pa.large_string()
_PADDED = re.compile(r"0[0-9]+")


@dataclass
class ColumnParser:
    """Parses the column `name` of `raw`, and adds what the user should know to `findings`."""

    raw: RawTable
    name: str
    #: The keys of the values that the user calls missing.
    codes: Collection[str]
    findings: list[Finding]

    def __post_init__(self) -> None:
        self.cells: Any = self.raw.columns[self.name]
        if not isinstance(self.cells, np.ndarray | Texts) and self.cells.type in _STRINGS:
            self.cells = texts.encode(self.cells)

    def infer(self) -> Values:
        """The column as what it holds."""
        if isinstance(self.cells, np.ndarray):
            return self._checked(self.cells)
        if not isinstance(self.cells, Texts):
            kind = self.cells.type
            if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
                return np.asarray(self.cells.cast(pa.timestamp("us"), safe=False))
            if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
                return self.as_texts()
        if (values := self._cast()) is None:
            encoded = self.exact_texts()
            if (values := self._parse_if_numbers(encoded)) is None:
                return self._as_dates(self._merged(encoded))
        return self.as_texts() if self._has_long_codes(values) else self._checked(values)

    def as_identifiers(self) -> Values:
        """Like `infer`, but text where a number would lose something: 007, or visit 12.1."""
        levels = self.cells.levels[:10_000].to_pylist() if isinstance(self.cells, Texts) else []
        if any(map(_PADDED.fullmatch, levels)):
            return self.as_texts()
        values = self.infer()
        if isinstance(values, Texts) or values.dtype != float or not is_certain_name(self.name):
            return values
        return self.as_texts() if (values % 1 > 0).any() else values

    def as_numbers(self) -> Floats:
        """The column as numbers, or an error that names the cells that are none."""
        if (values := self._cast()) is None:
            encoded = self.exact_texts()
            values = self._settled(encoded, numbers.parse_numbers(encoded, self.codes))
        return self._checked(values)

    def as_texts(self) -> Texts:
        """The column as categories."""
        return self._merged(self.exact_texts())

    def exact_texts(self) -> Texts:
        """The column with every spelling as a level of its own."""
        if isinstance(self.cells, Texts):
            return self.cells
        cells = as_arrow(self.cells)
        is_flag = pa.types.is_boolean(cells.type)
        return texts.encode(pc.if_else(cells, "True", "False") if is_flag else cells)

    def _cast(self) -> Floats | None:
        if isinstance(self.cells, np.ndarray):
            return self.cells
        if isinstance(self.cells, Texts):
            values = numbers.cast_numbers(self.cells, self.raw.decimal_mark)
            return None if values is None else self.cells.spread(values)
        kind = self.cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            cells = self.cells.cast(pa.float64()) if pa.types.is_boolean(kind) else self.cells
            return np.asarray(cells, np.float64)
        return None

    def _parse_if_numbers(self, encoded: Texts) -> Floats | None:
        sample = encoded.sample
        n_likely = sum(text.lstrip(" <>=≤≥+-−.,'($€£")[:1].isdigit() for text in sample)
        if n_likely <= (300 if len(sample) == 1000 else 0):
            return None
        if len(sample) == 1000:
            start = numbers.parse_numbers(Texts(encoded.codes, encoded.levels[:1000]), self.codes)
            if len(start.strays) > 700:
                return None
        parsed = numbers.parse_numbers(encoded, self.codes)
        if not numbers.is_number_column(parsed, encoded):
            return None
        return self._settled(encoded, parsed)

    def _settled(self, encoded: Texts, parsed: Numbers) -> Floats:
        if parsed.strays:
            stray = quoted(encoded.levels[min(parsed.strays)].as_py().strip())
            raise InputError(
                f"the number column {quoted(self.name)} has text in "
                f"{self._cells(encoded, parsed.strays)}. Correct that, or pass --missing {stray}."
            )
        if parsed.ambiguous:
            self._settle_mark(encoded, parsed)
        elif parsed.marks == {".", ","} or ("," in parsed.marks and self.raw.decimal_mark == "."):
            self._note("number-format", "its commas are read as decimal marks.")
        if parsed.bounds:
            example = encoded.levels[parsed.bounds[0]].as_py().strip()
            n_cells = counted(encoded.counts()[parsed.bounds].sum(), "cell")
            self._note(
                "censored",
                f"values with a bound are read as the bound, such as {quoted(example)} as "
                f"{number_text(parsed.values[parsed.bounds[0]])} "
                f"({n_cells}).",
                f"values with a bound are read as the bound ({n_cells}).",
            )
        if parsed.unit:
            self._note("number-format", f"read as numbers in {quoted(parsed.unit)}.")
        return encoded.spread(parsed.values)

    def _settle_mark(self, encoded: Texts, parsed: Numbers) -> None:
        """Decide what 1,234 means: from the rest of its column, or else of its file."""
        example = encoded.levels[parsed.ambiguous[0]].as_py().strip()
        mark = self.raw.decimal_mark
        if parsed.marks:
            mark = min(parsed.marks) if len(parsed.marks) == 1 else None
        elif mark is None and len(parsed.ambiguous) == np.isfinite(parsed.values).sum():
            # Where every number has the mark, the wrong reading only changes the column's unit.
            mark = None if "," in example else "."
        if mark is None:
            raise InputError(
                f"the column {quoted(self.name)} has a mark that may be for decimals or for "
                f"thousands in {self._cells(encoded, parsed.ambiguous)}. Write its numbers with a "
                "decimal point and no thousands mark."
            )
        if mark == ",":
            parsed.values[parsed.ambiguous] = parsed.with_comma
        if not parsed.marks and (mark not in example or not self.raw.decimal_mark):
            value = number_text(parsed.values[parsed.ambiguous[0]])
            message = f"numbers like {quoted(example)} are read as {value}."
            self._note("number-format", message, f"the decimal mark is taken to be {quoted(mark)}.")

    def _checked(self, values: Floats) -> Floats:
        for code in self.codes:
            with suppress(ValueError):
                values = np.where(values == float(code.replace(",", ".")), np.nan, values)
        if np.count_nonzero(np.isinf(values)):
            row = int(np.isinf(values).argmax())
            raise InputError(
                f"the column {quoted(self.name)} is infinite in {self.raw.place(row)}. "
                f"Correct that, or pass --missing={values[row]}."
            )
        return values

    def _has_long_codes(self, values: Floats) -> bool:
        """Whether these are whole numbers that float64 would merge, as record numbers can be."""
        if not (values >= _EXACT_WHOLE).any():
            return False
        return bool(pc.all(pc.ascii_is_decimal(self.exact_texts().levels)).as_py())

    def _merged(self, encoded: Texts) -> Texts:
        merged, spellings = texts.merge_spellings(encoded, self.codes)
        if spellings:
            sets = [" = ".join(map(quoted, spelled)) for spelled in spellings]
            plain = "values that differ only in their spelling are merged."
            self._note("spellings", f"spellings are merged: {listed(sets, 3)}.", plain)
        return merged

    def _as_dates(self, merged: Texts) -> Values:
        if not dates.look_like_dates(merged.sample[:100]):
            return merged
        parsed = dates.parse_dates(merged.levels)
        if isinstance(parsed, str):
            self._note("unread-dates", f"the dates stay text, because {parsed}.")
            return merged
        return merged.spread(parsed)

    def _cells(self, encoded: Texts, levels: list[int]) -> str:
        """The first cells at these levels, with their places."""
        rows = np.flatnonzero(np.isin(encoded.codes, levels))
        shown = [
            f"{self.raw.place(row)} ({quoted(encoded.levels[encoded.codes[row]].as_py())})"
            for row in rows[:3]
        ]
        return ", ".join(shown) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")

    def _note(self, kind: str, message: str, plain: str = "") -> None:
        start = f"Column {self.name}: "
        self.findings.append(Finding(kind, [self.name], start + message, plain and start + plain))
