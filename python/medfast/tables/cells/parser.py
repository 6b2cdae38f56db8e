"""Parsing one column of cells into numbers, dates or text, with findings and errors."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.tables import numbers, texts
from medfast.tables.cells import codes, dates, missing
from medfast.tables.formats.raw import Cells, RawTable, is_text
from medfast.tables.identifiers import is_certain_name
from medfast.tables.numbers import Numbers
from medfast.tables.texts import Texts, key
from medfast.tables.wording import counted, flag, listed, number_text, quoted

#: float64, datetime64, or text.
Values: TypeAlias = NDArray[Any] | Texts

_EXACT_WHOLE = 2**53
_DOTTED_CODE = re.compile(r"\d{3}\.\d\d?")
_PADDED = re.compile(r"0[0-9]+")
#: What a paper's methods say of the kinds of finding that change values.
_METHODS = {
    "spellings": "Values that differed only in their spelling were merged",
    "censored": "A value given as a bound, such as “<5”, was read as that bound",
    "missing-code": "Codes such as −9 or 999, far from all other values, were taken as missing",
    "codes": "Codes were read as categories",
}


@dataclass
class ColumnParser:
    """Parses one column of `raw`. `notation` starts as what is known, and gains what is learned."""

    raw: RawTable
    name: str
    cells: Cells
    notation: Notation
    #: Whether a -9 or 999 far from the other values is taken as missing.
    finds_codes: bool = False
    findings: list[Finding] = field(default_factory=list)
    #: The cells that each missing code has blanked.
    n_blanked: Counter[str] = field(default_factory=Counter)

    @cached_property
    def spelled(self) -> Texts:
        """The column with every spelling as a level of its own."""
        if pa.types.is_floating(self.cells.type):  # Arrow would write 1e+10
            distinct = self.cells.dictionary_encode()
            distinct = distinct.combine_chunks() if hasattr(distinct, "chunks") else distinct
            levels = pa.array(map(number_text, distinct.dictionary.to_pylist()), texts.TEXT)
            return Texts(distinct.indices.fill_null(-1).to_numpy(), levels)
        return texts.encode(self.cells)

    @property
    def is_text(self) -> bool:
        """Whether the cells are text, and have no type of their own."""
        return is_text(self.cells)

    def infer(self) -> Values:
        """The column as what it holds."""
        kind = self.cells.type
        if self.notation.is_coded or pa.types.is_boolean(kind):
            return self.as_categories()
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return np.asarray(self.cells.cast(pa.timestamp("us"), safe=False))
        if (values := self.cast(self.raw.decimal_mark)) is not None:
            self._learn_mark(self.raw.decimal_mark)
        elif (parsed := self._parse_if_numbers()) is None:
            return self._as_dates(self.as_categories())
        elif codes.have_letters(parsed, self.spelled):
            return self._as_codes()
        elif not codes.are_measurements(parsed, self.spelled):
            return self._as_dates(self.as_categories())
        else:
            self.refuse_strays(parsed, may_be_codes=True)
            self._settle_mark(parsed)
            values = self.spread(parsed)
        return self._numbers_or_codes(values)

    def as_identifiers(self) -> Values:
        """Like `infer`, but text where a number would lose something: 007, or visit 12.1."""
        start = self.cells[:1000].drop_null().to_pylist() if self.is_text else []
        if any(map(_PADDED.fullmatch, start)):
            return self.as_categories()
        values = self.infer()
        if isinstance(values, Texts) or values.dtype != float or not is_certain_name(self.name):
            return values
        return self.as_categories(is_exact=True) if (values % 1 > 0).any() else values

    def as_categories(self, is_exact: bool = False) -> Texts:
        """The column as categories, under their value labels if they have any."""
        self.n_blanked.clear()
        found = missing.blank_texts(self.spelled, self.notation.missing, self.n_blanked)
        if labels := self.notation.value_labels:
            named = [labels.get(key(level), level) for level in found.levels.to_pylist()]
            found = Texts(found.codes, pa.array(named, texts.TEXT))
            found = missing.blank_texts(found, self.notation.missing, self.n_blanked)
        is_exact |= self.notation.is_coded and any(map(_DOTTED_CODE.fullmatch, found.sample))
        merged, spellings = texts.merge_spellings(found, is_exact)
        if spellings:
            sets = [" = ".join(map(quoted, spelled)) for spelled in spellings]
            plain = "values that differ only in their spelling are merged."
            self.note("spellings", f"spellings are merged: {listed(sets, 3)}.", plain)
        return merged

    def cast(self, decimal_mark: str | None) -> Floats | None:
        """Cells that are numbers already, or plain ones in text; else None. Durations are days."""
        kind = self.cells.type
        if self.is_text:
            return numbers.cast_numbers(self.cells, decimal_mark)
        if pa.types.is_duration(kind):
            self._learn_unit("day")
            return np.asarray(self.cells) / np.timedelta64(1, "D")
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            is_ready = kind == pa.float64()
            return np.asarray(self.cells if is_ready else self.cells.cast(pa.float64(), safe=False))
        return None

    def parse(self) -> Numbers:
        """The distinct texts as numbers."""
        parsed = numbers.parse_numbers(self.spelled, self.notation.missing)
        if self.notation.missing:
            skipped = np.isnan(parsed.values)
            rows = np.append(skipped, False)[self.spelled.codes]
            missing.blank_texts(self.spelled[rows], self.notation.missing, self.n_blanked)
        return parsed

    def spread(self, parsed: Numbers) -> Floats:
        """Each row's number, with a finding if some are bounds."""
        if parsed.bounds:
            first = parsed.bounds[0]
            example = f"{quoted(self.text(first))} as {number_text(parsed.values[first])}"
            n_cells = counted(self.spelled.counts()[parsed.bounds].sum(), "cell")
            start = "values with a bound are read as the bound"
            self.note(
                "censored", f"{start}, such as {example} ({n_cells}).", f"{start} ({n_cells})."
            )
        return self.spelled.spread(parsed.values)

    def checked(self, values: Floats) -> Floats:
        """The values without the missing codes. An infinite one is an error."""
        values = missing.blank_numbers(values, self.notation.missing, self.n_blanked)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise InputError(
                f"the column {quoted(self.name)} is infinite in {self.raw.place(row)}. "
                f"Correct that, or pass {missing.advice(self.name, [str(values[row])])}."
            )
        return values

    def refuse_strays(self, parsed: Numbers, may_be_codes: bool = False) -> None:
        """Name the cells that are no numbers, with the flags that would blank just those."""
        if not (strays := sorted(parsed.strays)):
            return
        message = f"the number column {quoted(self.name)} has text in {self.show(strays)}. "
        flags = missing.advice(self.notation.source or self.name, map(self.text, strays[:5]))
        message += f"Correct that, or pass {flags} if it means missing."
        if may_be_codes and len(strays) > 2:
            message += f" If the column holds codes, pass {flag('categorical', self.name)}."
        raise InputError(message)

    def text(self, level: int) -> str:
        """One of the distinct texts."""
        return self.spelled.levels[level].as_py().strip()

    def show(self, levels: Iterable[int]) -> str:
        """The first cells at these levels, with their places."""
        found = self.spelled.codes
        rows = np.flatnonzero(np.isin(found, [*levels]))
        shown = [f"{self.raw.place(row)} ({quoted(self.text(found[row]))})" for row in rows[:3]]
        return ", ".join(shown) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")

    def note(self, kind: str, message: str, plain: str = "") -> None:
        """Add a finding. `plain` stands in for a message that quotes cells."""
        start = f"Column {self.name}: "
        message, plain = start + message, plain and start + plain
        self.findings.append(Finding(kind, [self.name], message, plain, _METHODS.get(kind, "")))

    def _parse_if_numbers(self) -> Numbers | None:
        sample = self.spelled.sample
        n_likely = sum(text.lstrip(" <>=≤≥+-−.,'($€£")[:1].isdigit() for text in sample)
        if n_likely <= (300 if len(sample) == 1000 else 0):
            return None
        if len(sample) == 1000:  # a million dates are not parsed one by one
            start = Texts(self.spelled.codes, self.spelled.levels[:1000])
            if len(numbers.parse_numbers(start).strays) > 700:
                return None
        parsed = self.parse()
        # A unit belongs to the column if it is the only one and most cells carry it.
        carried = [at for levels in parsed.units.values() for at in levels]
        n_numbers = max(np.isfinite(parsed.values).sum(), min(len(self.cells), 2))
        if len(parsed.units) != 1 or 2 * len(carried) <= n_numbers:
            parsed.values[carried] = np.nan
            parsed.strays += carried
        return parsed

    def _settle_mark(self, parsed: Numbers) -> None:
        """Decide what 1,234 means: from the rest of its column, or else of its file."""
        mark = self.raw.decimal_mark
        if not parsed.ambiguous and "," in parsed.marks and (mark == "." or "." in parsed.marks):
            self.note("number-format", "its commas are read as decimal marks.")
        if parsed.marks:
            mark = min(parsed.marks) if len(parsed.marks) == 1 else None
        if parsed.ambiguous:
            example = self.text(first := min(parsed.ambiguous))
            # Where every number has the mark, the wrong reading only changes the column's unit.
            if len(parsed.ambiguous) == np.isfinite(parsed.values).sum() and "," not in example:
                mark = mark or "."
            if mark is None:
                raise InputError(
                    f"the column {quoted(self.name)} has a mark that may be for decimals or for "
                    f"thousands in {self.show(parsed.ambiguous)}. Write its numbers with a "
                    "decimal point and no thousands mark."
                )
            if mark == ",":
                parsed.values[[*parsed.ambiguous]] = [*parsed.ambiguous.values()]
            if not parsed.marks and (mark not in example or not self.raw.decimal_mark):
                value = number_text(parsed.values[first])
                plain = f"the decimal mark is taken to be {quoted(mark)}."
                self.note(
                    "number-format", f"numbers like {quoted(example)} are read as {value}.", plain
                )
        self._learn_mark(mark)
        for unit in parsed.units:
            self._learn_unit(unit)

    def _learn_mark(self, mark: str | None) -> None:
        if (mark or ".") != self.notation.decimal_mark:
            self.notation = replace(self.notation, decimal_mark=mark or ".")

    def _learn_unit(self, unit: str) -> None:
        self.notation = replace(self.notation, unit=unit)
        self.note("number-format", f"read as numbers in {quoted(unit)}.")

    def _numbers_or_codes(self, values: Floats) -> Values:
        values = self.checked(values)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        # float64 would merge long record numbers.
        if high >= _EXACT_WHOLE and pc.all(pc.ascii_is_decimal(self.spelled.levels)).as_py():
            return self.as_categories()
        if codes.are_codes(self.name, self.cells, values, low):
            return self._as_codes()
        if self.finds_codes and (far := missing.far_out_codes(values, low, high)):
            values = missing.blank_numbers(values, far, n_far := Counter[str]())
            self.notation = replace(self.notation, missing=self.notation.missing + far)
            n_rows = counted(n_far.total(), "row")
            done = f"far from the other values, and so taken as missing: {listed(far)} ({n_rows})."
            self.note("missing-code", f"{done} If that is real, pass {flag('literal', self.name)}.")
        return values

    def _as_codes(self) -> Texts:
        self.notation = replace(self.notation, is_coded=True)
        self.note("codes", "its numbers are codes, and are read as categories.")
        return self.as_categories(is_exact=True)

    def _as_dates(self, merged: Texts) -> Values:
        if not dates.look_like_dates(merged.sample[:100]):
            return merged
        parsed = dates.parse_dates(merged.levels)
        if isinstance(parsed, str):
            self.note("unread-dates", f"the dates stay text, because {parsed}.")
            return merged
        return merged.spread(parsed)
