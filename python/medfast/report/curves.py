"""The curves by which a diagnostic model is judged: discrimination, calibration and utility."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from medfast.data.arrays import Codes, Floats, Mask
from medfast.data.disclosure import MIN_PATIENTS
from medfast.report.canvas import (
    HALF,
    INK,
    LINE,
    MUTED,
    colour,
    guide,
    plain,
    styled,
    text_width,
    unit_square,
)
from medfast.report.withholding import count_patients
from medfast.stats.calibration_curve import calibration_curve

MAX_CURVES = 6  # more cannot be told apart
_N_BINS, _N_CELLS = 40, 400
#: Where an axis of risks may end. Those of a rare outcome would else huddle in a corner.
_AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_SPREAD_LEVEL, _SPREAD_HEIGHT = -0.14, 0.11  # under the calibration curve, as shares of its height


class Risks(NamedTuple):
    """Whether each row has one class, and the probability that a model gave it.

    `weights` are those of the outcome: a row whose class is unknown has none.
    """

    name: str
    events: Mask
    risks: Floats
    weights: Floats | None = None
    patients: Codes | None = None

    @property
    def prevalence(self) -> float:
        return float(np.average(self.events, weights=self.weights))

    @property
    def sides(self) -> tuple[Mask, Mask]:
        """The rows that are known to have the class, and those that are known not to."""
        is_known = True if self.weights is None else self.weights > 0
        return self.events & is_known, ~self.events & is_known

    def n_patients(self, rows: Mask) -> int:
        return count_patients(self.patients, rows)


class Mark(NamedTuple):
    """A threshold, and the rates that the first curve's model has at it."""

    threshold: float
    sensitivity: float
    specificity: float


def shown_classes(labels: NDArray[np.integer], positive: int | None) -> list[int]:
    """The positive class or, with none, the largest classes."""
    largest = np.argsort(-np.bincount(labels), kind="stable")[:MAX_CURVES]
    return sorted(largest.tolist()) if positive is None else [positive]


def by_class(
    labels: NDArray[np.integer],
    probabilities: Floats,
    classes: Sequence[str],
    positive: str | None,
    weights: Floats | None = None,
    patients: Codes | None = None,
) -> list[Risks]:
    """Each of the `shown_classes` against the rest.

    A curve over very few patients would show each one's risk, so such a class has none.
    """
    series = (
        Risks(classes[index], labels == index, probabilities[:, index], weights, patients)
        for index in shown_classes(labels, None if positive is None else classes.index(positive))
    )
    return [line for line in series if min(map(line.n_patients, line.sides)) >= MIN_PATIENTS]


@styled
def roc(series: Sequence[Risks], mark: Mark | None = None) -> Figure:
    """Sensitivity against the share of false alarms, over all thresholds."""
    figure, axes = draw_roc(series)
    if mark:
        point = 1 - mark.specificity, mark.sensitivity
        axes.plot(*point, "o", color=colour(0), mec="white", markersize=7, zorder=4)
    return _with_legend(figure, axes)


def draw_roc(series: Sequence[Risks]) -> tuple[Figure, Axes]:
    """The line of chance and then the curves, with no legend."""
    figure, axes = unit_square("1 − specificity", "Sensitivity")
    guide(axes, [0, 1], [0, 1])
    for index, line in enumerate(series):
        false_alarms, sensitivity, _ = roc_curve(
            line.events, line.risks, sample_weight=line.weights
        )
        _curve(axes, index, line.name, false_alarms, sensitivity)
    return figure, axes


@styled
def precision_recall(series: Sequence[Risks]) -> Figure:
    """PPV against sensitivity, over all thresholds."""
    figure, axes = unit_square("Sensitivity (recall)", "PPV (precision)")
    for index, line in enumerate(series):
        precision, recall, _ = precision_recall_curve(
            line.events, line.risks, sample_weight=line.weights, drop_intermediate=True
        )
        # The last point is a convention that no threshold gives; straight lines would flatter.
        precision[-1] = precision[-2]
        _curve(axes, index, line.name, recall, precision, drawstyle="steps-post")
        guide(axes, [0, 1], [line.prevalence] * 2, tint=_tint(series, index))
    return _with_legend(figure, axes)


@styled
def calibration(series: Sequence[Risks]) -> Figure:
    """The observed risk as a smooth curve of the predicted one, above the spread of the risks."""
    figure, axes = unit_square("Predicted probability", "Observed share")
    is_one_class = _tint(series, 0) is None
    grids = [np.linspace(*_shared_range(line), 80) for line in series]
    curves = [
        calibration_curve(line.events, line.risks, at, line.weights, line.patients)
        for line, at in zip(series, grids, strict=True)
    ]
    end = _axis_end([*map(np.max, grids), *(np.max(curve.observed) for curve in curves)])
    guide(axes, [0, end], [0, end])
    for index, (line, at, curve) in enumerate(zip(series, grids, curves, strict=True)):
        is_point = at[-1] - at[0] < 0.01 * end
        _curve(axes, index, line.name, at, curve.observed, marker="o" if is_point else "")
        if index == 0 or not is_one_class:  # a second model's band and spread would hide these
            alpha = 0.16 if is_one_class else 0.3 / len(series)
            axes.fill_between(at, curve.low, curve.high, color=colour(index), alpha=alpha, lw=0)
            _draw_spread(axes, line, end, colour(index), is_filled=is_one_class)
    axes.axhline(_SPREAD_LEVEL * end, color=MUTED, linewidth=0.6)
    ticks, bottom = np.linspace(0, end, 6), _SPREAD_LEVEL - _SPREAD_HEIGHT - 0.02
    axes.set(xticks=ticks, yticks=ticks)
    axes.set(xlim=(-0.02 * end, 1.02 * end), ylim=(bottom * end, 1.02 * end))
    for side, words in ((1, "in class"), (-1, "not")):
        level = end * (_SPREAD_LEVEL + side * _SPREAD_HEIGHT / 2)
        across = axes.get_yaxis_transform()
        axes.text(-0.015, level, words, transform=across, ha="right", va="center", size=6.5)
    return _with_legend(figure, axes)


def _axis_end(risks: Sequence[float]) -> float:
    return next((end for end in _AXIS_ENDS if max(risks, default=1) <= end), 1)


def _shared_range(line: Risks) -> tuple[float, float]:
    """The range of the risks, without the few patients at each end."""
    order = np.argsort(line.risks)
    ends = []
    for rows in (order, order[::-1]):
        if line.patients is not None:  # each patient's outermost row
            rows = rows[np.sort(np.unique(line.patients[rows], return_index=True)[1])]
        ends.append(line.risks[rows[:MIN_PATIENTS][-1]])
    return min(ends), max(ends)


def spread(line: Risks, rows: Mask, n_bins: int = _N_BINS) -> tuple[Floats, Floats]:
    """A histogram's densities and edges, in which a bar grows until it holds enough patients."""
    bins = np.minimum((line.risks * n_bins).astype(np.intp), n_bins - 1)
    used = np.unique(bins[rows]).tolist()
    edges = [used[0]]
    for last in used:
        bar, rest = rows & (bins >= edges[-1]) & (bins <= last), rows & (bins > last)
        if min(line.n_patients(bar), line.n_patients(rest)) >= MIN_PATIENTS:
            edges.append(last + 1)
    edges.append(used[-1] + 1)
    weights = None if line.weights is None else line.weights[rows]
    densities, _ = np.histogram(bins[rows], edges, weights=weights, density=True)
    return densities, np.divide(edges, n_bins)


def _draw_spread(axes: Axes, line: Risks, end: float, tint: str, is_filled: bool) -> None:
    for side, rows in zip((1, -1), line.sides, strict=True):
        densities, edges = spread(line, rows, round(_N_BINS / end))
        # Roots keep the thin tails in sight beside a bar that holds most rows.
        tops = _SPREAD_LEVEL + side * _SPREAD_HEIGHT * np.sqrt(densities / densities.max())
        x, y = edges.repeat(2), end * np.r_[_SPREAD_LEVEL, tops.repeat(2), _SPREAD_LEVEL]
        if is_filled:
            axes.fill(x, y, color=tint if side == 1 else MUTED, alpha=0.75, linewidth=0)
        else:
            axes.plot(x, y, color=tint, linewidth=0.7)


@styled
def decision_curve(series: Sequence[Risks], mark: Mark | None = None) -> Figure:
    """The net benefit of acting on the model, beside acting on everyone and on no one."""
    most = max((line.prevalence for line in series), default=1)
    decimals = math.ceil(-math.log10(most / 5))
    figure, axes = unit_square("Threshold probability", "Net benefit", decimals)
    highest = [max(*_shared_range(line), line.prevalence) for line in series]
    end = _axis_end([*highest, mark.threshold] if mark else highest)
    thresholds = end * np.linspace(0.005, 0.99, 198)
    for index, line in enumerate(series):
        benefit = net_benefit(line.events, line.risks, thresholds, line.weights)
        _curve(axes, index, line.name, thresholds, benefit)
        everyone = line.prevalence - (1 - line.prevalence) * thresholds / (1 - thresholds)
        guide(axes, thresholds, everyone, tint=_tint(series, index))
    axes.axhline(0, color="black", linewidth=0.6)
    if mark:
        axes.axvline(mark.threshold, color=INK, linewidth=0.8, linestyle=":")
    axes.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.12 * most, 1.08 * most))
    axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    return _with_legend(figure, axes)


def net_benefit(
    events: Mask, risks: Floats, thresholds: Floats, weights: Floats | None = None
) -> Floats:
    """True positives per row, less false positives weighted by the odds of the threshold."""
    shares = np.full(len(events), 1 / len(events)) if weights is None else weights / weights.sum()
    n_reached = np.searchsorted(thresholds, risks, side="right")
    hits, false_alarms = (
        np.bincount(n_reached, shares * side, len(thresholds) + 1)[:0:-1].cumsum()[::-1]
        for side in (events, ~events)
    )
    return hits - false_alarms * thresholds / (1 - thresholds)


def _curve(axes: Axes, index: int, name: str, x: Floats, y: Floats, **style: str | float) -> None:
    if len(x) > _N_CELLS:  # a point for each cell of a fine grid keeps the page small
        cells = np.round(np.column_stack([x, y]) * _N_CELLS)
        kept = np.r_[True, np.diff(cells, axis=0).any(axis=1)]
        kept[-1] = True
        x, y = x[kept], y[kept]
    (line,) = axes.plot(x, y, color=colour(index), label=plain(name, 22))
    line.set(zorder=3 - index / 10, **style)


def _tint(series: Sequence[Risks], index: int) -> str | None:
    """The colour of a curve's guide, unless all curves share one."""
    shared = all(np.array_equal(other.events, series[0].events) for other in series)
    return None if shared else colour(index)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    handles, labels = axes.get_legend_handles_labels()
    n_columns = min(max(int(HALF / (text_width(labels, 7.5) + 0.4)), 1), 3)
    n_rows = max(-(-len(labels) // n_columns), 1)
    figure.legend(handles, labels, loc="upper right", ncols=n_columns, columnspacing=1.2)
    # The panel keeps its size, and the figure grows by the legend's further rows.
    box, height = axes.get_position(), figure.get_figheight()
    taller = height + LINE * (n_rows - 1)
    figure.set_figheight(taller)
    figure.subplots_adjust(bottom=box.y0 * height / taller, top=box.y1 * height / taller)
    return figure
