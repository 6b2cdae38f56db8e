"""`medfast validate`."""

from dataclasses import fields
from typing import Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_findings
from medfast.cli.output import print_json, printable
from medfast.options import ReadOptions

_READING = (field.name for field in fields(ReadOptions))
FLAGS = ("positive", "group", "time", "horizon", "censored", "seed", *_READING)
Target = Annotated[
    str | None, typer.Option(metavar="COL", help="The diagnosis. Default: as in training.")
]
Absent = Annotated[
    list[str] | None,
    typer.Option("--drop", metavar="COL[,COL]", help="Features to take as missing in every row."),
]
Negative = Annotated[
    list[str] | None, typer.Option(metavar="V[,V]", help="The labels that mean no disease.")
]


def validate(
    context: typer.Context,
    model: flags.ModelFile,
    file: flags.File,
    target: Target = None,
    negative: Negative = None,
    drop: Absent = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
) -> None:
    """Score a saved model on another table, with intervals and each column's shift."""
    from medfast.files import check_output

    check_output(report, model)
    result = medfast.load(model).validate(
        file, target, negative=negative, drop=drop, report=report, **context.obj
    )
    if as_json:
        print_json(result.to_dict())
        return
    print(*map(printable, repr(result).split("\n")), sep="\n")
    print_findings([finding for finding in result.findings if finding.kind != "unit-change"])
    print(*(f"- {printable(note)}\n" for note in result.scores.notes), sep="", end="")
    if report is not None:
        print(f"\nThe report is in {printable(report)}")
