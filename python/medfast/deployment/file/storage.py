"""Saving a model, and loading it without running anything that the file says."""

import os
import re

from medfast.deployment.file import version1
from medfast.deployment.file.consistency import check_model
from medfast.deployment.file.container import read_container, write_container
from medfast.deployment.file.contents import MODEL
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError

#: Each turns the contents of its version into those of the next.
_MIGRATIONS = {1: version1.migrate}
_OTHER_FORMAT = re.compile(
    r"(?i)\.([ct]sv|xlsx?|ods|parquet|arff|sav|dta|rds|json|html?|pdf|docx|onnx|pmml|gz|zip)$"
)


def check_model_name(path: str | os.PathLike[str] | None) -> None:
    """Refuse a name that promises another format, and may be that of the user's data."""
    if path is not None and _OTHER_FORMAT.search(os.fspath(path)):
        raise InputError(f"cannot write {path}: a model has a format of its own. Use .medfast")


def write_model(model: TrainedModel, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all."""
    check_model_name(path)
    write_container(path, MODEL.write(model))


def read_model(path: str | os.PathLike[str]) -> TrainedModel:
    """Read a model of any released format version, and check that it works."""
    try:
        version, content = read_container(path)
        while version in _MIGRATIONS:
            version, content = version + 1, _MIGRATIONS[version](content)
        model: TrainedModel = MODEL.read(content)
        check_model(model)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # The checksum was right, so someone else wrote this, and it can be wrong in any way.
        reason = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise InputError(
            f"{path} is not a valid model, or needs a newer medfast ({reason})"
        ) from error
    return model
