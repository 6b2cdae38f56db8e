"""The `medfast` command: argument parsing and printing only.

Each command imports what it needs inside its function, so that `--help` stays quick.
"""

import atexit
import gc
import io
import sys

import typer

from medfast.cli import (
    compare,
    export,
    info,
    inspect,
    predict,
    reproduce,
    score,
    show,
    train,
    update,
    validate,
)
from medfast.cli.flags import taking
from medfast.errors import InputError
from medfast.options import (
    CompareOptions,
    PredictOptions,
    StudyOptions,
    TableOptions,
    UpdateKeywords,
    ValidateKeywords,
)
from medfast.tables.wording import printable

app = typer.Typer(
    help="From a clinical table to a diagnosis classifier with a score that can be trusted.",
    add_completion=False,
    # Rich's help doubles the start-up time, and its tracebacks can print patients' rows.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
)
app.command(cls=taking(TableOptions, CompareOptions))(compare.compare)
app.command(cls=taking(TableOptions))(inspect.inspect)
app.command(cls=taking(TableOptions, StudyOptions))(train.train)
app.command()(show.show)
app.command()(export.export)
app.command(cls=taking(PredictOptions))(predict.predict)
_VALIDATING = taking(TableOptions, CompareOptions, only=ValidateKeywords.__annotations__)
app.command(cls=_VALIDATING)(validate.validate)
app.command(cls=_VALIDATING)(score.score)
app.command(cls=taking(TableOptions, StudyOptions, only=UpdateKeywords.__annotations__))(
    update.update
)
app.command()(reproduce.reproduce)
app.command()(info.info)


def run() -> None:
    """Run the command, and turn a user's mistake into a short message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Searching the imported libraries for cycles, as Python does at exit, takes a quarter second.
    atexit.register(gc.freeze)
    # So do the searches that importing them sets off, at the default of one in 700 allocations.
    gc.set_threshold(50_000)
    try:
        app()
    except (InputError, OSError, ImportError) as error:  # the last: a wrong MEDFAST_ISA, say
        message = "\n- ".join(map(printable, str(error).split("\n- ")))  # one for each column
        print(f"medfast: {message}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("medfast: out of memory", file=sys.stderr)
        sys.exit(1)
