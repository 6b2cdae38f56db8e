"""Confusion matrices as pictures: true classes in rows, shaded by each row's shares."""

import math
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.data.disclosure import WITHHELD
from medfast.report import phrases
from medfast.report.canvas import (
    FULL,
    HALF,
    INK,
    LINE,
    MUTED,
    PALETTE,
    Margins,
    framed,
    plain,
    styled,
    text_width,
    wrapped,
)

SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f8fa", PALETTE[0]])
MAX_COUNTED = 15  # classes; with more, a cell has no room for its count
MAX_NAMED = 50
_GAP = 0.08  # between panels, as a share of one


@styled
def draw_matrices(matrices: Mapping[str, ArrayLike], classes: Sequence[str]) -> Figure:
    """Confusion matrices by title. A row of NaN is withheld."""
    tables = {title: np.asarray(matrix, float) for title, matrix in matrices.items()}
    if len(classes) > MAX_COUNTED:
        return _heat_map(*next(iter(tables.items())), classes)
    per_row = min(3 if len(classes) == 2 and len(tables) != 4 else 2, len(tables))
    n_rows = -(-len(tables) // per_row)
    is_half = len(tables) == 1 and len(classes) <= 4 and text_width(map(plain, classes)) < 0.9
    width = HALF if is_half else FULL
    rows = [wrapped(name, 26, 2) for name in classes]
    left = text_width(rows) + 0.55
    panel = min((width - left - 0.05) / (per_row + _GAP * (per_row - 1)), 1.4 * len(classes))
    if (columns := _column_names(classes, panel / len(classes))) is None:
        columns = list(ascii_uppercase[: len(classes)])
        rows = [f"{name} ({letter})" for name, letter in zip(rows, columns, strict=True)]
    else:
        left -= 0.25  # no letters follow the names
    titles = [wrapped(title, int(panel / 0.085), 2) for title in tables]
    top, bottom = LINE * _n_lines(titles) + 0.12, LINE * _n_lines(columns) + 0.3
    tall = 2.4 if is_half else max(0.36 * len(classes), 1.1)
    right = width - left - panel * (per_row + _GAP * (per_row - 1))
    figure, all_axes = framed(
        width,
        n_rows * (top + tall + bottom),
        Margins(left, right, top, bottom),
        (n_rows, per_row),
        wspace=_GAP,
        hspace=(top + bottom) / tall,
    )
    for place, (axes, title, counts) in enumerate(
        zip(all_axes, titles, tables.values(), strict=False)
    ):
        _draw_counts(axes, counts)
        axes.set_title(title, weight="bold")
        axes.set_xticks(range(len(classes)), columns)
        axes.set_xlabel("Predicted")
        axes.set_yticks([])
        if place % per_row == 0:
            axes.set_yticks(range(len(classes)), rows)
            axes.set_ylabel("True")
    for unused in all_axes[len(tables) :]:
        unused.remove()
    return figure


def _column_names(classes: Sequence[str], room: float) -> list[str] | None:
    """The names, whole and broken only between words, if they fit columns this wide."""
    names = [wrapped(name, max(int(room / 0.072), 3), 3) for name in classes]
    is_whole = all(a.split() == plain(b, 99).split() for a, b in zip(names, classes, strict=True))
    return names if is_whole and text_width(names) < room - 0.04 else None


def _n_lines(labels: Sequence[str]) -> int:
    return 1 + max(label.count("\n") for label in labels)


def _shares(counts: Floats) -> Floats:
    return np.nan_to_num(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300))


def _draw_counts(axes: Axes, counts: Floats) -> None:
    shares, edges = _shares(counts), np.arange(len(counts) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=SHADES, vmin=0, vmax=1, ec="white", lw=1.5)
    axes.invert_yaxis()
    size = 8 if len(counts) <= 10 else 6.5
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.6 else INK if count > 0 else MUTED
        text = WITHHELD if math.isnan(count) else phrases.count(count)
        axes.text(column, row, text, ha="center", va="center", color=ink, size=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _heat_map(title: str, counts: Floats, classes: Sequence[str]) -> Figure:
    places = range(0, len(classes), -(-len(classes) // MAX_NAMED))
    names = [plain(classes[place], 24) for place in places]
    room = text_width(names, 6) + 0.35
    figure, (axes,) = framed(FULL, 5.6 + room, Margins(room, 0.9, 0.3, room))
    image = axes.imshow(
        _shares(counts), SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none"
    )
    key = axes.inset_axes((1.02, 0, 0.025, 1))
    figure.colorbar(image, key, format=PercentFormatter(1), label="Share of the true class")
    axes.set_xticks(places, names, rotation=90)
    axes.set_yticks(places, names)
    axes.tick_params(length=0, labelsize=6)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Predicted", ylabel="True")
    axes.set_title(plain(title, 60), weight="bold")
    return figure
