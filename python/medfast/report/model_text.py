"""A model's description as plain text."""

from collections.abc import Iterator

from rich.cells import cell_len

from medfast.report import model_words
from medfast.report.description import Description
from medfast.report.exhibits import Exhibit, Listing, Table
from medfast.report.model_sections import ModelSections
from medfast.report.text_layout import WIDTH, paragraphs, with_interval, wrap
from medfast.stats.metrics import METRICS

_MAX_CELL = 32
_ASCII = str.maketrans("−–", "--")


def model_lines(model: Description) -> list[str]:
    """All of it. No line is to be printed before its control characters are spelled out."""
    scores = [f"  {METRICS[n].title:23}{with_interval(e, n)}" for n, e in model.metrics.items()]
    blocks = [
        wrap(" ".join(model_words.overview(model))),
        ["Scores on held-out rows, with 95% intervals:", *scores],
    ]
    for heading, items in ModelSections(model, is_page=False):
        blocks.append([heading, "-" * len(heading), *paragraphs(*map(_item_lines, items))])
    return paragraphs(*blocks)


def _item_lines(item: str | Exhibit) -> list[str]:
    if isinstance(item, Listing):
        return [*wrap(item.caption), "", *item.text.split("\n")]
    if isinstance(item, Table):
        return [*wrap(item.caption), "", *_table_lines(item)]
    return wrap(item) if isinstance(item, str) else []


def _table_lines(table: Table) -> Iterator[str]:
    """A long cell keeps all its text, and the rest of its row moves to the next line."""
    frame = table.frame
    rows = [[frame.index.name, *frame.columns], *frame.itertuples(name=None)]
    rows = [[row[0], *(cell.translate(_ASCII) for cell in row[1:])] for row in rows]
    widths = [
        max((cell_len(cell) for cell in cells if cell_len(cell) <= _MAX_CELL), default=0) + 2
        for cells in zip(*rows, strict=True)
    ]
    widths[0] = min(widths[0], max(WIDTH - sum(widths[1:]), 12))
    for row in rows:
        line, start = "", 2
        for cell, width in zip(row, widths, strict=True):
            if cell_len(line) >= start - 1 and line:
                yield line
                line = ""
            line += " " * (start - cell_len(line)) + cell
            start += width
        yield line.rstrip()
