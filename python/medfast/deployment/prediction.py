"""Predictions for a table of any length, a run of rows at a time."""

import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.intake import model_errors, pipeline_rows, read_runs
from medfast.deployment.outputs import write_csv
from medfast.deployment.trained import TrainedModel
from medfast.files import atomic_write, check_output
from medfast.tables.formats.raw import unique_names
from medfast.tables.reading import Source
from medfast.tables.wording import counted, listed

_BATCH_CELLS = 2**21


def predict_frame(model: TrainedModel, data: Source, **options: Any) -> pd.DataFrame:
    """See `Model.predict`."""
    findings: list[Finding] = []
    parts = list(_predict(model, data, findings, **options))
    if isinstance(data, pd.DataFrame) and data.index.names == [None]:
        index = data.index
    else:
        index = pd.RangeIndex(sum(map(len, parts)))
    table = pa.concat_tables(map(_decoded, parts), promote_options="permissive")
    frame = table.to_pandas().set_axis(index)
    if findings:
        frame.attrs["findings"] = [finding.message for finding in findings]
    return frame


def predict_probabilities(model: TrainedModel, data: Source) -> Floats:
    """See `Model.predict_proba`."""
    names = [f"probability_{name}" for name in model.classes]
    parts = _predict(model, data, [], keep=None, drop=None, missing=None, sheet=None)
    return np.vstack([np.column_stack([part[name].to_numpy() for name in names]) for part in parts])


def predict_file(
    model: TrainedModel, data: Source, output: str | os.PathLike[str] | None, **options: Any
) -> list[Finding]:
    """See `Model.predict_file`."""
    findings: list[Finding] = []
    check_output(output, data)
    with nullcontext(sys.stdout.buffer) if output is None else atomic_write(output) as file:
        for count, part in enumerate(_predict(model, data, findings, **options)):
            write_csv(part, file, header=count == 0)
        file.flush()
    return findings


def _predict(
    model: TrainedModel, data: Source, findings: list[Finding], **options: Any
) -> Iterator[pa.Table]:
    step = max(_BATCH_CELLS // (len(model.pipeline.transform.sources) + len(model.classes)), 1)
    n_warned = 0
    for values, carried in read_runs(model, data, findings, **options):
        for start in range(0, values.shape[1], step):
            batch = values[:, start : start + step]
            results = _results(model, pipeline_rows(model, batch))
            results["warning"] = _warnings(model, batch)
            n_warned += int(np.count_nonzero(results["warning"].indices))
            # A carried column gives way if it is called "prediction" too.
            names = unique_names([*results, *carried])[len(results) :] + list(results)
            copied = (_in_digits(cells.slice(start, step)) for cells in carried.values())
            yield pa.table([*copied, *results.values()], names)
    if n_warned:
        message = f"Unlike the training rows, and marked under warning: {counted(n_warned, 'row')}."
        findings.append(Finding("outside-training", [], message))


def _decoded(part: pa.Table) -> pa.Table:
    kinds = (pa.large_string() if pa.types.is_dictionary(t) else t for t in part.schema.types)
    return part.cast(pa.schema(zip(part.column_names, kinds, strict=True)))


def _in_digits(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A workbook holds record numbers as floats, which would be written as 1.23456789012e+11."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
    return cells


def _results(model: TrainedModel, rows: Floats) -> dict[str, Any]:
    pipeline = model.pipeline
    with model_errors():
        shares = {"probability": pipeline.predict_proba(rows)}
        shares |= pipeline.details(rows)
    decided = pa.DictionaryArray.from_arrays(pipeline.decide(shares["probability"]), model.classes)
    return {"prediction": decided} | {
        f"{what}_{name}": pa.array(column)
        for what, table in shares.items()
        for name, column in zip(model.classes, table.T, strict=True)
    }


def _warnings(model: TrainedModel, values: Floats) -> pa.DictionaryArray:
    """For each row, in words, what the training rows did not have. The first level is none."""
    flags = model.ranges.exclude(values)
    is_blank = np.isnan(values).all(axis=0)
    marked = flags.any(axis=0)
    # Few patterns occur, so each is put into words once.
    packed = np.ascontiguousarray(np.packbits(flags[:, marked], axis=0).T)
    patterns, places = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    texts = ["", "no values"]
    for pattern in patterns:
        bits = np.unpackbits(np.frombuffer(pattern.tobytes(), np.uint8)).tolist()
        columns = list(itertools.compress(model.columns, bits))
        parts = {
            "outside training range": [c.name for c in columns if c.categories is None],
            "unseen category": [c.name for c in columns if c.categories is not None],
        }
        texts.append(
            "; ".join(f"{what}: {listed(names)}" for what, names in parts.items() if names)
        )
    codes = np.array(is_blank, np.int32)
    codes[marked] = places + 2
    return pa.DictionaryArray.from_arrays(codes, texts)
