"""`medfast train`."""

from typing import TYPE_CHECKING, Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_cohort
from medfast.cli.output import print_json, printable, progress_bar

if TYPE_CHECKING:
    from medfast.deployment.model import Model
    from medfast.evaluation.results import Comparison

Output = Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Name = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="Default: the winner of a comparison."),
]


def train(
    context: typer.Context,
    file: flags.File,
    output: Output,
    model: Name = None,
    as_json: flags.Json = False,
) -> None:
    """Cross-validate a model, fit it on all rows and save it."""
    options = context.obj | {"model": model, "output": output}
    seen: list[Comparison] = []
    with progress_bar() as progress:
        trained = medfast.train(file, **options, progress=progress, on_comparison=seen.append)
    (comparison,) = seen
    if as_json:
        facts = {
            "model": trained.name,
            "metrics": {name: estimate.to_dict() for name, estimate in trained.metrics.items()},
            "threshold": trained.threshold,
            "patient_rows": trained.n_patient_rows,
        }
        print_json(comparison.cohort.to_dict() | facts)
    else:
        print_cohort(comparison.cohort)
        print("", *map(printable, _describe(trained, comparison, model is None, output)), sep="\n")


def _describe(model: "Model", comparison: "Comparison", is_chosen: bool, path: str) -> list[str]:
    import textwrap
    from dataclasses import replace

    from medfast.evaluation.summary import WIDTH, score_lines

    notes = []
    if is_chosen:
        notes.append(comparison.verdict)
    elif comparison.outcome == "no_better_than_majority":
        notes.append("This model is not clearly better than the majority class.")
    if model.threshold is not None:
        notes.append(f"It predicts {model.positive} from a probability of {model.threshold:.3g}.")
    if model.n_patient_rows:
        notes.append(
            f"The model contains {model.n_patient_rows:,} patients' rows. "
            "Protect and share its file as you would the table."
        )
    scores = comparison.best_scores if is_chosen else comparison.models[model.name].scores
    title = f"{model.name}, cross-validated"
    lines = list(score_lines(title, replace(scores, metrics=model.metrics), model.positive))
    for note in notes:
        lines += ["", *textwrap.wrap(note, WIDTH, break_on_hyphens=False)]
    return [*lines, "", f"The model is in {path}"]
