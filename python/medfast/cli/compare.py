"""`medfast compare`."""

import sys
from typing import Annotated, Any

import typer

import medfast
from medfast.cli import table_options as table
from medfast.cli.inspect import print_cohort
from medfast.cli.output import JsonFlag, print_json, printable, progress_bar
from medfast.cli.study_options import Report, option, with_study_options
from medfast.files import check_output

Prevalence = Annotated[float | None, option("P", "Give PPV and NPV at this prevalence, as 0.05.")]
Subgroup = Annotated[list[str] | None, option("COL[,COL]", "Score each level of these columns.")]


@with_study_options
def compare(
    file: table.OptionalFile = None,
    *,
    prevalence: Prevalence = None,
    subgroup: Subgroup = None,
    report: Report = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Cross-validate models on a table and rank them, with 95% intervals.

    With no FILE, runs on the breast-cancer table that scikit-learn bundles. Ctrl-C keeps the
    models that have finished.
    """
    from medfast.evaluation.summary import summary_lines

    check_output(report, file)
    with progress_bar() as progress:
        study = medfast.compare(
            file, prevalence=prevalence, subgroup=subgroup, progress=progress, **options
        )
    if as_json:
        print_json(study.to_dict())
    else:
        print_cohort(study.cohort)
        print("", *map(printable, summary_lines(study)), sep="\n")
    if report is not None:  # last, so that the scores are not lost if it fails or is interrupted
        study.save_report(report)
        if not as_json:
            print(f"\nThe report is in {printable(report)}")
    if study.interrupted:
        print("medfast: interrupted; the models that had finished are shown", file=sys.stderr)
        raise typer.Exit(130)
