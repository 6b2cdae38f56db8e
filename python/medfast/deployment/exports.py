"""A model in a form that needs no Python. The output's name says which."""

import os
from collections.abc import Callable
from pathlib import Path

from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.finding import Finding
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.files import HTML, atomic_write, check_output
from medfast.tables.wording import listed, quoted


def _calculator(model: TrainedModel, findings: list[Finding]) -> bytes:
    from medfast.deployment.showing import ModelDescription
    from medfast.report.calculator import calculator_page

    description = ModelDescription.of(model)
    if names := [item.column.name for item in description.inputs if item.rare]:
        message = (
            f"The page lists every category, and under {MIN_PATIENTS} training patients have some "
            f"of those of {listed([*map(quoted, names)])}. Before you share it, check that none "
            "points to a person."
        )
        findings.append(Finding("rare-categories", names, message))
    return calculator_page(description).encode(errors="replace")


#: For each suffix, what makes the file's contents, and may add findings.
FORMATS: dict[str, Callable[[TrainedModel, list[Finding]], bytes]] = dict.fromkeys(
    HTML, _calculator
)


def export_model(model: TrainedModel, path: str | os.PathLike[str]) -> list[Finding]:
    """See `Model.export`."""
    if (contents_of := FORMATS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(FORMATS)}")
    check_output(path)
    findings: list[Finding] = []
    contents = contents_of(model, findings)
    with atomic_write(path) as file:
        file.write(contents)
    return findings
