"""Tables as programs hold them besides frames: arrays, records, dictionaries, and X with y."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.errors import InputError
from medfast.tables.formats.raw import unique_names


def as_frame(table: Any) -> Any:
    """A pandas frame, or one that Arrow can stream. An array's columns are x0, x1, …"""
    if isinstance(table, pd.DataFrame) or (
        hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns")
    ):
        return table
    try:
        if isinstance(table, Mapping | pd.Series):
            is_one_row = not any(pd.api.types.is_list_like(cell) for _, cell in table.items())
            return pd.DataFrame([dict(table)] if is_one_row else table)
        if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
            return pd.DataFrame(list(table))
        if isinstance(table, list | tuple | np.ndarray) and np.ndim(table) == 2:
            return pd.DataFrame(table).add_prefix("x")
    except (ValueError, TypeError) as error:
        raise InputError(f"this {type(table).__name__} is not a table: {error}") from error
    raise InputError(
        "a table is a path or a data frame, an array of two dimensions, a dictionary or a list "
        f"of them, not {type(table).__name__}"
    )


def with_labels(table: Any, labels: Any) -> tuple[pd.DataFrame, str]:
    """X and y as one frame, matched by position as in scikit-learn, and the name of y in it."""
    frame = as_frame(table)
    frame = frame if isinstance(frame, pd.DataFrame) else pa.table(frame).to_pandas()
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if np.shape(labels) != (len(frame),):
        raise InputError(
            f"y must hold one label for each of the {len(frame):,} rows, "
            f"and its shape is {np.shape(labels)}"
        )
    wanted = getattr(labels, "name", None)
    name = unique_names(
        [*map(str, frame.columns), "target" if wanted in (None, "") else str(wanted)]
    )[-1]
    return frame.assign(**{name: pd.Series(labels).array}), name
