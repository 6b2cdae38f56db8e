"""Paragraphs, estimates and tables as plain text that fits 80 columns."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS

WIDTH = 79
_MAX_LABEL = 15


def metric_table(
    heading: str,
    names: Sequence[str],
    rows: Iterable[tuple[str, dict[str, Estimate]]],
    width: int = 21,
) -> Iterator[str]:
    """A column for each of the metrics `names`, and a line for each label and its estimates."""
    titles = "".join(f"{METRICS[name].title:{width}}" for name in names)
    yield f"  {heading:{_MAX_LABEL}}{titles}".rstrip()
    for label, metrics in rows:
        if cell_len(label) >= _MAX_LABEL or not label.isprintable():  # a line of its own
            yield from wrap(label, "  ")
            label = ""
        cells = "".join(f"{with_interval(metrics[name], name):{width}}" for name in names)
        yield f"  {set_cell_size(label, _MAX_LABEL)}{cells}".rstrip()


def with_interval(estimate: Estimate, metric: str) -> str:
    """An estimate with the digits of that metric."""
    digits, dash = METRICS[metric].digits, " to " if METRICS[metric].style == "signed" else "-"
    value, low, high = (f"{number:z.{digits}f}" for number in vars(estimate).values())
    if math.isnan(estimate.value):
        return "not estimated"
    return value if math.isnan(estimate.low) else f"{value} ({low}{dash}{high})"


def paragraphs(*blocks: Iterable[str]) -> list[str]:
    """The lines of the blocks that have any, with a blank line between two."""
    return [line for block in map(list, blocks) if block for line in ("", *block)][1:]


def wrap(text: str, start: str = "") -> list[str]:
    """Lines of text, the first after `start` and the others in line with it."""
    return textwrap.TextWrapper(WIDTH, start, " " * len(start), break_on_hyphens=False).wrap(text)
