"""`medfast update`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_findings
from medfast.cli.output import print_json
from medfast.cli.validate import Absent, Negative, Target
from medfast.tables.wording import printable

if TYPE_CHECKING:
    from medfast.deployment.model import Model
    from medfast.deployment.trained import Recalibration
    from medfast.deployment.validation import Validation

Output = Annotated[str, typer.Option("--output", "-o", metavar="NEW", help="The file to write.")]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Go on though a column is outside its range.")
]


def update(
    context: typer.Context,
    model: flags.ModelFile,
    file: flags.File,
    output: Output,
    target: Target = None,
    negative: Negative = None,
    drop: Absent = None,
    extrapolate: Extrapolate = False,
    as_json: flags.Json = False,
) -> None:
    """Recalibrate a saved model to another site, with scores before and after."""
    from medfast.files import check_output

    check_output(output, model)
    seen: list[Validation] = []
    options = context.obj | {"negative": negative, "drop": drop, "extrapolate": extrapolate}
    new = medfast.load(model).update(
        file, target, output=output, on_validation=seen.append, **options
    )
    (before,), record = seen, new.recalibration
    assert record is not None
    if as_json:
        print_json(_facts(new, record, before))
        return
    print(*map(printable, _describe(new, record, before)), sep="\n")
    print_findings(before.findings)
    print(f"\nThe model is in {printable(output)}")


def _facts(new: "Model", record: "Recalibration", before: "Validation") -> dict[str, Any]:
    from medfast.stats.scores import plain

    validated = before.to_dict()
    return {
        **{key: validated[key] for key in ("rows", "model", "target", "classes", "positive")},
        "slope": record.calibration.slope,
        "offsets": dict(zip(new.classes, record.calibration.offsets.tolist(), strict=True)),
        "threshold": new.threshold,
        "before": plain(record.before),
        "after": plain(new.metrics),
        "caveats": record.caveats(new.metrics),
        "findings": validated["findings"],
    }


def _describe(new: "Model", record: "Recalibration", before: "Validation") -> list[str]:
    from medfast.report.text_layout import paragraphs, wrap
    from medfast.report.validation_text import before_and_after

    slope, offsets = record.calibration.slope, record.calibration.offsets
    text = f"{new.name} is recalibrated on {len(before.labels):,} rows. The new log-odds"
    if len(offsets) == 2:
        place = new.classes.index(new.positive or new.classes[1])
        shift = offsets[place] - offsets[1 - place]
        text += f" of {new.classes[place]} are {slope:.3g} times the old ones, plus {shift:z.3g}."
    else:
        text += f" are {slope:.3g} times the old ones, plus an offset for each class."
    if new.threshold is not None:
        aim = f", set again for a sensitivity of {new.sensitivity:.3g}" if new.sensitivity else ""
        text += f" A row is called {new.positive} from a probability of {new.threshold:.3g}{aim}."
    caveats = [line for caveat in record.caveats(new.metrics) for line in wrap(caveat, "! ")]
    return paragraphs([*wrap(text), *caveats], before_and_after(record.before, new.metrics))
