"""The papers' data, which medfast does not ship.

Each loader reads the folder it is given, or the one that MEDFAST_DATA names. With neither it reads
the user's cache, and downloads what UCI offers into it. Every file is checked against the
published shape and class counts.
"""

import io
import os
import urllib.request
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import platformdirs
from numpy.typing import NDArray
from python_calamine import CalamineError

from medfast.errors import InputError
from medfast.files import atomic_write

Folder = str | os.PathLike[str] | None

UCI = "https://archive.ics.uci.edu/static/public"
KAGGLE = "https://www.kaggle.com/datasets"
MAX_BYTES = 32 << 20  # the largest file has 2 MB

CTG_CREDIT = "Cardiotocography: Campos and Bernardes, 2000, doi:10.24432/C51S4N, CC BY 4.0."
CTG_CLASSES = {1: ("normal", 1655), 2: ("suspect", 295), 3: ("pathological", 176)}
HEART_CREDIT = "Heart Failure Prediction: fedesoriano, 2021, ODbL 1.0, from the UCI heart sets."
HEART_NUMBERS = ["Age", "RestingBP", "Cholesterol", "FastingBS", "MaxHR", "Oldpeak"]
HEART_CATEGORIES = ["Sex", "ChestPainType", "RestingECG", "ExerciseAngina", "ST_Slope"]
FERTILITY_CREDIT = "Fertility: Gil and Girela, 2012, doi:10.24432/C5Z01Z, CC BY 4.0."
FERTILITY_COLUMNS = [
    "season",
    "age",
    "childhood diseases",
    "accident",
    "surgery",
    "fever",
    "alcohol",
    "smoking",
    "sitting",
]


@dataclass(frozen=True)
class PaperTable:
    """A paper's table. `y` indexes `classes`; `groups` numbers each row's recording, if known."""

    features: pd.DataFrame
    y: NDArray[np.intp]
    classes: list[str]
    credit: str
    groups: NDArray[np.intp] | None = None

    @property
    def X(self) -> NDArray[np.float64]:
        """The features as an array, for the tables that hold only numbers."""
        return np.ascontiguousarray(self.features, dtype=np.float64)


def ctg(folder: Folder = None) -> PaperTable:
    """UCI's 2,126 × 21 cardiotocograms, with the recording that each row was cut from."""
    return _load(folder, "CTG.xls", _parse_ctg, f"{UCI}/193/cardiotocography.zip")


def fetal_health(folder: Folder = None) -> PaperTable:
    """The cardiotocograms as Kaggle gives them: UCI's rows with the rates rounded.

    Either file will do. Without Kaggle's the workbook is rounded; without the workbook the
    recordings are not known.
    """
    if not (_place(folder) / "fetal_health.csv").exists():
        workbook = ctg(folder)
        return replace(workbook, features=workbook.features.round(3))
    address = f"{KAGGLE}/andrewmvd/fetal-health-classification"
    table = _load(folder, "fetal_health.csv", _parse_fetal_health, address)
    try:
        workbook = ctg(folder)
    except InputError:
        return table
    same_order = np.allclose(table.X, workbook.X, rtol=0, atol=1e-3)
    return replace(table, groups=workbook.groups if same_order else None)


def heart(folder: Folder = None) -> PaperTable:
    """Kaggle's 918 heart patients, uncleaned, under the file's own column names."""
    address = f"{KAGGLE}/fedesoriano/heart-failure-prediction"
    return _load(folder, "heart.csv", _parse_heart, address)


def fertility(folder: Folder = None) -> PaperTable:
    """UCI's 100 × 9 semen samples, unedited."""
    return _load(folder, "fertility_Diagnosis.txt", _parse_fertility, f"{UCI}/244/fertility.zip")


def _parse_ctg(file: BinaryIO) -> PaperTable:
    with pd.ExcelFile(file, engine="calamine") as workbook:
        # Both sheets end in totals, which have no class.
        data = pd.read_excel(workbook, "Data", header=1).dropna(subset="NSP")
        raw = pd.read_excel(workbook, "Raw Data").dropna(subset="NSP")
    # The counts come first under the same names as the rates, so pandas has numbered the rates.
    features = data.loc[:, "LB":"Tendency"].rename(columns=lambda name: name.removesuffix(".1"))
    if not np.array_equal(data["NSP"], raw["NSP"]):
        raise ValueError("its sheets Data and Raw Data hold different rows")
    dataset = _checked(features.astype(float), 21, data["NSP"], CTG_CLASSES, CTG_CREDIT)
    return replace(dataset, groups=pd.factorize(raw["FileName"])[0])


def _parse_fetal_health(file: BinaryIO) -> PaperTable:
    table = pd.read_csv(file).astype(float)
    target = table.pop("fetal_health")
    return _checked(table, 21, target, CTG_CLASSES, CTG_CREDIT)


def _parse_heart(file: BinaryIO) -> PaperTable:
    kinds = dict.fromkeys(HEART_NUMBERS, "float64") | dict.fromkeys(HEART_CATEGORIES, "str")
    table = pd.read_csv(file).astype(kinds)
    target = table.pop("HeartDisease")
    return _checked(table, 11, target, {0: ("healthy", 410), 1: ("diseased", 508)}, HEART_CREDIT)


def _parse_fertility(file: BinaryIO) -> PaperTable:
    table = pd.read_csv(file, names=[*FERTILITY_COLUMNS, "diagnosis"])
    target = table.pop("diagnosis")
    classes = {"N": ("normal", 88), "O": ("altered", 12)}
    return _checked(table.astype(float), 9, target, classes, FERTILITY_CREDIT)


def _checked(
    features: pd.DataFrame,
    n_columns: int,
    target: pd.Series,
    classes: dict[int, tuple[str, int]] | dict[str, tuple[str, int]],
    credit: str,
) -> PaperTable:
    """The data set, if it is the published one. `classes` maps a label to its name and count."""
    names, counts = (list(part) for part in zip(*classes.values(), strict=True))
    if features.shape != (sum(counts), n_columns):
        n_rows, found = features.shape
        raise ValueError(f"it has {n_rows} × {found} values, not {sum(counts)} × {n_columns}")
    if features.isna().any(axis=None):
        raise ValueError("it has empty cells")
    found_counts = [int((target == label).sum()) for label in classes]
    if found_counts != counts:
        raise ValueError(f"its classes have {found_counts} rows, not {counts}")
    y = pd.Index(classes).get_indexer(target)
    return PaperTable(features.reset_index(drop=True), y, names, credit)


def _named(folder: Folder) -> Folder:
    return folder or os.environ.get("MEDFAST_DATA") or None


def _place(folder: Folder) -> Path:
    return Path(_named(folder) or platformdirs.user_cache_dir("medfast")).expanduser()


def _load(
    folder: Folder, name: str, parse: Callable[[BinaryIO], PaperTable], address: str
) -> PaperTable:
    path = _place(folder) / name
    advice = f"get {name} from {address} and put it in {path.parent}"
    is_new = not path.exists()
    # Kaggle asks for an account, and someone who names a folder has not asked for the network.
    if is_new and (_named(folder) or not address.startswith(UCI)):
        raise InputError(f"{name} is missing: {advice}")
    try:
        content = _download(address, name) if is_new else path.read_bytes()
        dataset = parse(io.BytesIO(content))
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        action = "download" if is_new else "read"
        raise InputError(f"could not {action} {name} ({error}): {advice}") from error
    except (ValueError, KeyError, CalamineError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip()
        raise InputError(f"{name} is not the published file ({cause}): {advice}") from error
    if is_new:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
    return dataset


def _download(address: str, name: str) -> bytes:
    with urllib.request.urlopen(address, timeout=20) as response:
        archive = io.BytesIO(response.read(MAX_BYTES))
    with zipfile.ZipFile(archive) as files, files.open(name) as file:
        return file.read(MAX_BYTES)
