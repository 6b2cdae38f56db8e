"""The files of SPSS, Stata, SAS and R, which label their variables and values."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from medfast.data.notation import Notation
from medfast.errors import InputError
from medfast.tables import limits
from medfast.tables.formats.frames import read_frame
from medfast.tables.formats.raw import RawTable, Request
from medfast.tables.formats.streams import refusing, section
from medfast.tables.texts import key, tidy
from medfast.tables.wording import number_text

_DAMAGED = "the file is damaged, or needs --encoding"


def read_labelled(file: pa.NativeFile, kind: str, path: Path | None, request: Request) -> RawTable:
    """A file that pyreadstat's `read_<kind>` takes. `path` is where it lies, if on a disk."""
    import pyreadstat

    def read(**options: Any) -> Any:
        file.seek(0)
        return getattr(pyreadstat, f"read_{kind}")(file, encoding=request.encoding, **options)

    with refusing(_DAMAGED):
        meta = read(metadataonly=True)[1]
        limits.check_limit(meta.number_columns * (meta.number_rows or 0), limits.MAX_CELLS, "cells")
        # SPSS's codes are kept for the model to learn. Stata's and SAS's are no numbers.
        frame, meta = read(**({"user_missing": True} if kind == "sav" else {}))
        value_labels = meta.value_labels
        if kind in ("sas7bdat", "xport") and (catalog := _find_catalog(path)):
            value_labels = pyreadstat.read_sas7bcat(catalog)[1].value_labels
    declared = []
    for name in frame:
        if meta.readstat_variable_types.get(name) == "float" and frame[name].dtype == float:
            frame[name] = frame[name].astype(np.float32).astype(str).astype(float)  # as typed
        # A transport file gives a format with its width: YESNO1.
        style = meta.variable_to_label.get(name, "")
        labels = value_labels.get(style) or value_labels.get(style.rstrip(".0123456789"), {})
        ranges = [(r["lo"], r["hi"]) for r in meta.missing_ranges.get(name, ())]
        declared.append(_notation(frame[name], meta.column_names_to_labels[name], labels, ranges))
    raw = read_frame(frame)
    return replace(raw, declared=dict(zip(raw.names, declared, strict=True)))


def read_rds(file: pa.NativeFile) -> RawTable:
    """A data frame that R's `saveRDS` wrote."""
    try:
        import rdata
    except ImportError as error:
        raise InputError("reading R's files needs: pip install rdata") from error

    declared: dict[str, Notation] = {}

    def labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
        column = pd.Series(values)
        labels = {}
        if (codes := attributes.get("labels")) is not None:  # a vector whose names are the labels
            names = codes.coords[codes.dims[0]].values.tolist()
            labels = dict(zip(codes.values.tolist(), names, strict=True))
        ranges = [(code, code) for code in attributes.get("na_values", ())]
        ranges += [tuple(attributes["na_range"])] if "na_range" in attributes else []
        column.attrs["notation"] = _notation(
            column, attributes.get("label", [""])[0], labels, ranges
        )
        return column

    def frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
        for name, column in columns.items():
            if isinstance(column, pd.Series):
                declared[tidy(name)] = column.attrs["notation"]
        plain = {
            name: np.asarray(c) if tidy(name) in declared else c for name, c in columns.items()
        }
        return rdata.conversion.dataframe_constructor(plain, attributes)

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": frame,
        "haven_labelled": labelled,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D").values,
        "POSIXct": lambda time, _: (
            pd.to_datetime(np.ma.filled(time * 1.0, np.nan), unit="s").values
        ),
    }
    with refusing(_DAMAGED), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of each class that is read as its parent, as a tibble is
        parsed = rdata.parser.parse_data(section(file).read(), extension=".rds")
        content = rdata.conversion.convert(parsed, classes)
    if not isinstance(content, pd.DataFrame):
        raise InputError("the R file holds no data frame. Write one with saveRDS.")
    raw = read_frame(content.reset_index(drop=True))
    return replace(raw, declared={**raw.declared, **declared})


def _notation(
    column: pd.Series, label: str | None, labels: Mapping[Any, str], ranges: list[tuple[Any, Any]]
) -> Notation:
    """A column is categorical if most of its values have labels. A pain score labels its ends."""
    distinct = column.dropna().unique().tolist() if labels or ranges else []
    missing = {low for low, high in ranges if low == high}
    missing |= {value for value in distinct for low, high in ranges if low <= value <= high}
    values = set(distinct) - missing - {""}
    return Notation(
        label=tidy(label or ""),
        missing=sorted(map(_code, missing)),
        value_labels={_code(code): tidy(text) for code, text in labels.items() if text.strip()},
        is_coded=2 * len(values.intersection(labels)) > len(values),
    )


def _code(value: str | float) -> str:
    return key(value) if isinstance(value, str) else number_text(value)


def _find_catalog(path: Path | None) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    near = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    return next(filter(Path.is_file, near), None)
