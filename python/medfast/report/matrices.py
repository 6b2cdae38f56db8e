"""Confusion matrices as pictures."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from medfast.report.canvas import FULL, HALF, INK, MUTED, PALETTE, panels, plain, styled

SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f8fa", PALETTE[0]])


@styled
def draw_matrices(matrices: Mapping[str, ArrayLike], classes: Sequence[str]) -> Figure:
    """Confusion matrices by title, true classes in rows, shaded by each row's shares."""
    n_classes = len(classes)
    per_row = 3 if n_classes == 2 and len(matrices) not in (1, 2, 4) else 2
    if len(matrices) > 1:
        figure, all_axes = panels(len(matrices), per_row, FULL, 1.4 + 0.3 * n_classes)
    else:
        figure, all_axes = panels(1, 1, *((HALF, 3.1) if n_classes <= 5 else (FULL, 6.2)))
    for axes, (title, matrix) in zip(all_axes, matrices.items(), strict=True):
        _draw_confusion(axes, np.asarray(matrix), classes)
        axes.set_title(textwrap.fill(plain(title, 60), 20 if per_row == 3 else 36), weight="bold")
    figure.set_layout_engine("constrained", hspace=0.1)
    return figure


def _draw_confusion(axes: Axes, counts: np.ndarray[Any, Any], classes: Sequence[str]) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    is_small = len(classes) <= 15
    if is_small:
        edges = np.arange(len(classes) + 1) - 0.5
        axes.pcolormesh(edges, edges, shares, cmap=SHADES, vmin=0, vmax=1, ec="white", lw=1.5)
        axes.invert_yaxis()
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.6 else INK if count else MUTED
            text = f"{count:,.0f}" if count == round(count) else f"{count:,.1f}"
            axes.text(column, row, text, ha="center", va="center", color=ink)
    else:
        image = axes.imshow(shares, SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
        axes.figure.colorbar(image, format=PercentFormatter(1), label="Share of the true class")
    step = -(-len(classes) // 50)
    places = range(0, len(classes), step)
    names = [plain(name, 16) for name in classes[::step]]
    is_crowded = len(names) * max(map(len, names)) > 36
    turn = {"rotation": 40 if is_small else 90, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, names, **(turn if is_crowded else {}))  # type: ignore[arg-type]
    axes.set_yticks(places, names)
    axes.tick_params(length=0, labelsize=8 if is_small else 6)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Predicted", ylabel="True")
