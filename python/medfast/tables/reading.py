"""Reading a table: from any format to cells, and from cells to typed columns."""

import numpy as np
import pandas as pd

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.options import Missing, Names, TableOptions
from medfast.tables.cells.parser import Values
from medfast.tables.cells.table import TypedTable, parse_table, to_frame
from medfast.tables.formats.raw import RawTable, Request
from medfast.tables.formats.sources import Source as Source
from medfast.tables.formats.sources import read_runs
from medfast.tables.texts import Texts
from medfast.tables.threads import map_columns


def read_table(
    path: Source,
    *,
    sheet: str | None = None,
    missing: Missing = None,
    encoding: str | None = None,
    categorical: Names = None,
    literal: Names = None,
) -> pd.DataFrame:
    """Read a table as people keep it, with its titles, footers, markers and spellings.

    Parameters
    ----------
    path : path or frame
        CSV, TSV, Excel, ods, SPSS, Stata, SAS, rds, ARFF or Parquet, also in gzip or zip, known
        by its content; "-" for standard input; or a pandas or Polars frame.
    sheet : str, optional
        The sheet of a workbook or the member of an archive, where several hold tables.
    missing : str, number, list or dict, optional
        Further values that mean missing: `-9`, `"chol=0"` or `{"chol": 0}`.
    encoding : str, optional
        The encoding of the file's text, such as "cp1250". By default it is detected.
    categorical : str or list of str, optional
        Columns whose numbers are codes.
    literal : str or list of str, optional
        Columns in which a far-out -9 or 999 is real, and not a code for missing.

    Returns
    -------
    DataFrame
        Columns of int64, float64, `str` or datetime64, or `category` where numbers are codes.
        `attrs["findings"]` lists in words what was skipped, merged or interpreted, and
        `attrs["labels"]` has the variable labels, if there are any.

    Examples
    --------
    >>> import pandas as pd
    >>> cells = pd.DataFrame({"crp": ["<5", "12,5", "n/a"], "smoker": ["Yes", "yes ", "yes"]})
    >>> read_table(cells)
        crp smoker
    0   5.0    yes
    1  12.5    yes
    2   NaN    yes
    """
    findings: list[Finding] = []
    options = TableOptions(
        sheet=sheet, missing=missing, encoding=encoding, categorical=categorical, literal=literal
    )
    typed = read_typed(path, options, findings)
    columns = [*typed.columns.values()]
    n_rows = len(columns[0])
    table = dict(zip(typed.columns, map_columns(_whole, columns, n_rows), strict=True))
    coded = {name for name, notation in typed.notations.items() if notation.is_coded}
    digits = {name for name in coded if _has_digits(table[name])}
    frame = to_frame(table, n_rows, digits)
    if findings:
        frame.attrs["findings"] = [finding.message for finding in findings]
    if labels := {name: n.label for name, n in typed.notations.items() if n.label}:
        frame.attrs["labels"] = labels
    return frame


def read_typed(source: Source, options: TableOptions, findings: list[Finding]) -> TypedTable:
    """The whole table, with each column parsed as what it holds."""
    wanted = [] if options.target is None else [str(options.target)]
    request = Request(options.sheet and str(options.sheet), options.encoding, wanted)
    return parse_table(read_whole(source, request, findings), options, findings)


def read_whole(source: Source, request: Request, findings: list[Finding]) -> RawTable:
    """The rows that are not empty."""
    (run,) = read_runs(source, request, findings)
    if not len(raw := run.without_empty_rows()):
        raise InputError("the table has no rows")
    return raw


def _has_digits(values: Values) -> bool:
    """Whether categories would be taken for numbers if their frame were read again."""
    return isinstance(values, Texts) and any(text[:1].isdigit() for text in values.sample)


def _whole(values: Values) -> Values:
    if isinstance(values, Texts) or values.dtype != float or not values[0].is_integer():
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values
