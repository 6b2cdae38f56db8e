"""The files of SPSS, Stata, SAS and R, which label their variables and values."""

import subprocess
import sys
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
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
#: SPSS's dictionary comes first in its file, and is far shorter than this.
_DICTIONARY_BYTES = 2**25
_READ_DICTIONARY = (
    "import io, sys, pyreadstat; "
    "pyreadstat.read_sav(io.BytesIO(sys.stdin.buffer.read()), True, output_format='dict')"
)


def read_labelled(file: pa.NativeFile, kind: str, path: Path | None, request: Request) -> RawTable:
    """A file that pyreadstat's `read_<kind>` takes. `path` is where it lies, if on a disk."""
    import pyreadstat

    def read(**options: Any) -> Any:
        file.seek(0)
        return getattr(pyreadstat, f"read_{kind}")(file, encoding=request.encoding, **options)

    if kind == "sav":
        _try_dictionary(file)
    with refusing(_DAMAGED), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of repeated names, which are renamed
        meta = read(metadataonly=True)[1]
        width = meta.number_columns
        limits.check_limit(width * (meta.number_rows or 0), limits.MAX_CELLS, "cells")
        # SPSS's codes are kept for the model to learn. Stata's and SAS's are no numbers.
        options = {"user_missing": True} if kind == "sav" else {}
        # Not every file states its number of rows.
        frame, meta = read(row_limit=limits.MAX_CELLS // max(width, 1) + 1, **options)
        limits.check_limit(frame.size, limits.MAX_CELLS, "cells")
    is_sas = kind in ("sas7bdat", "xport")
    value_labels = _read_catalog(path, request) if is_sas else meta.value_labels
    declared = []
    with refusing(_DAMAGED):
        for name in meta.column_names:
            if meta.readstat_variable_types.get(name) == "float" and frame[name].dtype == float:
                frame[name] = frame[name].astype(np.float32).astype(str).astype(float)  # as typed
            style = meta.variable_to_label.get(name, "")
            labels = value_labels.get(_format_name(style) if is_sas else style, {})
            ranges = [(r["lo"], r["hi"]) for r in meta.missing_ranges.get(name, ())]
            title = meta.column_names_to_labels[name]
            declared.append(_notation(frame[name], title, labels, ranges))
    raw = read_frame(frame)
    return replace(raw, declared=dict(zip(raw.names, declared, strict=True)))


def _try_dictionary(file: pa.NativeFile) -> None:
    """Some damaged value labels crash pyreadstat, so another process reads them first."""
    start = section(file).read(min(file.size(), _DICTIONARY_BYTES))
    command = [sys.executable, "-P", "-c", _READ_DICTIONARY]
    status = subprocess.run(command, input=start, capture_output=True).returncode
    # A crash is negative, or on Windows huge. The real reading will report any mere exception.
    if status not in range(256):
        raise InputError("the file is damaged: its value labels cannot be read")


def _read_catalog(path: Path | None, request: Request) -> dict[str, Mapping[Any, str]]:
    """The value labels of each format. SAS keeps them in a file of their own."""
    import pyreadstat

    near = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    if not (catalog := next(filter(Path.is_file, near), None)):
        return {}
    with refusing(f"{catalog}, which holds the value labels, is damaged or needs --encoding"):
        formats = pyreadstat.read_sas7bcat(catalog, request.encoding)[1].value_labels
    return {_format_name(name): labels for name, labels in formats.items()}


def _format_name(style: str) -> str:
    """YESNO, of a format that is given with its point or its width: YESNO. or yesno1."""
    return style.rstrip(".0123456789").upper()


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

    n_expanded = 0

    def sequence(name: bytes, state: Any) -> Any:
        nonlocal n_expanded  # R stores 1:n as three numbers, whatever n is
        n_expanded += int(state.value[0])
        limits.check_limit(n_expanded, limits.MAX_CELLS, "cells")
        return rdata.parser.DEFAULT_ALTREP_MAP[name](state)

    compact = {name: partial(sequence, name) for name in (b"compact_intseq", b"compact_realseq")}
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
        parsed = rdata.parser.parse_data(
            section(file).read(),
            altrep_constructor_dict={**rdata.parser.DEFAULT_ALTREP_MAP, **compact},
            extension=".rds",
        )
        content = rdata.conversion.convert(parsed, classes)
    if not isinstance(content, pd.DataFrame):
        raise InputError("the R file holds no data frame. Write one with saveRDS.")
    limits.check_limit(content.size, limits.MAX_CELLS, "cells")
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
