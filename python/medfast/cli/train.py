"""`medfast train`."""

from typing import TYPE_CHECKING, Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_cohort
from medfast.cli.output import print_json, progress_bar
from medfast.tables.wording import printable

if TYPE_CHECKING:
    from medfast.comparison import Study
    from medfast.deployment.model import Model

Output = Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Name = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="Default: the one that a study recommends."),
]


def train(
    context: typer.Context,
    file: flags.File,
    output: Output,
    model: Name = None,
    report: flags.Report = None,
    export: flags.Export = None,
    as_json: flags.Json = False,
) -> None:
    """Cross-validate a model, fit it on all rows and save it."""
    options = context.obj | {"model": model, "output": output, "report": report, "export": export}
    seen: list[Study] = []
    with progress_bar() as progress:
        trained = medfast.train(file, **options, progress=progress, on_comparison=seen.append)
    (study,) = seen
    if as_json:
        facts = {
            "model": trained.name,
            "metrics": {name: estimate.to_dict() for name, estimate in trained.metrics.items()},
            "verdict": study.verdict,
            "caveats": study.caveats,
            "threshold": trained.threshold,
            "patient_rows": trained.n_patient_rows,
        } | (trained.operating_point.to_dict() if trained.operating_point else {})
        print_json(study.cohort.to_dict() | facts | study.comparisons())
    else:
        print_cohort(study.cohort)
        print("", *map(printable, _describe(trained, study, output)), sep="\n")
        if report is not None:
            print(f"The report is in {printable(report)}")
        if export is not None:
            print(f"The figures and the Word file are in {printable(export)}")


def _describe(model: "Model", study: "Study", path: str) -> list[str]:
    from medfast.report.terminal import comparison_blocks, conclusion_lines, headline_lines
    from medfast.report.text_layout import wrap

    notes = list(study.notes)
    if study.cohort.periods:
        notes.append("The saved model is fitted on all rows, the later ones too.")
    if model.endpoint:
        notes.append(f"The model gives the risk of {model.target} {model.endpoint}.")
    if model.n_patient_rows:
        notes.append(
            f"The model contains {model.n_patient_rows:,} patients' rows. "
            "Protect and share its file as you would the table."
        )
    lines = [*conclusion_lines(study), "", *headline_lines(study)]
    for block in comparison_blocks(study):
        lines += ["", *block]
    for note in notes:
        lines += ["", *wrap(note)]
    return [*lines, "", f"The model is in {path}"]
