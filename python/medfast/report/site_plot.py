"""The forest plot of a model's scores at each site, with a panel for each metric."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from medfast.report import phrases
from medfast.report.canvas import FULL, colour, guide, label_rows, panels, styled
from medfast.report.exhibits import Plot
from medfast.report.site_text import omitted_sites, shown_sites
from medfast.stats.intervals import Estimate
from medfast.stats.pooling import Pooled
from medfast.study.sites import AcrossSites, Site

#: What a metric is for a model that is calibrated.
_IDEAL = {"observed_expected": 1, "calibration_slope": 1, "calibration_intercept": 0}


class SiteExhibits(NamedTuple):
    """What a page shows of the sites: the table's rows, what it omits, and the plot."""

    rows: list[Site]
    omitted: str
    plot: Plot


def site_exhibits(by_site: AcrossSites) -> SiteExhibits:
    caption = (
        "The table's sites, with 95% intervals; a square's area follows its rows. The diamond is "
        "the pooled score with its interval, and the bar under it the range to expect at a new "
        "site. Dashed: perfect calibration, or else the pooled score. An arrow runs off the scale."
    )
    plot = Plot("Forest plot of the sites", caption, partial(site_forest, by_site))
    return SiteExhibits(shown_sites(by_site), omitted_sites(by_site), plot)


@styled
def site_forest(by_site: AcrossSites) -> Figure:
    """The sites in their order, above the pooled score and the range for a new site."""
    sites, metrics = shown_sites(by_site), by_site.shown_metrics
    names = [*(site.name for site in sites), "Pooled", "At a new site"]
    figure, all_axes = panels(len(metrics), len(metrics), FULL, 0.7 + 0.2 * len(names))
    figure.set_layout_engine("constrained", wspace=0.06)
    for axes, metric in zip(all_axes, metrics, strict=True):
        _draw_panel(axes, sites, by_site.pooled[metric], metric)
        label_rows(axes, names)
        axes.tick_params(labelleft=axes is all_axes[0])
        axes.set_xlabel(phrases.title(metric))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure


def _draw_panel(axes: Axes, sites: list[Site], pooled: Pooled, metric: str) -> None:
    estimates = [*(site.scores.metrics[metric] for site in sites), pooled.mean, pooled.new_site]
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in estimates]).T
    places, n_sites = np.arange(len(estimates)), len(sites)
    reference = _IDEAL.get(metric, pooled.mean.value)
    left, right = _limits(estimates[:n_sites], estimates, reference)
    guide(axes, [reference] * 2, [-1, len(estimates)])
    sizes = np.array([site.rows for site in sites])
    axes.hlines(places[:n_sites], lows[:n_sites], highs[:n_sites], colour(0), linewidth=1.1)
    axes.scatter(
        values[:n_sites], places[:n_sites], 6 + 30 * sizes / sizes.max(), colour(0), marker="s"
    )
    axes.fill(
        [lows[-2], values[-2], highs[-2], values[-2]],
        n_sites + np.array([0, -0.3, 0, 0.3]),
        color=colour(1),
        linewidth=0,
    )
    axes.hlines(places[-1], lows[-1], highs[-1], colour(1), linewidth=2.5)
    for is_off, edge, arrow in ((lows < left, left, "<"), (highs > right, right, ">")):
        tints = [colour(int(place >= n_sites)) for place in places[is_off]]
        axes.scatter(
            [edge] * len(tints), places[is_off], 24, tints, marker=arrow, lw=0, clip_on=False
        )
    axes.set_xlim(left, right)


def _limits(sites: list[Estimate], shown: list[Estimate], reference: float) -> tuple[float, float]:
    """All that is `shown`, unless one very wide interval would squeeze the sites' values."""
    values = np.array([reference, *(site.value for site in sites)])
    ends = np.array([end for estimate in shown for end in (estimate.low, estimate.high)])
    widths = np.array([site.high - site.low for site in sites])
    values, ends, widths = (numbers[np.isfinite(numbers)] for numbers in (values, ends, widths))
    if not len(widths):
        return 0, 1
    reach = max(np.ptp(values), np.median(widths), 0.01)
    everything = np.clip(np.append(values, ends), values.min() - reach, values.max() + reach)
    margin = 0.05 * max(np.ptp(everything), 0.01)
    return everything.min() - margin, everything.max() + margin
