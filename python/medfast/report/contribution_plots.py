"""Why a model gave its risks: a waterfall for one patient, and a swarm for many."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.special import expit

from medfast.data.arrays import Floats, Mask
from medfast.report.canvas import (
    FULL,
    INK,
    MUTED,
    canvas,
    colour,
    guide,
    label_rows,
    panels,
    plain,
    styled,
)
from medfast.report.phrases import percent

MAX_COLUMNS = 12
_LOWERS, _RAISES = colour(0), colour(1)
_RAMP = LinearSegmentedColormap.from_list("values", [_LOWERS, "#9db4a8", _RAISES])
_SHADES = _RAMP.with_extremes(bad="#c9ced4")
_ROW_HEIGHT = 0.27
_SWARM_BINS = 80


@styled
def waterfall(base: float, contributions: Floats, labels: Sequence[str], outcome: str) -> Figure:
    """From the base to one patient's log-odds of `outcome`, the largest contribution first."""
    order = np.argsort(-abs(contributions), kind="stable")
    shown, rest = np.split(order, [MAX_COLUMNS + (len(order) == MAX_COLUMNS + 1)])
    names, steps = [labels[at] for at in shown], contributions[shown]
    if len(rest):
        names.append(f"{len(rest):,} other columns")
        steps = np.append(steps, contributions[rest].sum())
    totals = base + np.append(0, steps.cumsum())
    places, ends = np.arange(1, len(steps) + 1), [0, len(steps) + 1]

    figure, axes = canvas(FULL, 0.6 + _ROW_HEIGHT * (len(steps) + 2))
    tints = [_RAISES if step > 0 else _LOWERS for step in steps]
    axes.barh(places, steps, 0.62, totals[:-1], color=tints, zorder=2)
    axes.vlines(totals, np.append(0, places), np.append(places, ends[1]), MUTED, linewidth=0.6)
    axes.scatter(totals[[0, -1]], ends, 26, INK, marker="D", zorder=3)
    texts = [f"{step:+.2f}".replace("-", "−") for step in steps]
    texts = [percent(expit(totals[0])), *texts, percent(expit(totals[-1]))]
    rights = [totals[0], *np.maximum(totals[:-1], totals[1:]), totals[-1]]
    for place, (text, right) in enumerate(zip(texts, rights, strict=True)):
        weight = "bold" if place in ends else "normal"
        axes.annotate(
            text, (right, place), (6, 0), textcoords="offset points", va="center", weight=weight
        )
    label_rows(axes, ["Base", *names, "This patient"])
    span = np.ptp(totals) or 1
    axes.set_xlim(totals.min() - 0.04 * span, totals.max() + 0.14 * span)
    axes.set_xlabel(f"Log-odds of {plain(outcome, 70)}")
    return figure


@styled
def swarm(
    contributions: Floats,
    ranks: Floats,
    levels: Sequence[Mapping[str, Mask]],
    labels: Sequence[str],
    outcomes: Sequence[str],
    title: str,
) -> Figure:
    """A dot for each row and column, in a panel for each outcome.

    `contributions` is rows × columns × outcomes. `ranks`, from 0 to 1 or NaN, colour the dots.
    `levels` has, for each column whose categories no colour tells apart, the rows of each.
    """
    shown = np.argsort(-abs(contributions).mean(axis=(0, 2)), kind="stable")[:MAX_COLUMNS]
    height = 0.9 + _ROW_HEIGHT * max(len(shown), 5)
    figure, all_axes = panels(len(outcomes), len(outcomes), FULL, height)
    for panel, (axes, outcome) in enumerate(zip(all_axes, outcomes, strict=True)):
        x = contributions[:, shown, panel]
        y = np.arange(len(shown)) + np.column_stack([_spread(own, np.ptp(x)) for own in x.T])
        tints = _SHADES(ranks[:, shown].ravel())
        axes.scatter(x, y, 7, tints, linewidths=0, alpha=0.85, zorder=3)
        for place, at in enumerate(shown):
            _name_outer_levels(axes, x[:, place], place, levels[at], np.ptp(x) * len(outcomes))
        guide(axes, [0, 0], [-1, len(shown)])
        label_rows(axes, [labels[at] for at in shown])
        axes.tick_params(labelleft=panel == 0)
        axes.set_xlabel(plain(outcome, 80 // len(outcomes)))
    if len(shown) < len(labels):
        title += f"; the {len(shown)} largest of {len(labels):,} columns"
    figure.suptitle(title, size=8)
    bar = figure.colorbar(ScalarMappable(cmap=_SHADES), ax=all_axes, aspect=40, pad=0.02)
    bar.set_ticks([0, 1], labels=["low", "high"])
    bar.set_label("Value (grey: blank, or one of several categories)", size=7, labelpad=-14)
    bar.outline.set_visible(False)
    return figure


def _name_outer_levels(
    axes: Axes, x: Floats, place: int, levels: Mapping[str, Mask], width: float
) -> None:
    """The categories that lower and raise most, if they lie apart in a figure of this `width`."""
    middles = sorted((np.median(x[rows]), name) for name, rows in levels.items())
    if middles and middles[-1][0] - middles[0][0] > width / 6:
        for middle, name in (middles[0], middles[-1]):
            axes.text(middle, place, plain(name, 14), size=7, ha="center", va="center", zorder=4)


def _spread(x: Floats, span: float) -> Floats:
    """Heights at which dots of about the same x lie side by side."""
    bins = np.round(x / (span or 1) * _SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    layers = np.empty(len(x))
    layers[order] = np.arange(len(x)) - bins[order].searchsorted(bins[order])
    heights = np.ceil(layers / 2) * (-1) ** layers
    return 0.38 * heights / max(abs(heights).max(), 4)
