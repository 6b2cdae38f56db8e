"""`medfast reproduce`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.output import print_json
from medfast.tables.wording import printable

if TYPE_CHECKING:
    from medfast.papers.reproduction import Reproduction

COLOURS = {"not reproduced": "red", "slower": "red", "not reported": "dim"}


def reproduce(
    paper: Annotated[
        str | None, typer.Argument(help="ctg, in-rnn, heart or fertility. [default: all four]")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder with the papers' files. [default: MEDFAST_DATA, or else the UCI files "
            "are downloaded into your cache]",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a report with the figures.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Run the papers' protocols, and set each reported figure beside ours."""
    from rich.console import Console

    with Console(stderr=True).status("Running the papers' protocols"):
        result = medfast.reproduce(paper, data=data, report=report)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_claims(result)
    for name, reason in result.skipped.items():
        print(f"medfast: skipped {name}: {printable(reason)}", file=sys.stderr)


def _print_claims(result: "Reproduction") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from medfast.papers.claims import RULE

    console = Console(markup=False, highlight=False, emoji=False)
    for name, paper in result.papers.items():
        console.print(f"{name}: {paper.title} ({paper.authors})", style="bold")
        numbers = (Column(h, justify="right", no_wrap=True) for h in ("reported", "measured", "sd"))
        verdicts = Column("verdict", no_wrap=True)
        table = Table("", *numbers, verdicts, box=box.SIMPLE_HEAD, collapse_padding=True)
        for claim in paper.claims:
            *cells, verdict = claim.cells()
            table.add_row(*cells, Text(verdict, COLOURS.get(verdict, "green")))
        console.print(table, paper.conclusion, "", sep="\n")
    console.print(RULE, style="dim")
