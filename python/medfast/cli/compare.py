"""`medfast compare`."""

import sys

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_cohort
from medfast.cli.output import print_json, progress_bar
from medfast.files import HTML, check_output
from medfast.tables.wording import printable


def compare(
    context: typer.Context,
    file: flags.OptionalFile = None,
    report: flags.Report = None,
    export: flags.Export = None,
    as_json: flags.Json = False,
) -> None:
    """Cross-validate models on a table and rank them, with 95% intervals.

    With no FILE, runs on the breast-cancer table that scikit-learn bundles. Ctrl-C keeps the
    models that have finished.
    """
    from medfast.report.export import check_export
    from medfast.report.terminal import summary_lines

    check_output(report, file, context.obj.get("labels"), suffixes=HTML)
    check_export(export)
    with progress_bar() as progress:
        study = medfast.compare(file, progress=progress, **context.obj)
    if as_json:
        print_json(study.to_dict())
    else:
        print_cohort(study.cohort)
        print("", *map(printable, summary_lines(study)), sep="\n")
    if report is not None:  # last, so that the scores are not lost if it fails or is interrupted
        study.save_report(report)
        if not as_json:
            print(f"\nThe report is in {printable(report)}")
    if export is not None:
        study.export(export)
        if not as_json:
            print(f"\nThe figures and the Word file are in {printable(export)}")
    if study.interrupted:
        print("medfast: interrupted; the models that had finished are shown", file=sys.stderr)
        raise typer.Exit(130)
