"""The forest plot: estimates with their intervals, one to a row."""

from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from medfast.report import phrases
from medfast.report.canvas import (
    FULL,
    MUTED,
    Margins,
    colour,
    framed,
    guide,
    label_rows,
    plain,
    styled,
    text_width,
)
from medfast.stats.intervals import Estimate


@styled
def forest(
    rows: Mapping[str, Estimate],
    label: str,
    *,
    strong: Collection[str],
    metric: str = "auc",
    reference: str | None = None,
    summary: tuple[str, Estimate] | None = None,
) -> Figure:
    """Rows named in `strong` are coloured, and `summary` is a last row with a diamond.

    A dashed line marks the row named `reference`, or else zero. `metric` sets how numbers are
    written.
    """
    lines = [*rows.items(), *([summary] if summary else [])]
    names, figures = [name for name, _ in lines], [_in_figures(item, metric) for _, item in lines]
    left, right = max(text_width(map(plain, names)) + 0.15, 0.3), text_width(figures, 7.5) + 0.2
    height = 0.6 + 0.19 * max(len(lines), 1)
    figure, (axes,) = framed(FULL, height, Margins(left, right, 0.05, 0.42))
    tints = [colour(0) if name in strong else MUTED for name in rows] + [colour(1)] * bool(summary)
    values, lows, highs = np.reshape([(e.value, e.low, e.high) for _, e in lines], (-1, 3)).T
    places = np.arange(len(lines))
    axes.hlines(places, lows, highs, tints, linewidth=1.4)
    axes.scatter(values[: len(rows)], places[: len(rows)], 18, tints[: len(rows)], zorder=3)
    if summary:
        axes.scatter(values[-1], places[-1], 26, tints[-1], marker="D", zorder=3)
    if reference is None:
        guide(axes, [0, 0], [-1, len(lines)])
    else:
        _mark_reference(axes, np.array([values, lows, highs]), list(rows).index(reference))
    for place, text in enumerate(figures):
        axes.text(1.02, place, text, transform=axes.get_yaxis_transform(), va="center", size=7.5)
    label_rows(axes, names)
    axes.set_xlabel(label)
    if phrases.is_rate(metric):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _in_figures(estimate: Estimate, metric: str) -> str:
    value, ends = phrases.score(estimate.value, metric), phrases.interval(estimate, metric)
    return f"{value} ({ends})" if ends else value


def _mark_reference(axes: Axes, estimates: NDArray[np.float64], row: int) -> None:
    """A line through that row or, if it is so far off as to squeeze the others, an arrow to it."""
    value, others = estimates[0, row], np.delete(estimates, row, axis=1)
    others = others[np.isfinite(others)]
    low, high = (others.min(), others.max()) if others.size else (value, value)
    if 0 < 1.5 * (high - low) < max(low - value, value - high):
        margin = 0.06 * (high - low)
        axes.set_xlim(low - margin, high + margin)
        edge, arrow = (low - margin / 2, "<") if value < low else (high + margin / 2, ">")
        axes.scatter(edge, row, 22, MUTED, marker=arrow)
    else:
        guide(axes, [value, value], [-1, estimates.shape[1]])
