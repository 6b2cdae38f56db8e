"""Matching a new table to a model: its columns by name, and its cells as training read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.notation import Notation
from medfast.data.training_columns import UNSEEN
from medfast.deployment.new_cells import read_feature
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.options import Missing, Names, PredictOptions, ReadOptions
from medfast.tables.cells.missing import named_codes
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.cells.pressure import take_half
from medfast.tables.cells.table import refuse_all
from medfast.tables.formats.raw import Cells, RawTable, Request
from medfast.tables.formats.sources import Source, read_runs
from medfast.tables.identifiers import is_identifier_name
from medfast.tables.names import find_columns, match_names
from medfast.tables.threads import map_columns
from medfast.tables.wording import flag, listed


class Intake:
    """How one table, which starts with the rows `first`, feeds one model."""

    def __init__(self, model: TrainedModel, first: RawTable, drop: Names, missing: Missing) -> None:
        self.model, self.features, names = model, model.pipeline.schema.features, first.names
        trained = [*dict.fromkeys([*model.table_columns, *model.pipeline.schema.names])]
        #: The table's name for each column of the training table that it has.
        self.found = match_names(trained, names)
        dropped = find_columns(drop, [*dict.fromkeys(trained + names)], "--drop")
        #: For each feature that is not dropped, the table's column.
        self.sources: dict[str, str] = {}
        absent = []
        for feature in self.features:
            name, whole = feature.name, feature.notation.source
            if name in dropped or whole in dropped:
                continue
            if source := self.found.get(name) or self.found.get(whole):
                self.sources[name] = source
            else:
                absent.append(whole or name)
        if absent:
            lacking = listed([*dict.fromkeys(absent)], 20)
            raise InputError(f"the table lacks columns that the model needs: {lacking}")
        unknown = set(names).difference(self.found.values(), dropped)
        if twice := [name for name in self.sources.values() if f"{name}.1" in unknown]:
            raise InputError(
                f"the table has more than one column called {listed(twice)}. "
                f"To use the first, pass {flag('drop', f'{twice[0]}.1')}"
            )
        if "0" in unknown and trained[0] == "1" and all(map(str.isdecimal, trained)):
            raise InputError("the columns are numbered from 0, but were from 1 in training")
        known = {self.found.get(name) for name in model.identifiers}
        self.identifiers = [
            name
            for name in names
            if name in known or (is_identifier_name(name) and name not in self.found.values())
            if name not in dropped
        ]
        self.codes = named_codes(missing, first, [*dict.fromkeys([*names, *self.sources])])

    def parser(self, raw: RawTable, source: str, trained: Notation, name: str = "") -> ColumnParser:
        """A parser of a column, with the missing codes of training, of its file and of the user."""
        cells, own = raw.columns[source], raw.declared.get(source, Notation())
        if trained.source and source == self.found.get(trained.source):
            cells, own = take_half(cells, trained.half), replace(own, half=trained.half)
            own = replace(own, source=source)
        else:
            name = source
        own = replace(own, missing=trained.missing + own.missing)
        return ColumnParser(raw, name, cells, self.codes.add_to(own, name))

    def read(self, raw: RawTable, findings: list[Finding]) -> Floats:
        """The model's columns × rows, as `read_feature` gives them."""
        values = np.full((len(self.features), len(raw)), np.nan)

        def read_column(at: int) -> ColumnParser | InputError:
            feature = self.features[at]
            parser = self.parser(raw, self.sources[feature.name], feature.notation, feature.name)
            try:
                values[at] = read_feature(feature, self.model.columns[at], parser)
            except InputError as error:
                return error
            return parser

        present = [at for at, feature in enumerate(self.features) if feature.name in self.sources]
        results = map_columns(read_column, present, len(raw))
        refuse_all(result for result in results if isinstance(result, InputError))
        # Each run of rows would say the same again.
        said = {(finding.kind, *finding.columns) for finding in findings}
        for parser in results:
            if isinstance(parser, ColumnParser):
                findings += [f for f in parser.findings if (f.kind, *f.columns) not in said]
                self.codes.count(parser.name, parser.notation.source, parser.n_blanked)
        return values


def request_for(model: TrainedModel, options: ReadOptions, target: str | None = None) -> Request:
    """What the model knows of a table: of one to score if there is a `target`, else to predict."""
    features = model.pipeline.schema.features
    wanted = [feature.notation.source or feature.name for feature in features]
    return Request(
        sheet=options.sheet and str(options.sheet),
        encoding=options.encoding,
        wanted=[*dict.fromkeys([*wanted, target] if target else wanted)],
        header=model.table_columns,
        categories={*model.class_of}.union(*(feature.categories or () for feature in features)),
        is_streamed=target is None,
    )


def read_values(
    model: TrainedModel, data: Source, options: PredictOptions, findings: list[Finding]
) -> Iterator[tuple[Floats, dict[str, Cells]]]:
    """For each run of rows, what `Intake.read` gives and the columns to carry through."""
    has_options = any(value is not None for value in (options.keep, options.drop, options.missing))
    if not has_options and (values := _plain_numbers(model, data)) is not None:
        yield values, {}
        return
    intake, carried = None, []
    for raw in read_runs(data, request_for(model, options), findings):
        if intake is None:
            intake = Intake(model, raw, options.drop, options.missing)
            carried = intake.identifiers + find_columns(options.keep, raw.names, "--keep")
        yield intake.read(raw, findings), {name: raw.columns[name] for name in carried}
    findings += intake.codes.findings() if intake else ()


def pipeline_rows(model: TrainedModel, values: Floats) -> Floats:
    """Rows × columns for the pipeline, to which an unseen category is a missing one."""
    is_unseen = (values == UNSEEN) & model.ranges.is_categorical[:, None]
    return (np.where(is_unseen, np.nan, values) if is_unseen.any() else values).T


def probabilities_of(model: TrainedModel, rows: Floats) -> Floats:
    """Rows × classes. Loading tried only one row, which reaches few of a tree's leaves."""
    with model_errors():
        probabilities = model.pipeline.predict_proba(rows)
        if not (probabilities.min() >= 0 and abs(probabilities.sum(axis=1) - 1).max() < 1e-4):
            raise ValueError("it gives no probabilities")
    return probabilities


@contextmanager
def model_errors(action: str = "score these rows") -> Iterator[None]:
    """Report a model's failure, which only absurd values or an edited file can cause."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        raise InputError(f"the model cannot {action}: {error}") from error


def _plain_numbers(model: TrainedModel, data: Source) -> Floats | None:
    """The values of a frame that holds just the model's numbers, and so needs no parsing."""
    if (
        not isinstance(data, pd.DataFrame)
        or data.index.names != [None]
        or data.columns.tolist() != model.pipeline.schema.names
        or model.ranges.is_categorical.any()
        or model.missing_codes
    ):
        return None
    values = data.to_numpy().T
    is_plain = values.size and values.dtype in (float, int) and not np.isinf(values).any()
    return values.astype(float, copy=False) if is_plain else None
