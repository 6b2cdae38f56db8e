"""`medfast show`."""

import medfast
from medfast.cli import flags
from medfast.cli.output import print_json
from medfast.files import HTML, check_output
from medfast.tables.wording import printable


def show(model: flags.ModelFile, report: flags.Report = None, as_json: flags.Json = False) -> None:
    """Print a saved model: its inputs, its equation or rules, and an example.

    The report has the same, with plots.
    """
    check_output(report, model, suffixes=HTML)
    description = medfast.load(model).show()
    if as_json:
        print_json(description.to_dict())
    else:
        print(description)
    if report is not None:
        description.save_report(report)
        if not as_json:
            print(f"\nThe report is in {printable(report)}")
