"""Predictions for a table of any length, a run of rows at a time."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.arrays import Floats, Mask, Rows
from medfast.data.finding import Finding
from medfast.data.label_types import typed_classes
from medfast.deployment.intake import model_errors, pipeline_rows, read_values
from medfast.deployment.outputs import SUFFIXES, in_digits, write_tables
from medfast.deployment.trained import TrainedModel
from medfast.deployment.units import RangeCheck
from medfast.errors import InputError
from medfast.files import check_output
from medfast.options import PredictOptions
from medfast.tables.formats.raw import unique_names
from medfast.tables.reading import Source
from medfast.tables.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from medfast.deployment.explanation import Reasons

_BATCH_CELLS = 2**21
_MAX_NAMED = 100


def predict_frame(model: TrainedModel, data: Source, options: PredictOptions) -> pd.DataFrame:
    """See `Model.predict`."""
    findings: list[Finding] = []
    parts = list(_predict(model, data, options, findings))
    if isinstance(data, pd.DataFrame) and data.index.names == [None]:
        index = data.index
    else:
        index = pd.RangeIndex(sum(map(len, parts)))
    table = pa.concat_tables(map(_decoded, parts), promote_options="permissive")
    frame = table.to_pandas().set_axis(index)
    if model.label_type != "text":
        frame["prediction"] = _as_labels(model, frame["prediction"])
    if findings:
        frame.attrs["findings"] = [finding.message for finding in findings]
    return frame


def _as_labels(model: TrainedModel, classes: pd.Series) -> Any:
    """Predictions in the type of the training labels; or pandas' nullable one if need be."""
    labels = typed_classes(model.classes, model.label_type)
    codes = pd.Index(model.classes).get_indexer(classes)
    return labels[codes] if codes.min() >= 0 else pd.array(labels).take(codes, allow_fill=True)


def predict_probabilities(model: TrainedModel, data: Source, options: PredictOptions) -> Floats:
    """See `Model.predict_proba`."""
    names = [f"probability_{name}" for name in model.classes]
    parts = _predict(model, data, replace(options, explain=False), [])
    return np.vstack([np.column_stack([part[name].to_numpy() for name in names]) for part in parts])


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
        write_tables(_predict(model, data, options, findings), output)
        return findings
    from medfast.deployment.explanation_plot import PICTURES, ContributionPlot

    check_output(plot, data, output, suffixes=PICTURES)
    picture = ContributionPlot(model)
    write_tables(_predict(model, data, options, findings, picture.add), output)
    picture.save(plot)
    return findings


def plot_contributions(
    model: TrainedModel, data: Source, row: int | None, options: PredictOptions
) -> "Figure":
    """See `Model.plot_contributions`."""
    from medfast.deployment.explanation_plot import ContributionPlot

    picture = ContributionPlot(model, row)
    for _ in _predict(model, data, replace(options, explain=False), [], picture.add):
        pass
    return picture.figure()


def _predict(
    model: TrainedModel,
    data: Source,
    options: PredictOptions,
    findings: list[Finding],
    on_rows: Callable[[Floats], None] | None = None,
) -> Iterator[pa.Table]:
    reasons = _reasons(model) if options.explain else None
    step = max(_BATCH_CELLS // (len(model.pipeline.transform.sources) + len(model.classes)), 1)
    ranges, n_warned, n_refused = RangeCheck(model), 0, 0
    # The last part waits for the check of the ranges, so a short table gives all or nothing.
    waiting: list[pa.Table] = []
    for values, carried in read_values(model, data, options, findings):
        ranges.add(values)
        for start in range(0, values.shape[1], step):
            batch = values[:, start : start + step]
            rows = pipeline_rows(model, batch)
            is_refused = model.lacks_too_much(rows)
            results, decided = _results(model, rows, is_refused)
            results["warning"] = _warnings(model, batch, is_refused)
            if reasons:
                results |= reasons.columns(rows, decided, is_refused)
            if on_rows:
                on_rows(rows)
            n_warned += int(np.count_nonzero(results["warning"].indices))
            n_refused += int(is_refused.sum())
            # A carried column gives way if it is called "prediction" too.
            names = unique_names([*results, *carried])[len(results) :] + list(results)
            copied = (cells.slice(start, step) for cells in carried.values())
            yield from waiting
            waiting = [pa.table([*copied, *results.values()], names)]
    if (changed := [*ranges.findings()]) and not options.extrapolate:
        causes = " ".join(finding.message for finding in changed[:5])
        more = f" So are {counted(len(changed) - 5, 'more column')}." if changed[5:] else ""
        raise InputError(
            f"{causes}{more} Convert the values or, if they are right, pass --extrapolate."
        )
    findings += changed
    if n_warned:
        message = f"Filled in or unlike training, as `warning` says: {counted(n_warned, 'row')}."
        findings.append(Finding("outside-training", [], message))
    if n_refused:
        message = f"No prediction, for lack of most predictors: {counted(n_refused, 'row')}."
        findings.append(Finding("too-few-values", [], message))
    yield from waiting


def _reasons(model: TrainedModel) -> "Reasons":
    from medfast.deployment.explanation import Reasons  # which brings SciPy

    return Reasons(model)


def _decoded(part: pa.Table) -> pa.Table:
    columns = (
        cells.cast(pa.large_string()) if pa.types.is_dictionary(cells.type) else cells
        for cells in in_digits(part).columns
    )
    return pa.table([*columns], part.column_names)


def _results(model: TrainedModel, rows: Floats, is_refused: Mask) -> tuple[dict[str, Any], Rows]:
    """The columns of the prediction and its scores, and the predicted classes' codes."""
    pipeline, mask = model.pipeline, is_refused if is_refused.any() else None
    with model_errors():
        scores = {"probability": pipeline.predict_proba(rows)} | pipeline.details(rows)
    decided = pipeline.decide(scores["probability"])
    prediction = pa.DictionaryArray.from_arrays(decided, model.classes, mask=mask)
    columns = {"prediction": prediction} | {
        f"{what}_{name}": pa.array(column, mask=mask)
        for what, table in scores.items()
        for name, column in zip(model.classes, table.T, strict=True)
    }
    return columns, decided


def _warnings(model: TrainedModel, values: Floats, is_refused: Mask) -> pa.DictionaryArray:
    """For each row, in words, what was filled in or is unlike training. The first level is none."""
    is_outside, is_blank = model.ranges.exclude(values), np.isnan(values)
    marked = np.flatnonzero((is_outside | is_blank).any(axis=0))
    # Few patterns occur, so each is put into words once.
    flags = np.vstack([is_outside[:, marked], is_blank[:, marked]])
    packed = np.ascontiguousarray(np.packbits(flags, axis=0).T)
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, places = np.unique(patterns, return_index=True, return_inverse=True)
    names, is_categorical = model.pipeline.schema.names, model.ranges.is_categorical
    texts = [""]
    for row in marked[firsts]:
        parts = {
            "no prediction, too few values; blank" if is_refused[row] else "filled in": is_blank[
                :, row
            ],
            "outside training range": is_outside[:, row] & ~is_categorical,
            "unseen category": is_outside[:, row] & is_categorical,
        }
        named = {what: [names[at] for at in which.nonzero()[0]] for what, which in parts.items()}
        text = "; ".join(f"{what}: {listed(n, _MAX_NAMED)}" for what, n in named.items() if n)
        texts.append("no values" if is_blank[:, row].all() else text)
    codes = np.zeros(values.shape[1], np.int32)
    codes[marked] = places + 1
    return pa.DictionaryArray.from_arrays(codes, texts)
