"""`medfast inspect`, and the description of a cohort that other commands print too."""

import shutil
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

import medfast
from medfast.cli import flags
from medfast.cli.output import print_json, printable

if TYPE_CHECKING:
    from medfast.data.finding import Finding
    from medfast.tables.audit.cohort import Cohort


def inspect(context: typer.Context, file: flags.File, as_json: flags.Json = False) -> None:
    """Show a table's columns, its classes, and anything that would leak into a score."""
    cohort = medfast.inspect(file, **context.obj)
    if as_json:
        print_json(cohort.to_dict())
    else:
        print_cohort(cohort, columns=True)


def print_cohort(cohort: "Cohort", *, columns: bool = False) -> None:
    """Print the size, the classes and the findings, and with `columns` a line for each column."""
    n_rows, n_features = cohort.features.shape
    print(f"{n_rows:,} rows, {n_features:,} of {len(cohort.columns):,} columns used as features")
    classes = ", ".join(f"{name} ({count:,})" for name, count in cohort.class_counts.items())
    positive = "" if cohort.positive is None else f"; positive: {cohort.positive}"
    print(printable(f"Target {cohort.target}: {classes}{positive}"))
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

    roles = {cohort.group: "group", cohort.target: "target"}
    names = [printable(column.name) for column in cohort.columns]
    width = min(max(len("column"), *map(cell_len, names)), 40)
    print(f"{'column':{width}}  {'kind':11}  {'role':8}  {'missing':>9}  values")
    for name, column in zip(names, cohort.columns, strict=True):
        role = roles.get(column.name, "feature" if column.used else "left out")
        padded = name + " " * (width - cell_len(name))
        line = f"{padded}  {column.kind:11}  {role:8}  {column.missing:9,}  {column.values}"
        print(printable(line).rstrip())
