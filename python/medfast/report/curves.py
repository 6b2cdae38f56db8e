"""The curves by which a diagnostic model is judged: discrimination, calibration and utility."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve, roc_curve

from medfast.data.arrays import Floats
from medfast.report.canvas import colour, guide, plain, styled, unit_square

MAX_CURVES = 6  # more cannot be told apart
MIN_BIN = 15  # rows behind a point of the calibration plot


class Risks(NamedTuple):
    """Whether each row has one class, and the probability that a model gave it."""

    name: str
    events: NDArray[np.bool_]
    risks: Floats


def by_class(
    labels: NDArray[np.integer], probabilities: Floats, classes: Sequence[str], positive: str | None
) -> list[Risks]:
    """The positive class against the rest or, with none, each of the largest classes."""
    counts = np.bincount(labels, minlength=len(classes))
    largest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CURVES])
    return [
        Risks(classes[index], labels == index, probabilities[:, index])
        for index in (largest if positive is None else [classes.index(positive)])
        if 0 < counts[index] < len(labels)
    ]


@styled
def roc(series: Sequence[Risks]) -> Figure:
    """Sensitivity against the share of false alarms, over all thresholds."""
    return _with_legend(*draw_roc(series))


def draw_roc(series: Sequence[Risks]) -> tuple[Figure, Axes]:
    """The line of chance and then the curves, with no legend."""
    figure, axes = unit_square("1 − specificity", "Sensitivity")
    guide(axes, [0, 1], [0, 1])
    for index, (name, events, risks) in enumerate(series):
        false_alarms, sensitivity, _ = roc_curve(events, risks)
        _curve(axes, index, name, false_alarms, sensitivity)
    return figure, axes


@styled
def precision_recall(series: Sequence[Risks]) -> Figure:
    """PPV against sensitivity, over all thresholds."""
    figure, axes = unit_square("Sensitivity (recall)", "PPV (precision)")
    for index, (name, events, risks) in enumerate(series):
        precision, recall, _ = precision_recall_curve(events, risks, drop_intermediate=True)
        # The last point is a convention that no threshold gives; straight lines would flatter.
        precision[-1] = precision[-2]
        _curve(axes, index, name, recall, precision, drawstyle="steps-post")
        guide(axes, [0, 1], [events.mean()] * 2, tint=_tint(series, index))
    return _with_legend(figure, axes)


@styled
def calibration(series: Sequence[Risks]) -> Figure:
    """The observed share against the predicted probability, in groups of similar rows."""
    figure, axes = unit_square("Predicted probability", "Observed share")
    guide(axes, [0, 1], [0, 1])
    for index, (name, events, risks) in enumerate(series):
        predicted, n_events, n_rows = calibration_groups(events, risks)
        _curve(axes, index, name, predicted, n_events / n_rows, marker="o", markersize=3, lw=1)
        limits = [binomtest(*pair).proportion_ci() for pair in zip(n_events, n_rows, strict=True)]
        lows, highs = np.transpose(limits)
        axes.vlines(predicted, lows, highs, colour(index), linewidth=0.8, alpha=0.45)
    return _with_legend(figure, axes)


def calibration_groups(
    events: NDArray[np.bool_], risks: Floats
) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """The mean risk, events and rows of each group of similar risks.

    Cuts are tried at fifths of the rows, which suits a rare class, and at tenths of probability,
    which suits a model that is sure of most rows. Equal risks are never parted.
    """
    order = np.argsort(risks)
    risks, events = risks[order], events[order]
    edges = np.union1d(np.quantile(risks, [0.2, 0.4, 0.6, 0.8]), np.arange(1, 10) / 10)
    starts = [0]
    for cut in np.searchsorted(risks, edges, side="right"):
        if min(cut - starts[-1], len(risks) - cut) >= MIN_BIN:
            starts.append(int(cut))
    n_rows = np.diff([*starts, len(risks)])
    return np.add.reduceat(risks, starts) / n_rows, np.add.reduceat(events, starts), n_rows


@styled
def decision_curve(series: Sequence[Risks]) -> Figure:
    """The net benefit of acting on the model, beside acting on everyone and on no one."""
    figure, axes = unit_square("Threshold probability", "Net benefit")
    thresholds = np.linspace(0.005, 0.99, 198)
    for index, (name, events, risks) in enumerate(series):
        _curve(axes, index, name, thresholds, net_benefit(events, risks, thresholds))
        everyone = net_benefit(events, np.ones(len(events)), thresholds)
        guide(axes, thresholds, everyone, tint=_tint(series, index))
    axes.axhline(0, color="black", linewidth=0.6)
    most = max((events.mean() for _, events, _ in series), default=1)
    axes.set_ylim(-0.12 * most, 1.08 * most)
    return _with_legend(figure, axes)


def net_benefit(events: NDArray[np.bool_], risks: Floats, thresholds: Floats) -> Floats:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    hits, false_alarms = (
        len(part) - np.searchsorted(np.sort(part), thresholds)
        for part in (risks[events], risks[~events])
    )
    return (hits - false_alarms * thresholds / (1 - thresholds)) / len(events)


def _curve(axes: Axes, index: int, name: str, x: Floats, y: Floats, **style: str | float) -> None:
    # A point for each cell of a fine grid keeps the page small, however many rows there are.
    cells = np.round(np.column_stack([x, y]) * 400)
    kept = np.r_[True, np.diff(cells, axis=0).any(axis=1)]
    kept[-1] = True
    (line,) = axes.plot(x[kept], y[kept], color=colour(index), label=plain(name, 18))
    line.set(zorder=3 - index / 10, **style)


def _tint(series: Sequence[Risks], index: int) -> str | None:
    """The colour of a curve's guide, unless all curves share one."""
    shared = all(np.array_equal(other.events, series[0].events) for other in series)
    return None if shared else colour(index)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    handles, labels = axes.get_legend_handles_labels()
    n_columns = 3 if max(map(len, labels), default=0) <= 12 else 2
    figure.legend(handles, labels, loc="outside upper right", ncols=n_columns, columnspacing=1.2)
    return figure
