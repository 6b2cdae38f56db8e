"""The figures of a model's description: its ratios, its curves, and the effects of its inputs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from medfast.pipeline.equation import Curve
from medfast.report.canvas import (
    FULL,
    MUTED,
    PALETTE,
    Margins,
    colour,
    framed,
    guide,
    label_rows,
    plain,
    styled,
    text_width,
)
from medfast.report.description import Description
from medfast.stats.intervals import Estimate

_PER_ROW, _MAX_LABEL = 3, 52
# An interval that runs past this ratio, or its inverse, is cut at the edge.
_WIDEST = math.log(1000)


@styled
def plot_ratios(rows: Mapping[str, Estimate], label: str) -> Figure:
    """A forest plot of ratios, given their logarithms."""
    names = [plain(name, _MAX_LABEL) for name in rows]
    margins = Margins(text_width(names) * 1.05 + 0.15, 0.2, 0.05, 0.42)
    figure, (axes,) = framed(FULL, 0.6 + 0.19 * len(rows), margins)
    table = np.array([(e.value, e.low, e.high) for e in rows.values()]).clip(-_WIDEST, _WIDEST)
    values, lows, highs = table.T
    tints = [colour(0) if is_clear else MUTED for is_clear in (lows > 0) | (highs < 0)]
    places = np.arange(len(rows))
    axes.hlines(places, lows, highs, tints, linewidth=1.4)
    axes.scatter(values, places, 18, tints, zorder=3)
    guide(axes, [0, 0], [-1, len(rows)])
    label_rows(axes, names)
    axes.set_yticks(places, names)
    low, high = min(np.nanmin(table), -0.25) - 0.1, max(np.nanmax(table), 0.25) + 0.1
    steps = [1] if high - low > 7 else [1, 2, 5] if high - low > 2 else [1, 1.25, 1.5, 2, 3, 5, 8]
    ticks = [step * 10.0**power for power in range(-3, 4) for step in steps]
    axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(low, high), xlabel=label)
    return figure


@styled
def plot_curves(model: Description, places: Sequence[int]) -> Figure:
    """The curves of these inputs with their bands, all on one scale."""
    equation = model.equation
    assert equation is not None
    curves = [
        (model.inputs[at], term, band)
        for at in places
        if isinstance(term := equation.terms[at], Curve) and (band := model.band(at)) is not None
    ]
    names = [model.class_names[label] for label in equation.classes[: len(PALETTE)]]
    figure, panels = _grid(len(curves), "Adds to the score", names)
    low = min((curve.effects - band).min() for _, curve, band in curves)
    high = max((curve.effects + band).max() for _, curve, band in curves)
    margin = 0.05 * (high - low) + 0.01
    for axes, (item, curve, band) in zip(panels, curves, strict=True):
        axes.set_title(plain(item.title), loc="left")
        axes.set_ylim(low - margin, high + margin)
        if item.is_sparse:
            continue
        for score in range(len(names)):
            effects, reach, tint = curve.effects[:, score], band[:, score], colour(score)
            axes.fill_between(curve.knots, effects - reach, effects + reach, fc=tint, alpha=0.17)
            axes.plot(curve.knots, effects, color=tint)
        guide(axes, curve.knots[[0, -1]], [0, 0])
    return figure


@styled
def plot_effects(model: Description) -> Figure:
    """Partial dependence, all on one scale."""
    assert model.summary is not None
    effects, shown = model.summary.effects, model.shown_classes[: len(PALETTE)]
    names = [model.class_names[label] for label in shown]
    title = "Mean probability" if len(shown) > 1 else f"Probability of {plain(names[0], 12)}"
    figure, panels = _grid(len(effects), title, names)
    items = {item.column.name: item for item in model.inputs}
    top = max(table[:, 1:][:, shown].max() for table in effects.values())
    for axes, (name, table) in zip(panels, effects.items(), strict=True):
        item, values, risks = items[name], table[:, 0], table[:, 1:][:, shown]
        if not item.is_number:
            is_crowded = len(values) > 5
            labels = [
                plain(item.text(code), 6 if is_crowded else 32 // len(values)) for code in values
            ]
            values = np.arange(len(values), dtype=float)
            axes.set_xticks(values, labels, size=6 if is_crowded else 7.5, rotation=90 * is_crowded)
            axes.set_xlim(-0.5, len(values) - 0.5)
        elif len(values) == 2:
            axes.set_xticks(values)
        style = "-" if item.is_number and len(values) > 2 else "o"
        for index, own in enumerate(risks.T):
            axes.plot(values, own, style, color=colour(index), markersize=4.5)
        axes.set_title(plain(item.title), loc="left")
        axes.set_ylim(0, min(1.15 * top + 0.001, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _grid(n_panels: int, label: str, series: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Panels in rows that share their vertical axis, with a legend if there are several series."""
    n_rows, legend_rows = -(-n_panels // _PER_ROW), -(-len(series) // 4) * (len(series) > 1)
    margins = Margins(0.62, 0.15, 0.22 + 0.2 * legend_rows, 0.4)
    height = 1.3 * n_rows + 0.6 * (n_rows - 1) + margins.top + margins.bottom
    figure, panels = framed(FULL, height, margins, (n_rows, _PER_ROW), wspace=0.1, hspace=0.46)
    for axes in panels[n_panels:]:
        axes.remove()
    for index, axes in enumerate(panels[:n_panels]):
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        if index % _PER_ROW:
            axes.tick_params(labelleft=False)
        else:
            axes.set_ylabel(label)
    if legend_rows:
        lines = [Line2D([], [], color=colour(index)) for index in range(len(series))]
        figure.legend(lines, [plain(name, 22) for name in series], loc="upper right", ncols=4)
    return figure, panels[:n_panels]
