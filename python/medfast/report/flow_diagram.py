"""The flow of rows through a study, as the boxes and arrows that journals ask for."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from medfast.report.canvas import FULL, LINE, MUTED, PALETTE, blank, styled, wrapped

_CHARACTERS = 13  # to an inch
_PADDING, _ARROW = 0.09, 0.26  # inches
_BOX, _ASIDE = 3.6, 2.6  # widths


class Stage(NamedTuple):
    """A box of a few lines, and what was left out on the way to it."""

    lines: list[str]
    left_out: Sequence[str] = ()


class _Box(NamedTuple):
    """In inches from the top left corner."""

    middle: float
    top: float
    width: float
    text: str
    n_lines: int

    @property
    def bottom(self) -> float:
        return self.top + LINE * self.n_lines + 2 * _PADDING


@styled
def flow_diagram(stages: Sequence[Stage], ends: Sequence[Stage]) -> Figure:
    """The `stages` one under another, and under the last the `ends` side by side."""
    middle, boxes, asides, arrows = FULL / 2, [], [], []
    boxes.append(_box(middle, 0.03, _BOX, stages[0].lines))
    for stage in stages[1:]:
        start = end = boxes[-1].bottom
        if stage.left_out:
            aside = _box(FULL - 0.03 - _ASIDE / 2, start + _PADDING, _ASIDE, stage.left_out)
            level, end = (aside.top + aside.bottom) / 2, aside.bottom - _ARROW + _PADDING
            asides.append(aside)
            arrows.append([(middle, level), (aside.middle - _ASIDE / 2, level)])
        arrows.append([(middle, start), (middle, end + _ARROW)])
        boxes.append(_box(middle, end + _ARROW, _BOX, stage.lines))
    start, share = boxes[-1].bottom, FULL / max(len(ends), 3)
    lasts = []
    for place, stage in enumerate(ends):
        across, fork = middle + (place - (len(ends) - 1) / 2) * share, start + _ARROW / 2
        arrows.append([(middle, start), (middle, fork), (across, fork), (across, fork + _ARROW)])
        lasts.append(_box(across, fork + _ARROW, share - 0.16, stage.lines))
    boxes += [box._replace(n_lines=max(last.n_lines for last in lasts)) for box in lasts]

    height = max(box.bottom for box in boxes) + 0.03
    figure = blank(FULL, height)
    inches = Affine2D().scale(1, -1).translate(0, height) + figure.dpi_scale_trans
    for box in boxes + asides:
        corner, tall = (box.middle - box.width / 2, box.top), box.bottom - box.top
        face, edge = ("white", MUTED) if box in asides else ("#f3f7fa", PALETTE[0])
        figure.add_artist(
            Rectangle(corner, box.width, tall, fc=face, ec=edge, lw=0.7, transform=inches)
        )
        level = box.top + tall / 2
        figure.text(
            box.middle, level, box.text, ha="center", va="center", linespacing=1.3, transform=inches
        )
    for *bends, (x, y) in arrows:
        is_across = bends[-1][1] == y
        head = (x - 0.03, y) if is_across else (x, y - 0.03)
        style = {"marker": ">" if is_across else "v", "markersize": 3.5, "markevery": [-1]}
        xs, ys = zip(*bends, head, strict=True)
        figure.add_artist(Line2D(xs, ys, color=MUTED, lw=0.8, transform=inches, **style))  # type: ignore[arg-type]
    return figure


def _box(middle: float, top: float, width: float, lines: Sequence[str]) -> _Box:
    text = "\n".join(wrapped(line, int(width * _CHARACTERS), 4) for line in lines)
    return _Box(middle, top, width, text, 1 + text.count("\n"))
