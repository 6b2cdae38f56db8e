"""The fields of `medfast.options` as a command's flags."""

from collections.abc import Collection
from dataclasses import Field, fields, make_dataclass
from typing import Annotated, Any

import typer
from typer.core import TyperCommand
from typer.main import get_command

_FILE = typer.Argument(
    metavar="FILE",
    help="CSV, Excel, SPSS, Stata, SAS, rds, ARFF or Parquet, also zipped; - for standard input.",
    show_default=False,
)
File = Annotated[str, _FILE]
OptionalFile = Annotated[str | None, _FILE]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that train wrote.")]
Report = Annotated[str | None, typer.Option(metavar="OUT.html", help="Write the report.")]
Export = Annotated[
    str | None, typer.Option(metavar="DIR", help="Write the figures, and the report for Word.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def taking(*groups: Any, only: Collection[str] = ()) -> type[TyperCommand]:
    """A kind of command with a flag for each option of these dataclasses, or for `only` some.

    The command finds their values in `context.obj`, as keywords for its Python call.
    """
    options = [field for group in groups for field in fields(group) if field.metadata]
    flags = [_flag(field) for field in options if not only or field.name in only]

    class Command(TyperCommand):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            holder = typer.Typer(add_completion=False)
            holder.command()(make_dataclass("Flags", flags))
            self.params = [*get_command(holder).params, *self.params]

    return Command


def _flag(field: Field[Any]) -> tuple[str, Any, Any]:
    flag = field.metadata["flag"]
    name = f"--{field.name.replace('_', '-')}"  # given, so that a switch gets no --no-name
    option = typer.Option(
        name, metavar=flag.metavar, help=flag.help, expose_value=False, callback=_keep
    )
    kind = list[str] if flag.type is list else flag.type
    return field.name, Annotated[kind | None, option], field.default


def _keep(context: typer.Context, param: typer.CallbackParam, value: Any) -> None:
    context.ensure_object(dict)[param.name] = value
