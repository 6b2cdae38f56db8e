"""A table whose cells are parsed, and its form as a data frame."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.options import Names, TableOptions
from medfast.tables.cells import missing, pressure
from medfast.tables.cells.parser import ColumnParser, Values
from medfast.tables.cells.totals import first_total
from medfast.tables.formats.raw import WIDE_TABLE, RawTable, is_null
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import find_column, find_columns, split
from medfast.tables.texts import Texts, key
from medfast.tables.threads import map_columns
from medfast.tables.wording import counted, listed

#: The columns by name.
Table: TypeAlias = dict[str, Values]

_MAX_FAULTS = 20


@dataclass(frozen=True)
class TypedTable:
    """The parsed columns, and how each was written."""

    columns: Table
    notations: dict[str, Notation]
    #: The names in the file, where a blood pressure is one column.
    header: list[str]

    @property
    def names(self) -> list[str]:
        """What an option may name."""
        return list(dict.fromkeys([*self.header, *self.notations]))

    def find(self, name: object, flag: str) -> str:
        """The column that the user means by `name`."""
        return find_column(name, self.names, flag)

    def find_all(self, option: Names, flag: str) -> list[str]:
        """The columns that an option lists. A blood pressure stands for both its halves."""
        found = find_columns(option, self.names, flag)
        halves = [name for name, notation in self.notations.items() if notation.source in found]
        sources = {self.notations[name].source for name in halves}
        return [name for name in found if name not in sources] + halves

    def labels_for(self, option: Names, name: str) -> Names:
        """An option that lists values of a column, with their labels in the place of codes."""
        notation = self.notations.get(name, Notation())
        if not (notation.is_coded and (labels := notation.value_labels)):
            return option
        texts = {*labels.values()}
        return [v if v in texts else labels.get(key(v), v) for v in split(option, texts)]


def parse_table(raw: RawTable, options: TableOptions, findings: list[Finding]) -> TypedTable:
    """Parse every column but the empty ones with no name. One error names all that are bad."""
    unnamed = [name for at, name in enumerate(raw.columns, 1) if name == str(at)]
    void = {name for name in unnamed if is_null(raw.columns[name]).all()}
    header = raw.names
    while header[-1] in void:
        header.pop()
    coded = set(find_columns(options.categorical, header, "--categorical"))
    may_be_pairs = [name for name in header if name not in coded and not is_identifier_name(name)]
    raw = pressure.split_pressures(raw, may_be_pairs, findings)
    named = TypedTable({}, dict(raw.declared), header)
    # Text among the numbers is no error in a column that is not learned from.
    group = [] if options.group is None else [named.find(options.group, "--group")]
    site = [] if options.site is None else [named.find(options.site, "--site")]
    unchecked = {*named.find_all(options.drop, "--drop"), *group, *site}
    literal = unchecked.union(named.find_all(options.literal, "--literal"))
    codes = missing.named_codes(options.missing, raw, named.names)

    def parse(name: str) -> tuple[Values | InputError, ColumnParser]:
        notation = codes.add_to(raw.declared.get(name, Notation()), name)
        notation = replace(notation, is_coded=True) if name in coded else notation
        identifies = is_identifier_name(name)
        finds_codes = not identifies and name not in literal
        parser = ColumnParser(raw, name, raw.columns[name], notation, finds_codes)
        try:
            return parser.as_identifiers() if identifies else parser.infer(), parser
        except InputError as error:
            return parser.as_categories() if identifies or name in unchecked else error, parser

    parsed = map_columns(parse, [name for name in raw.columns if name not in void], len(raw))
    refuse_all(values for values, _ in parsed if isinstance(values, InputError))
    for _, parser in parsed:
        findings += parser.findings
        codes.count(parser.name, parser.notation.source, parser.n_blanked)
        findings += _declared_missing(parser)
    findings += codes.findings()
    columns: dict[str, Any] = {parser.name: values for values, parser in parsed}
    if (end := first_total(columns.values(), len(raw))) < len(raw):
        columns = {name: values[:end] for name, values in columns.items()}
        message = f"Skipped as sums or means of the rows above: from {raw.place(end)} on."
        findings.append(Finding("skipped-rows", [], message))
    return TypedTable(columns, {parser.name: parser.notation for _, parser in parsed}, header)


def _declared_missing(parser: ColumnParser) -> list[Finding]:
    declared = parser.raw.declared.get(parser.name)
    counts = {code: parser.n_blanked[code] for code in declared.missing} if declared else {}
    if not (used := [code for code in counts if counts[code]]):
        return []
    n_cells = counted(sum(counts.values()), "cell")
    message = f"Column {parser.name}: the file declares {listed(used)} missing ({n_cells})."
    return [Finding("missing", [parser.name], message)]


def refuse_all(errors: Iterable[InputError]) -> None:
    """Raise the errors of several columns as one, so that one run shows all that needs mending."""
    faults = [*map(str, errors)]
    if len(faults) > 1:
        lines = [f"{len(faults):,} columns cannot be read:", *faults[:_MAX_FAULTS]]
        more = f"\n- and {len(faults) - _MAX_FAULTS:,} more" if len(faults) > _MAX_FAULTS else ""
        raise InputError("\n- ".join(lines) + more)
    if faults:
        raise InputError(faults[0])


def to_frame(table: Table, n_rows: int, categorical: Collection[str] = ()) -> pd.DataFrame:
    """The table as a frame. Text is `str`, or `category` in the columns named."""

    def convert(name: str) -> Any:
        values = table[name]
        if not isinstance(values, Texts):
            return np.require(values, None, ["O", "W"])  # copied if it is the caller's or Arrow's
        return values.to_categorical() if name in categorical else values.to_arrow().to_pandas()

    columns = dict(zip(table, map_columns(convert, [*table], n_rows), strict=True))
    return pd.DataFrame(columns, pd.RangeIndex(n_rows), copy=len(table) > WIDE_TABLE)
