"""The charts of the papers' reproductions, from plain arrays. Each returns a Matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from medfast.report.canvas import (
    FULL,
    HALF,
    INK,
    MUTED,
    canvas,
    colour,
    guide,
    label_rows,
    legend_above,
    panels,
    plain,
    styled,
)
from medfast.report.curves import Risks, draw_roc

Series = Mapping[str, Mapping[str, ArrayLike]]

FORMATS = {"percent": "{:.1%}", "number": "{:.3f}", "count": "{:,.0f}", "seconds": "{:.3g} s"}


@styled
def bars(
    series: Series,
    label: str,
    unit: Literal["percent", "number", "count", "seconds"] = "percent",
) -> Figure:
    """Grouped bars of `series[series name][row name]`.

    A value is a number, or several runs, which are drawn as their mean and standard deviation.
    A series may lack rows. The one named "reported" is grey. Seconds get a logarithmic axis.
    """
    series = {name: values for name, values in series.items() if values}
    rows = list(dict.fromkeys(row for values in series.values() for row in values))
    figure, axes = canvas(FULL, 0.8 + len(rows) * (0.1 + 0.125 * len(series)))
    thickness = 0.8 / len(series)
    ours = [name for name in series if name != "reported"]
    for index, (name, values) in enumerate(series.items()):
        runs = [pd.Series(np.ravel(value), dtype=float) for value in values.values()]
        means = np.array([run.mean() for run in runs])
        spreads = np.nan_to_num([run.std() for run in runs])
        places = np.array([rows.index(row) for row in values]) - 0.4 + (index + 0.5) * thickness
        fill = colour(ours.index(name)) if name in ours else "#b9c2cb"
        axes.barh(places, means, 0.9 * thickness, color=fill, label=plain(name))
        axes.hlines(places, means - spreads, means + spreads, INK, linewidth=0.8)
        for place, mean, spread in zip(places, means, spreads, strict=True):
            text, end = FORMATS[unit].format(mean), (mean + spread, place)
            axes.annotate(text, end, (3, 0), textcoords="offset points", va="center", size=7)
    label_rows(axes, rows)
    axes.set_xlabel(label)
    if unit == "seconds":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.margins(x=0.1)
    if unit == "percent":
        axes.set_xlim(0, 1.08)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    if len(series) > 1:
        legend_above(figure, axes)
    return figure


@styled
def roc(curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Figure:
    """ROC curves by name, each from (whether a row is positive, its score)."""
    series = [Risks(name, np.asarray(y), np.asarray(x)) for name, (y, x) in curves.items()]
    figure, axes = draw_roc(series)
    for drawn, line in zip(axes.lines[1:], series, strict=True):
        drawn.set_label(f"{plain(line.name, 24)} ({roc_auc_score(line.events, line.risks):.3f})")
    # Curves near the diagonal leave no room for a legend inside.
    figure.set_layout_engine("constrained")
    figure.set_figheight(3.5 + 0.16 * -(-len(curves) // 2))
    figure.legend(loc="outside lower center", ncols=2, title="AUC", columnspacing=1)
    return figure


@styled
def histograms(table: pd.DataFrame, y: ArrayLike, classes: Sequence[str]) -> Figure:
    """A histogram of each column, stacked by class. `y` indexes `classes`."""
    n_columns = table.shape[1]
    figure, all_axes = panels(n_columns, 6, FULL, 1.05 if n_columns > 6 else 2.2)
    for axes, (name, column) in zip(all_axes, table.items(), strict=True):
        edges = np.histogram_bin_edges(column, 20)
        below = np.zeros(20)
        for index, label in enumerate(classes):
            above = below + np.histogram(column[np.equal(y, index)], edges)[0]
            axes.stairs(above, edges, baseline=below, fill=True, color=colour(index), label=label)
            below = above
        _name_panel(axes, name)
        axes.xaxis.set_major_locator(MaxNLocator(2))
    legend_above(figure, all_axes[0])
    return figure


@styled
def box_plots(table: pd.DataFrame, y: ArrayLike, classes: Sequence[str]) -> Figure:
    """A box plot of each column for each class. `y` indexes `classes`."""
    n_columns = table.shape[1]
    figure, all_axes = panels(n_columns, 6, FULL, 1.05 if n_columns > 6 else 2.2)
    line = {"color": INK, "linewidth": 0.7}
    for axes, (name, column) in zip(all_axes, table.items(), strict=True):
        parts = axes.boxplot(
            [column[np.equal(y, index)] for index in range(len(classes))],
            widths=0.6,
            patch_artist=True,
            showcaps=False,
            manage_ticks=False,
            boxprops={"linewidth": 0},
            medianprops=line,
            whiskerprops=line,
            flierprops={"marker": ".", "markersize": 2, "mec": "none", "mfc": MUTED},
        )
        for index, (box, outliers) in enumerate(zip(parts["boxes"], parts["fliers"], strict=True)):
            box.set(facecolor=colour(index), label=classes[index])
            distinct = np.unique(outliers.get_ydata())
            outliers.set_data(np.full(len(distinct), index + 1), distinct)
        _name_panel(axes, name)
        axes.set_xticks([])
    legend_above(figure, all_axes[0])
    return figure


def _name_panel(axes: Axes, name: object) -> None:
    axes.set_title(plain(name, 18), y=1, pad=3)
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.tick_params(labelsize=6.5)


@styled
def distributions(
    series: Series,
    label: str,
    reported: Mapping[str, float],
    baseline: tuple[str, float] | None = None,
) -> Figure:
    """The score of every run in `series[series name][row name]`, beside the reported one.

    A dot's area is the number of runs with that score. `baseline` names a line across all rows.
    """
    rows = list(dict.fromkeys(row for values in series.values() for row in values))
    figure, axes = canvas(FULL, 0.9 + len(rows) * (0.12 + 0.16 * len(series)))
    for index, (name, values) in enumerate(series.items()):
        offset = 0.7 * ((index + 0.5) / len(series) - 0.5)
        axes.scatter([], [], 30, colour(index), label=plain(name))
        for row, runs in values.items():
            scores, counts = np.unique(np.asarray(runs, float).round(6), return_counts=True)
            places = np.full(len(scores), rows.index(row) + offset)
            axes.scatter(scores, places, 130 * counts / counts.sum() + 4, colour(index), lw=0)
    places = np.array([rows.index(row) for row in reported])
    axes.scatter(list(reported.values()), places, 28, INK, marker="D", label="reported")
    if baseline:
        guide(axes, [baseline[1]] * 2, [-1, len(rows)], baseline[0])
    label_rows(axes, rows)
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    legend_above(figure, axes)
    return figure


@styled
def scatter(
    x: ArrayLike, y: ArrayLike, labels: ArrayLike, classes: Sequence[str], names: tuple[str, str]
) -> Figure:
    """Two scores of each row against each other, by class, with the line on which they are equal.

    A dot's area grows with the number of rows at that point. `names` labels the axes.
    """
    figure, axes = canvas(HALF, 3.3)
    points = np.column_stack([x, y])
    for index, name in enumerate(classes):
        distinct, counts = np.unique(points[np.equal(labels, index)], axis=0, return_counts=True)
        axes.scatter([], [], 30, colour(index), label=plain(name))
        axes.scatter(distinct[:, 0], distinct[:, 1], 6 + 2 * counts, colour(index), alpha=0.6, lw=0)
    ends = [points.min(), points.max()]
    guide(axes, ends, ends)
    axes.set(xlabel=names[0], ylabel=names[1])
    legend_above(figure, axes)
    return figure
