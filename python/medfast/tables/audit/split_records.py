"""A table whose outcome and predictors stand on different rows, as REDCap exports them."""

from collections.abc import Collection

import numpy as np

from medfast.errors import InputError
from medfast.tables.cells.table import Table
from medfast.tables.formats.raw import is_null
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.texts import Texts
from medfast.tables.wording import flag, listed

_MIN_ROWS = 5


def refuse_split_records(table: Table, target: str, dropped: Collection[str]) -> None:
    """Refuse to lose the columns that are filled only on a patient's rows without the target."""
    if target not in table or (absent := is_null(table[target])).sum() < _MIN_ROWS or absent.all():
        return
    lost, is_filled = [], np.zeros(len(absent), bool)
    for name, values in table.items():
        is_bookkeeping = name.startswith("redcap_") or name.endswith("_complete")
        blank = is_null(values)
        if blank[~absent].all() and not (blank.all() or is_bookkeeping or name in dropped):
            lost.append(name)
            is_filled |= ~blank
    if 2 * is_filled.sum() < absent.sum():  # a note on why the outcome is unknown, say
        return
    for name in filter(is_identifier_name, table):
        column = table[name]
        ids = column.codes if isinstance(column, Texts) else column
        if np.isin(ids[is_filled], ids[~absent & ~is_null(column)]).mean() > 0.5:
            raise InputError(
                f"the outcome and the predictors are on different rows: {listed(lost)} "
                f"{'is' if len(lost) == 1 else 'are'} filled only on rows without {target}. "
                f"Merge them into one row for each {name}, with the values that were known at the "
                "time of prediction (in REDCap, the first instance of a repeating form). "
                f"To do without them, pass {flag('drop', ','.join(lost))}."
            )
