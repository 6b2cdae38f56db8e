"""`medfast export`."""

from typing import Annotated

import typer

import medfast
from medfast.cli import flags
from medfast.cli.inspect import print_findings
from medfast.files import check_output
from medfast.tables.wording import printable

Output = Annotated[
    str, typer.Option("--output", "-o", metavar="OUT.html|OUT.onnx", help="The file to write.")
]


def export(model: flags.ModelFile, output: Output) -> None:
    """Write a saved model as a calculator that works offline, or for an ONNX runtime."""
    check_output(output, model)
    findings = medfast.load(model).export(output)
    print(f"The model is in {printable(output)}")
    print_findings(findings)
