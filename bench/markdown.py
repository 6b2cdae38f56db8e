"""A table of timings, with medfast's ratio to the fastest peer and the targets that it missed."""

from statistics import geometric_mean
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    #: How many times faster medfast should be. None for a column that is no peer.
    target: float | None
    peak_mb: float | None = None

    def __str__(self) -> str:
        ms = 1000 * self.seconds
        text = f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"
        return text if self.peak_mb is None else f"{text} ({self.peak_mb:,.0f} MB)"


#: By cell, and then by library.
Cells = dict[str, dict[str, Timing]]
#: A cell that is named "ROW | COLUMN" goes into a grid of ratios.
GRID = " | "


def ratios(row: dict[str, Timing]) -> dict[str, float]:
    peers = {name: timing for name, timing in row.items() if name != "medfast" and timing.target}
    if "medfast" not in row:
        return {}
    return {name: timing.seconds / row["medfast"].seconds for name, timing in peers.items()}


def missed(row: dict[str, Timing]) -> str:
    short = [name for name, ratio in ratios(row).items() if ratio < (row[name].target or 0)]
    return ", ".join(f"{row[name].target:g}× {name}" for name in short)


def misses(cells: Cells) -> list[str]:
    return [cell.replace(GRID, ", ") for cell, row in cells.items() if missed(row)]


def table(title: str, notes: str, cells: Cells) -> str:
    header, *rows = _grid(cells) if GRID in next(iter(cells)) else _list(cells)
    rule = ["---", *["--:"] * (len(header) - 1)]
    parts = [
        f"\n## {title}",
        notes,
        "\n".join(f"| {' | '.join(r)} |" for r in (header, rule, *rows)),
    ]
    least = [min(found.values()) for row in cells.values() if (found := ratios(row))]
    if len(least) > 1:
        parts.append(f"Geometric mean: {geometric_mean(least):.1f}×")
    return "\n\n".join(filter(None, parts))


def _ratio(row: dict[str, Timing]) -> str:
    least = min(ratios(row).values(), default=None)
    text = "" if least is None else f"{least:,.0f}×" if least >= 20 else f"{least:.1f}×"
    return f"**{text}, short of {short}**" if (short := missed(row)) else text


def _list(cells: Cells) -> list[list[str]]:
    names = list(dict.fromkeys(name for row in cells.values() for name in row))
    rows = [["cell", *names, "ratio"]]
    rows += [
        [cell, *(str(row.get(n, "")) for n in names), _ratio(row)] for cell, row in cells.items()
    ]
    return rows if any(map(ratios, cells.values())) else [row[:-1] for row in rows]


def _grid(cells: Cells) -> list[list[str]]:
    rows, columns = (
        dict.fromkeys(each) for each in zip(*(c.split(GRID) for c in cells), strict=True)
    )

    def entry(row: dict[str, Timing]) -> str:
        return f"{row['medfast']} ({_ratio(row)})".removesuffix(" ()") if "medfast" in row else ""

    body = [
        [row, *(entry(cells.get(row + GRID + column, {})) for column in columns)] for row in rows
    ]
    return [["", *columns], *body]
