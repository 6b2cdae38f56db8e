"""A table whose cells are parsed, and its form as a data frame."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.options import Names
from medfast.tables.cells.parser import ColumnParser, Values
from medfast.tables.formats.raw import RawTable, is_null
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import find_column, find_columns
from medfast.tables.texts import TEXT, Texts
from medfast.tables.threads import LONG_COLUMN, map_columns

_STR = pd.StringDtype("pyarrow", np.nan)

#: The columns by name.
Table: TypeAlias = dict[str, Values]


@dataclass(frozen=True)
class TypedTable:
    """The parsed columns, and how each was written."""

    columns: Table
    notations: dict[str, Notation]
    #: The names in the file, where a blood pressure is one column.
    header: list[str]

    def find(self, name: object, flag: str) -> str:
        """The column that the user means by `name`."""
        return find_column(name, self.header, flag)

    def find_all(self, option: Names, flag: str) -> list[str]:
        """The columns that an option lists. A blood pressure stands for both its halves."""
        return find_columns(option, self.header, flag)


def parse_table(
    raw: RawTable,
    codes: Mapping[str, Collection[str]],
    findings: list[Finding],
    unchecked: Collection[str] = (),
) -> Table:
    """Parse every column but the empty ones with no name.

    Text among the numbers of an identifier or of an `unchecked` column is no error.
    """
    names = [
        name
        for position, name in enumerate(raw.columns, 1)
        if name != str(position) or not is_null(raw.columns[name]).all()
    ]

    def parse(name: str) -> tuple[Values, list[Finding]]:
        parser = ColumnParser(raw, name, codes.get(name, ()), [])
        identifies = is_identifier_name(name)
        try:
            return parser.as_identifiers() if identifies else parser.infer(), parser.findings
        except InputError:
            if name in unchecked or identifies:
                return parser.as_texts(), []
            raise

    parsed = map_columns(parse, names, len(raw.places))
    findings += [finding for _, found in parsed for finding in found]
    return {name: values for name, (values, _) in zip(names, parsed, strict=True)}


def to_frame(table: Table, n_rows: int, categorical: Collection[str] = ()) -> pd.DataFrame:
    """The table as a frame. Text is `str`, or `category` in the columns named."""
    blocks: list[tuple[Any, Any]] = []
    plain: dict[int, Texts] = {}
    arrays: dict[Any, dict[int, Any]] = {}
    for at, (name, values) in enumerate(table.items()):
        if not isinstance(values, Texts):
            arrays.setdefault(values.dtype, {})[at] = values
        elif name in categorical:
            blocks.append((values.to_categorical(), np.array([at])))
        else:
            plain[at] = values
    for at, text in zip(plain, map_columns(Texts.to_arrow, [*plain.values()], n_rows), strict=True):
        blocks.append((pd.arrays.ArrowStringArray(text, dtype=_STR), np.array([at])))
    for same in arrays.values():
        if n_rows < LONG_COLUMN:
            blocks.append((np.array([*same.values()]), np.array([*same])))
        else:  # copied only if the memory is the caller's or Arrow's
            for at, values in same.items():
                blocks.append((np.require(values, None, ["O", "W"])[None], np.array([at])))
    names = pd.arrays.ArrowStringArray(pa.array([*table], TEXT), dtype=_STR)
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(n_rows), pd.Index(names, copy=False))
