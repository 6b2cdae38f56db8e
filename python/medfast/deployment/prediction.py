"""Predictions for a table of any length, a batch of rows at a time."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.arrays import Floats, Mask
from medfast.data.finding import Finding
from medfast.data.label_types import typed_classes
from medfast.deployment.intake import model_errors, pipeline_rows, probabilities_of, read_values
from medfast.deployment.outputs import SUFFIXES, in_digits, write_tables
from medfast.deployment.row_warnings import row_warnings
from medfast.deployment.trained import TrainedModel
from medfast.deployment.units import RangeCheck, refuse_changed_units
from medfast.files import check_output
from medfast.options import PredictOptions
from medfast.tables.formats.raw import Cells, unique_names
from medfast.tables.reading import Source
from medfast.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH_CELLS = 2**21


class _Batch(NamedTuple):
    """Some rows: as `read_values` gives them, and as the pipeline takes them."""

    values: Floats
    carried: dict[str, Cells]
    rows: Floats
    is_refused: Mask


def predict_frame(model: TrainedModel, data: Source, options: PredictOptions) -> pd.DataFrame:
    """See `Model.predict`."""
    findings: list[Finding] = []
    labels = typed_classes(model.classes, model.label_type)
    parts = map(_decoded, _tables(model, data, options, labels, findings))
    table = pa.concat_tables(parts, promote_options="permissive")
    frame = table.to_pandas(use_threads=False)
    if isinstance(data, pd.DataFrame) and data.index.names == [None]:
        frame.index = data.index
    if model.label_type != "text" and table["prediction"].null_count:  # pandas' nullable type
        frame["prediction"] = pd.array(table["prediction"].to_pylist(), pd.array(labels).dtype)
    if findings:
        frame.attrs["findings"] = [finding.message for finding in findings]
    return frame


def predict_probabilities(model: TrainedModel, data: Source, options: PredictOptions) -> Floats:
    """See `Model.predict_proba`."""
    parts = []
    for batch in _batches(model, data, options, []):
        parts.append(probabilities_of(model, batch.rows))
        parts[-1][batch.is_refused] = np.nan
    return np.vstack(parts)


def predict_file(
    model: TrainedModel,
    data: Source,
    output: str | os.PathLike[str] | None,
    options: PredictOptions,
    plot: str | os.PathLike[str] | None = None,
) -> list[Finding]:
    """See `Model.predict_file`."""
    findings: list[Finding] = []
    if model.endpoint is not None:
        risk = f"probability_{model.positive} is the risk of {model.target} {model.endpoint}."
        findings.append(Finding("horizon", [], risk))
    check_output("/dev/stdout" if output is None else output, data, suffixes=SUFFIXES)
    if plot is None:
        write_tables(_tables(model, data, options, model.classes, findings), output)
        return findings
    from medfast.deployment.explanation_plot import PICTURES, ContributionPlot

    check_output(plot, data, output, suffixes=PICTURES)
    picture = ContributionPlot(model)
    write_tables(_tables(model, data, options, model.classes, findings, picture.add), output)
    picture.save(plot)
    return findings


def plot_contributions(
    model: TrainedModel, data: Source, row: int | None, options: PredictOptions
) -> "Figure":
    """See `Model.plot_contributions`."""
    from medfast.deployment.explanation_plot import ContributionPlot

    picture = ContributionPlot(model, row)
    for batch in _batches(model, data, options, []):
        picture.add(batch.rows)
    return picture.figure()


def _batches(
    model: TrainedModel, data: Source, options: PredictOptions, findings: list[Finding]
) -> Iterator[_Batch]:
    """The last one waits for the check of the ranges, so a short table gives all or nothing."""
    step = max(_BATCH_CELLS // (len(model.pipeline.transform.sources) + len(model.classes)), 1)
    ranges = RangeCheck(model)
    waiting: list[_Batch] = []
    for values, carried in read_values(model, data, options, findings):
        ranges.add(values)
        for start in range(0, values.shape[1], step):
            yield from waiting
            own = values[:, start : start + step]
            copied = {name: cells.slice(start, step) for name, cells in carried.items()}
            rows = pipeline_rows(model, own)
            waiting = [_Batch(own, copied, rows, model.lacks_too_much(rows))]
    findings += ranges.findings()
    if not options.extrapolate:
        refuse_changed_units(findings)
    yield from waiting


def _tables(
    model: TrainedModel,
    data: Source,
    options: PredictOptions,
    labels: Any,
    findings: list[Finding],
    on_rows: Callable[[Floats], None] | None = None,
) -> Iterator[pa.Table]:
    """The output for each batch, whose predictions are among the classes' `labels`."""
    reasons, pipeline = None, model.pipeline
    if options.explain:
        from medfast.deployment.explanation import Reasons  # which brings SciPy

        reasons = Reasons(model)
    n_warned = n_refused = 0
    for values, carried, rows, is_refused in _batches(model, data, options, findings):
        with model_errors():
            scores = {"probability": probabilities_of(model, rows)} | pipeline.details(rows)
        decided = pipeline.decide(scores["probability"])
        mask = is_refused if is_refused.any() else None
        columns = {"prediction": pa.DictionaryArray.from_arrays(decided, labels, mask=mask)}
        for kind, table in scores.items():
            for name, column in zip(model.classes, table.T, strict=True):
                columns[f"{kind}_{name}"] = pa.array(column, mask=mask)
        columns["warning"] = row_warnings(model, values, is_refused)
        if reasons:
            columns |= reasons.columns(rows, decided, is_refused)
        if on_rows:
            on_rows(rows)
        n_warned += int(np.count_nonzero(columns["warning"].indices))
        n_refused += int(is_refused.sum())
        # A carried column gives way if it is called "prediction" too.
        names = unique_names([*columns, *carried])[len(columns) :] + list(columns)
        yield pa.table([*carried.values(), *columns.values()], names)
    if n_warned:
        message = f"Filled in or unlike training, as `warning` says: {counted(n_warned, 'row')}."
        findings.append(Finding("outside-training", [], message))
    if n_refused:
        message = f"No prediction, for lack of most predictors: {counted(n_refused, 'row')}."
        findings.append(Finding("too-few-values", [], message))


def _decoded(part: pa.Table) -> pa.Table:
    """Without dictionaries, which pandas would make categorical."""
    columns = in_digits(part).columns
    for at, cells in enumerate(columns):
        if pa.types.is_dictionary(cells.type):
            kind = cells.type.value_type
            columns[at] = cells.cast(pa.large_string() if pa.types.is_string(kind) else kind)
    return pa.table(columns, part.column_names)
