"""Matching a new table to a model: its columns by name, and its cells as training read them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.columns import UNSEEN
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.options import Missing, Names
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.formats.raw import RawTable, as_arrow, is_null
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import find_columns, match_names, missing_codes, split
from medfast.tables.reading import Source, read_chunks
from medfast.tables.threads import map_columns
from medfast.tables.wording import counted, listed


class Intake:
    """How one table, which starts with the rows `first`, feeds one model."""

    def __init__(self, model: TrainedModel, first: RawTable, drop: Names, missing: Missing) -> None:
        self.model, names = model, first.names
        #: The table's name for each column of the training table that it has.
        self.found = match_names(model.table_columns, names)
        dropped = find_columns(drop, list(dict.fromkeys(model.table_columns + names)), "--drop")
        self.sources = {c.name: self.found.get(c.name) for c in model.columns}
        if absent := [n for n, source in self.sources.items() if not source and n not in dropped]:
            raise InputError(f"the table lacks columns that the model needs: {listed(absent, 20)}")
        self.sources |= dict.fromkeys(set(dropped) & set(self.sources))
        unknown = set(names).difference(self.found.values(), dropped)
        if twice := [name for name in self.sources.values() if f"{name}.1" in unknown]:
            raise InputError(
                f"the table has more than one column called {listed(twice)}. "
                f"To use the first, pass --drop {twice[0]}.1"
            )
        _check_positions(model, first)
        known = {self.found.get(name) for name in model.identifiers}
        self.identifiers = [
            name
            for name in names
            if name in known or (is_identifier_name(name) and name not in self.found.values())
            if name not in dropped
        ]
        self.codes = missing_codes(missing, names)
        for name, source in self.found.items():
            self.codes.setdefault(source, []).extend(model.missing_codes.get(name, ()))

    def parser(self, raw: RawTable, name: str, findings: list[Finding]) -> ColumnParser:
        """A parser of the table's column `name`, which knows its missing codes."""
        return ColumnParser(raw, name, self.codes.get(name, ()), findings)

    def read(self, raw: RawTable, findings: list[Finding]) -> Floats:
        """The model's columns × rows, as `TrainingColumn.read` gives them."""
        columns = self.model.columns
        values = np.empty((len(columns), len(raw.places)))

        def read_column(at: int) -> list[Finding]:
            noticed: list[Finding] = []
            source = self.sources[columns[at].name]
            values[at] = columns[at].read(self.parser(raw, source, noticed)) if source else np.nan
            return noticed

        # Each run of rows would say the same again.
        said = {(finding.kind, *finding.columns) for finding in findings}
        for noticed in map_columns(read_column, range(len(columns)), len(raw.places)):
            findings += [item for item in noticed if (item.kind, *item.columns) not in said]
        return values


def read_runs(
    model: TrainedModel,
    data: Source,
    findings: list[Finding],
    *,
    keep: Names,
    drop: Names,
    missing: Missing,
    sheet: str | None,
) -> Iterator[tuple[Floats, dict[str, pa.Array | pa.ChunkedArray]]]:
    """For each run of rows, what `Intake.read` gives and the columns to carry through."""
    wanted = [column.name for column in model.columns]
    has_options = any(option is not None for option in (keep, drop, missing))
    if not has_options and (values := _plain_numbers(model, data, wanted)) is not None:
        yield values, {}
        return
    verbatim = model.identifiers + split(keep, model.table_columns)
    intake, carried, n_empty = None, [], 0
    for raw in read_chunks(data, findings, sheet=sheet, wanted=wanted, verbatim=verbatim):
        if intake is None:
            intake = Intake(model, raw, drop, missing)
            carried = intake.identifiers + find_columns(keep, raw.names, "--keep")
        # Without identifiers, only its position ties a prediction to its patient.
        if intake.identifiers and not isinstance(data, pd.DataFrame):
            n_empty += int(raw.empty.sum())
            raw = raw.without_empty_rows()
        yield intake.read(raw, findings), {name: as_arrow(raw.columns[name]) for name in carried}
    if n_empty:
        message = f"Empty, and so not among the predictions: {counted(n_empty, 'row')}."
        findings.append(Finding("skipped-rows", [], message))


def pipeline_rows(model: TrainedModel, values: Floats) -> Floats:
    """Rows × columns for the pipeline, to which an unseen category is a missing one."""
    is_unseen = (values == UNSEEN) & model.ranges.is_categorical[:, None]
    return (np.where(is_unseen, np.nan, values) if is_unseen.any() else values).T


@contextmanager
def model_errors() -> Iterator[None]:
    """Report an estimator's refusal, which only absurd values or a forged model can cause."""
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"the model cannot score these rows: {error}") from error


def _plain_numbers(model: TrainedModel, data: Source, wanted: list[str]) -> Floats | None:
    """The values of a frame that holds just the model's numbers, and so needs no parsing."""
    if (
        not isinstance(data, pd.DataFrame)
        or data.index.names != [None]
        or data.columns.tolist() != wanted
        or model.ranges.is_categorical.any()
        or any(model.missing_codes.values())
        or wanted[0].isdecimal()  # positions, which `_check_positions` must see
    ):
        return None
    values = data.to_numpy().T
    is_plain = values.size and values.dtype in (float, int) and not np.isinf(values).any()
    return values.astype(float, copy=False) if is_plain else None


def _check_positions(model: TrainedModel, raw: RawTable) -> None:
    """Without a header a name is a position, which an added or removed column would shift."""
    trained, names = model.table_columns, raw.names
    if trained[0] == "1" and all(map(str.isdecimal, trained + names)):
        lengths = {int(trained[-1]), int(trained[-1]) - (trained[-1] == model.target)}
        used = [at for at, cells in enumerate(raw.columns.values(), 1) if not is_null(cells).all()]
        if not any(max(used, default=0) <= length <= len(names) for length in lengths):
            raise InputError(
                f"the table has {len(names)} columns and no header, so they cannot be matched "
                f"with the {trained[-1]} of the training table"
            )
