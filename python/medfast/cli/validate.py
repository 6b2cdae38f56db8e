"""`medfast validate`."""

from typing import Annotated

import typer

import medfast
from medfast.cli import table_options as table
from medfast.cli.inspect import print_findings
from medfast.cli.output import JsonFlag, print_json, printable
from medfast.cli.predict import Absent, ModelFile
from medfast.cli.study_options import Report, Seed

Target = Annotated[
    str | None, typer.Option(metavar="COL", help="The diagnosis. Default: as in training.")
]


def validate(
    model: ModelFile,
    file: table.File,
    target: Target = None,
    positive: table.Positive = None,
    group: table.Group = None,
    drop: Absent = None,
    missing: table.Missing = None,
    sheet: table.Sheet = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a saved model on another table, with intervals and each column's shift."""
    options = {k: v for k, v in locals().items() if k not in ("model", "file", "as_json")}
    from medfast.files import check_output

    check_output(report, model)
    result = medfast.load(model).validate(file, **options)
    if as_json:
        print_json(result.to_dict())
        return
    print(*map(printable, repr(result).split("\n")), sep="\n")
    print_findings(result.findings)
    print(*(f"- {printable(note)}\n" for note in result.scores.notes), sep="", end="")
    if report is not None:
        print(f"\nThe report is in {printable(report)}")
