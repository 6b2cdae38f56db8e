"""Putting names, cells and counts into messages."""

import shlex
from collections.abc import Sequence


def listed(items: Sequence[object], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(_shortened(str(item), 80) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a cell cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(text: str) -> str:
    """A cell or a name in quotes."""
    return f'"{_shortened(text, 40)}"'


def counted(count: int, noun: str) -> str:
    """For instance "1 row" or "2,126 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(name: str, value: str) -> str:
    """An option as it can be pasted into a shell."""
    return f"--{name} {shlex.quote(value)}"


def number_text(value: float) -> str:
    """The shortest text that gives the value back, so that 1.0 is "1"."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
