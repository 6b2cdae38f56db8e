"""`medfast inspect`, and the description of a cohort that other commands print too."""

import shutil
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

import medfast
from medfast.cli import flags
from medfast.cli.output import print_json
from medfast.tables.wording import printable

if TYPE_CHECKING:
    from medfast.data.finding import Finding
    from medfast.tables.audit.cohort import Cohort


def inspect(context: typer.Context, file: flags.File, as_json: flags.Json = False) -> None:
    """Show each column's role, the classes, and anything that would leak into a score."""
    cohort = medfast.inspect(file, **context.obj)
    if as_json:
        print_json(cohort.to_dict())
    else:
        print_cohort(cohort, columns=True)


def print_cohort(cohort: "Cohort", *, columns: bool = False) -> None:
    """Print the size, the classes and the findings, and with `columns` a line for each column."""
    n_rows, n_features = cohort.features.shape
    print(f"{n_rows:,} rows, {n_features:,} of {len(cohort.columns):,} columns used as features")
    positive = "" if cohort.positive is None else f"; positive: {cohort.positive}"
    print(printable(f"Target {cohort.outcome_in_words}{positive}"))
    if columns:
        print()
        _print_columns(cohort)
    print_findings(cohort.findings)


def print_findings(findings: Iterable["Finding"]) -> None:
    """Print each finding as an item of a list."""
    width = min(shutil.get_terminal_size().columns, 100)
    wrapper = textwrap.TextWrapper(width, "- ", "  ", break_on_hyphens=False)
    if items := [wrapper.fill(printable(finding.message)) for finding in findings]:
        print("", *items, sep="\n")


def _print_columns(cohort: "Cohort") -> None:
    # Rich's tables take seconds to lay out thousands of rows.
    from rich.cells import cell_len

    from medfast.tables.audit.roles import NO_EVIDENCE

    names = [printable(column.name) for column in cohort.columns]
    width = min(max(len("column"), *map(cell_len, names)), 40)
    role_width = max(len(column.role) for column in cohort.columns)
    print(f"{'column':{width}}  {'kind':11}  {'role':{role_width}}  used  {'missing':>9}  values")
    for name, column in zip(names, cohort.columns, strict=True):
        used = "yes" if column.used else "" if column.role == "target" else "no"
        padded = name + " " * (width - cell_len(name))
        line = (
            f"{padded}  {column.kind:11}  {column.role:{role_width}}  {used:4}  {column.missing:9,}"
        )
        print(printable(f"{line}  {column.values}").rstrip())
        if column.role not in ("target", "unused") and column.evidence != NO_EVIDENCE:
            print(printable(f"{'':{width}}  ({column.evidence})"))
