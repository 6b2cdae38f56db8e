"""`medfast score`."""

from typing import Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.validate import print_validation

Risk = Annotated[str, typer.Option(metavar="COL", help="The predicted risks, from 0 to 1.")]
Target = Annotated[
    str | None, typer.Option(metavar="COL", help="The diagnosis. Default: last column.")
]


def score(
    context: typer.Context,
    file: flags.File,
    risk: Risk,
    target: Target = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
) -> None:
    """Validate a column of risks from any source, such as a published score."""
    result = medfast.score(file, target, risk=risk, report=report, **context.obj)
    print_validation(result, report, as_json)
