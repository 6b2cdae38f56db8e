"""The risk groups of an outcome with a horizon, as curves and as a table."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from medfast.data.follow_up import COMPETING
from medfast.report import phrases
from medfast.report.canvas import FULL, INK, LINE, Margins, colour, framed, plain, styled
from medfast.report.exhibits import Exhibit, Plot, Table
from medfast.stats.risk_groups import RiskGroup

# Curves step on a grid, which keeps the page small and shows no patient's own time.
_N_STEPS = 100
_BELOW_AXIS = 0.62  # inches for the ticks, the axis's name and the heading of the numbers at risk


def exhibits(groups: Sequence[RiskGroup]) -> list[Exhibit]:
    """The curves and the table, if there are groups."""
    if not groups:
        return []
    has_competing = any((group.follow_up.status == COMPETING).any() for group in groups)
    method = "Aalen–Johansen" if has_competing else "Kaplan–Meier"
    caption = (
        f"{method} curves for groups of rows by predicted risk. A ring is a group's mean predicted "
        "risk; its curve should end there, give or take the bar, a 95% interval."
    )
    return [
        Plot("Cumulative incidence by risk group", caption, partial(curves, groups)),
        Table("Risk groups", f"{method} risks by the horizon, with 95% intervals.", _table(groups)),
    ]


@styled
def curves(groups: Sequence[RiskGroup]) -> Figure:
    """Each group's cumulative incidence up to the horizon, above its numbers at risk."""
    endpoint, bottom = groups[0].follow_up.endpoint, _BELOW_AXIS + LINE * len(groups) + 0.05
    figure, (axes,) = framed(FULL, 2.7 + bottom, Margins(1.1, 0.2, 0.1, bottom))
    grid = np.linspace(0, endpoint.horizon, _N_STEPS + 1)
    for index, group in enumerate(groups):
        times, incidence = group.follow_up.incidence()
        seen = (
            grid if group.follow_up.reaches_horizon else grid[grid <= group.follow_up.times.max()]
        )
        heights = np.append(0, incidence)[times.searchsorted(seen, "right")]
        axes.step(seen, heights, where="post", color=colour(index), label=group.name)
        # Neighbours' bars may overlap, so each has a place of its own.
        beside = endpoint.horizon * (1.015 + 0.015 * index)
        axes.vlines(beside, group.observed.low, group.observed.high, colour(index), lw=1)
        axes.plot(beside, group.predicted, "o", color=colour(index), mfc="white", markersize=4.5)
    ticks = np.array(MaxNLocator(6).tick_values(0, endpoint.horizon))
    ticks = np.append(ticks[ticks < 0.92 * endpoint.horizon], endpoint.horizon)
    axes.set_xticks(ticks, [f"{tick:,.6g}" for tick in ticks])
    axes.set(xlim=(0, 1.075 * endpoint.horizon), ylim=(0, None), ylabel="Cumulative incidence")
    axes.set_xlabel(plain(endpoint.time))
    axes.xaxis.set_label_coords(0.5, -0.1)
    axes.yaxis.set_label_coords(-0.07, 0.5)
    axes.grid(axis="y")
    axes.legend(loc="upper left", reverse=True)
    _numbers_at_risk(axes, groups, ticks.tolist())
    return figure


def _numbers_at_risk(axes: Axes, groups: Sequence[RiskGroup], ticks: list[float]) -> None:
    def write(text: str, time: float, line: int, tint: str, is_name: bool = False) -> None:
        offset = -22 * is_name, -72 * (_BELOW_AXIS + LINE * line - 0.05)
        side = "right" if is_name else "center"
        axes.annotate(
            text, (time, 0), offset, textcoords="offset points", c=tint, size=7.5, ha=side
        )

    write("At risk", 0, 0, INK, is_name=True)
    for index, group in enumerate(groups):
        line = len(groups) - index
        write(group.name, 0, line, colour(index), is_name=True)
        for tick in ticks:
            write(f"{np.sum(group.follow_up.times >= tick):,}", tick, line, INK)


def _table(groups: Sequence[RiskGroup]) -> pd.DataFrame:
    rows = []
    for group in groups:
        observed = phrases.score(group.observed.value, "ppv")
        ends = phrases.interval(group.observed, "ppv")
        rows.append(
            {
                "Rows": f"{len(group.follow_up.times):,}",
                "Censored earlier": f"{group.follow_up.is_lost.sum():,}",
                "Predicted": phrases.score(group.predicted, "ppv"),
                "Observed": f"{observed} ({ends})" if ends else observed,
            }
        )
    return pd.DataFrame(rows, pd.Index([group.name for group in groups], name="Group"))
