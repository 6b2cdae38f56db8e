"""A model's scores at each site, as plain text."""

import math
from collections.abc import Iterator

from medfast.report.text_layout import metric_table, wrap
from medfast.study.sites import AcrossSites
from medfast.tables.wording import counted

_NAMES_A_LINE = 2


def site_lines(title: str, by_site: AcrossSites) -> Iterator[str]:
    """Each site's size, discrimination and calibration, and the same pooled."""
    yield from wrap(f"{title} at each {by_site.column}:")
    for site in by_site.sites:
        events = "" if site.events is None else f", {counted(site.events, 'event')}"
        yield from wrap(f"{site.name}: {counted(site.rows, 'row')}{events}", "  ")
    rows = [(site.name, site.scores.metrics) for site in by_site.sites]
    rows.append(("pooled", {name: pooled.mean for name, pooled in by_site.pooled.items()}))
    if not math.isnan(by_site.pooled["auc"].new_site.low):
        rows.append(("at a new site", {n: pooled.new_site for n, pooled in by_site.pooled.items()}))
    names = by_site.shown_metrics
    for start in range(0, len(names), _NAMES_A_LINE):
        yield ""
        yield from metric_table("", names[start : start + _NAMES_A_LINE], rows, width=25)
