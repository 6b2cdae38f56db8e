"""A model in a form that needs no Python. The output's name says which."""

import os
from collections.abc import Callable
from pathlib import Path

from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.finding import Finding
from medfast.deployment.intake import model_errors
from medfast.deployment.showing import ModelDescription
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.files import HTML, atomic_write, check_output
from medfast.tables.wording import listed, quoted


def _calculator(model: TrainedModel) -> bytes:
    from medfast.report.calculator import calculator_page

    return calculator_page(ModelDescription.of(model)).encode(errors="replace")


def _onnx(model: TrainedModel) -> bytes:
    try:
        from medfast.deployment.onnx.conversion import to_onnx
    except ModuleNotFoundError as error:
        raise InputError("writing ONNX needs: pip install onnx") from error
    return to_onnx(model)


#: For each suffix, what makes the file's contents.
FORMATS: dict[str, Callable[[TrainedModel], bytes]] = {
    **dict.fromkeys(HTML, _calculator),
    ".onnx": _onnx,
}


def export_model(model: TrainedModel, path: str | os.PathLike[str]) -> list[Finding]:
    """See `Model.export`."""
    if (contents_of := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(FORMATS)}")
    check_output(path)
    with model_errors("be exported, and its file may have been edited"):
        contents, findings = contents_of(model), _rare_categories(model)
    with atomic_write(path) as file:
        file.write(contents)
    return findings


def _rare_categories(model: TrainedModel) -> list[Finding]:
    names = [item.column.name for item in ModelDescription.of(model).inputs if item.rare]
    message = (
        f"The file lists every category, and under {MIN_PATIENTS} training patients have some "
        f"of those of {listed([*map(quoted, names)])}. Before you share it, check that none "
        "points to a person."
    )
    return [Finding("rare-categories", names, message)] if names else []
