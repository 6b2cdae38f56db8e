"""The look that all plots share, and their way into a page.

Figures are made without pyplot, so drawing one needs no display and leaves no global state.
"""

import functools
import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

INK, MUTED, FAINT = "#1c2733", "#8794a1", "#e6eaee"
# These differ in lightness as well as hue, for grey printers and colour-blind readers.
PALETTE = ("#0f5c8c", "#e08a1e", "#2a9d8f", "#b5446e", "#7a6bb7", "#8c6d46", "#6bb5e0", "#55606b")
FULL, HALF = 7.2, 3.5  # inches

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "font.size": 8,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "lines.linewidth": 1.5,
    "svg.fonttype": "none",  # text stays text: it can be searched, and shown in any script
    "text.color": INK,
    "text.parse_math": True,  # `plain` escapes for this
    "text.usetex": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
}

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")


def styled(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Run `draw` with medfast's style in force."""

    @functools.wraps(draw)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        with mpl.rc_context(STYLE):
            return draw(*args, **kwargs)

    return wrapper


class Picture(Figure):
    """A figure that a notebook shows although pyplot has not been imported."""

    def _repr_html_(self) -> str:
        return to_svg(self)


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure with one panel."""
    figure, (axes,) = panels(1, 1, width, height)
    return figure, axes


def panels(n_panels: int, per_row: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with `n_panels` panels in rows of `height` inches."""
    per_row = min(per_row, n_panels)
    n_rows = -(-n_panels // per_row)
    figure = Picture(figsize=(width, height * n_rows), layout="constrained")
    return figure, [figure.add_subplot(n_rows, per_row, i + 1) for i in range(n_panels)]


def unit_square(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    """A half-page panel on which both axes run from 0 to 1."""
    figure, axes = canvas(HALF, 3.3)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    axes.grid()
    return figure, axes


def guide(
    axes: Axes, x: ArrayLike, y: ArrayLike, label: str | None = None, tint: str | None = None
) -> None:
    """A dashed line to judge a curve against."""
    axes.plot(x, y, color=tint or MUTED, lw=0.8, linestyle=(0, (4, 3)), label=label, zorder=1.8)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def plain(text: object, limit: int = 36) -> str:
    """A user's text as a label: on one line, cut in the middle if long, and never a formula."""
    label = "".join(c if c.isprintable() else " " for c in str(text))
    if len(label) > limit:
        # Long names tend to differ at their ends.
        label = f"{label[: limit - limit // 3 - 1]}…{label[-(limit // 3) :]}"
    # Legends leave out a label that starts with an underscore.
    return re.sub("^_", " _", label.replace("$", r"\$"))


def label_rows(axes: Axes, names: Sequence[object]) -> None:
    """Name the rows of a horizontal chart, with the first at the top."""
    axes.set_yticks(range(len(names)), [plain(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def legend_above(figure: Figure, axes: Axes) -> None:
    """One legend for the figure, from what `axes` holds."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper right", ncols=min(len(labels), 4))


@styled
def to_svg(figure: Figure) -> str:
    """The figure as an element for an HTML page, the same on every run."""
    text = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with warnings.catch_warnings(), mpl.rc_context({"svg.hashsalt": "medfast"}):
        # The browser draws the text, with fonts that Matplotlib may lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(text, format="svg", metadata=no_metadata)
    svg = text.getvalue()
    # HTML needs no prolog or namespaces, and the groups' names would repeat from plot to plot.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return re.sub(r"\s*\n\s*", " ", svg)
