"""The look that all plots share, and their way into a page.

Figures are made without pyplot, so drawing one needs no display and leaves no global state.

`canvas` and `panels` leave the margins to Matplotlib's layout engine, which draws a figure twice
and measures each label several times. The figures of every study know their own margins, and use
`framed`, which takes less than half as long.
"""

import functools
import io
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

INK, MUTED, FAINT = "#1c2733", "#8794a1", "#e6eaee"
# These differ in lightness as well as hue, for grey printers and colour-blind readers.
PALETTE = ("#0f5c8c", "#e08a1e", "#2a9d8f", "#b5446e", "#7a6bb7", "#8c6d46", "#6bb5e0", "#55606b")
FULL, HALF, LINE = 7.2, 3.5, 0.15  # inches: a page, half of one, and a line of text

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # or the labels are measured to place every title, even an empty one
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "lines.linewidth": 1.5,
    "savefig.bbox": "standard",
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


class Margins(NamedTuple):
    """The room around a figure's panels, in inches."""

    left: float
    right: float
    top: float
    bottom: float


def blank(width: float, height: float) -> Figure:
    """An empty figure that no layout engine will rearrange."""
    return Picture(figsize=(width, height))


def framed(
    width: float, height: float, margins: Margins, shape: tuple[int, int] = (1, 1), **gaps: float
) -> tuple[Figure, list[Axes]]:
    """A figure with rows × columns of panels. Their axes' labels lie at its edges."""
    figure = blank(width, height)
    left, right, top, bottom = margins
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
    all_axes = list(figure.subplots(*shape, squeeze=False, gridspec_kw=gaps).flat)
    for axes in all_axes:
        box = axes.get_position()
        axes.xaxis.set_label_coords(0.5, (LINE + 0.02 - bottom) / (box.height * height))
        axes.yaxis.set_label_coords((LINE - left) / (box.width * width), 0.5)
    return figure, all_axes


def text_width(labels: Iterable[str], size: float = 8) -> float:
    """The width in inches of the longest line of these labels."""
    font, lines = FontProperties(size=size), "\n".join(labels).split("\n")
    # The font that measures lacks East Asian characters, which are as wide as a W.
    lines = ["".join("W" if _is_wide(c) else c for c in line) for line in lines]
    with _any_script():
        return (
            max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines) / 72
        )


def unit_square(xlabel: str, ylabel: str, decimals: int = 1) -> tuple[Figure, Axes]:
    """A half-page panel on which both axes run from 0 to 1, with room for a legend above.

    The vertical axis has room for numbers with so many `decimals`.
    """
    left = 0.56 + 0.07 * max(decimals - 3, 0)
    figure, (axes,) = framed(HALF, 3.3, Margins(left, 0.06, 0.3, 0.42))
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


def wrapped(text: object, width: int, n_lines: int) -> str:
    """A user's text as a label of a few lines, each about `width` Latin characters wide."""
    whole = "".join(c if c.isprintable() else " " for c in str(text))
    if any(map(_is_wide, whole)):
        width = max(width * 3 // 5, 3)
    lines = textwrap.wrap(whole, width) or [""]
    lines[n_lines - 1 :] = [" ".join(lines[n_lines - 1 :])] * (len(lines) >= n_lines)
    return "\n".join(plain(line, width) for line in lines)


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
    with _any_script(), mpl.rc_context({"svg.hashsalt": "medfast"}):
        figure.savefig(text, format="svg", metadata=no_metadata)
    svg = text.getvalue()
    # HTML needs no prolog or namespaces, and the groups' names would repeat from plot to plot.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return " ".join(line.strip() for line in svg.split("\n"))


@styled
def to_file(figure: Figure, kind: str) -> bytes:
    """The figure as a "pdf" with its fonts embedded, or as a "png" fine enough to print."""
    for text in figure.findobj(Text):
        if families := _fonts_for(text.get_text()):
            text.set_fontfamily(["sans-serif", *families])
    file, no_date = io.BytesIO(), {"CreationDate": None} if kind == "pdf" else {}
    # Journals refuse the default kind of font, Type 3.
    with _any_script(), mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=300, metadata=no_date)
    return file.getvalue()


def _fonts_for(text: str) -> list[str]:
    """The installed fonts that have the characters which the usual font lacks."""
    usual = get_font(findfont(FontProperties()))
    lacking = (c for c in text if c.isprintable() and not usual.get_char_index(ord(c)))
    fonts = dict.fromkeys(map(_font_with, lacking))
    if None in fonts:
        message = "some labels are in a script for which Matplotlib knows no installed font"
        warnings.warn(f"{message}, so the exported figures show boxes for them", stacklevel=1)
    return list(filter(None, fonts))


@functools.cache
def _font_with(character: str) -> str | None:
    for font in sorted(fontManager.ttflist, key=lambda font: font.name):
        # Matplotlib's last resort has a placeholder for every character.
        if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


@contextmanager
def _any_script() -> Iterator[None]:
    """Without a warning for each character that a font lacks: a browser has other fonts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
