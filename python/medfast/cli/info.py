"""`medfast info`."""

import medfast
from medfast.cli import flags
from medfast.cli.output import print_json


def info(as_json: flags.Json = False) -> None:
    """Show the version, the instruction set in use and the number of threads."""
    facts = medfast.info()
    if as_json:
        print_json(facts)
    else:
        for name, value in facts.items():
            print(f"{name:8} {value}")
