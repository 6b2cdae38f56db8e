"""A model's scores at each site, as plain text."""

import math
from collections.abc import Iterator

from medfast.report.text_layout import metric_table, wrap
from medfast.study.sites import AcrossSites, Site
from medfast.tables.wording import counted

_NAMES_A_LINE, _MAX_SITES = 2, 40


def shown_sites(by_site: AcrossSites) -> list[Site]:
    """As many of the largest as a reader can take in, in their own order."""
    largest = {site.name for site in sorted(by_site.sites, key=lambda s: -s.rows)[:_MAX_SITES]}
    return [site for site in by_site.sites if site.name in largest]


def omitted_sites(by_site: AcrossSites) -> str:
    """A sentence if there are more than the `shown_sites`."""
    if (n_sites := len(by_site.sites)) <= _MAX_SITES:
        return ""
    return f"The {_MAX_SITES} largest of {n_sites:,} are shown. All are pooled, and in --json."


def site_lines(title: str, by_site: AcrossSites) -> Iterator[str]:
    """Each site's size, discrimination and calibration, and the same pooled."""
    yield from wrap(f"{title} at each {by_site.column}:")
    yield from wrap(omitted_sites(by_site), "  ")
    for site in (sites := shown_sites(by_site)):
        events = "" if site.events is None else f", {counted(site.events, 'event')}"
        yield from wrap(f"{site.name}: {counted(site.rows, 'row')}{events}", "  ")
    rows = [(site.name, site.scores.metrics) for site in sites]
    rows.append(("pooled", {name: pooled.mean for name, pooled in by_site.pooled.items()}))
    if not math.isnan(by_site.pooled["auc"].new_site.low):
        rows.append(("at a new site", {n: pooled.new_site for n, pooled in by_site.pooled.items()}))
    names = by_site.shown_metrics
    for start in range(0, len(names), _NAMES_A_LINE):
        yield ""
        yield from metric_table("", names[start : start + _NAMES_A_LINE], rows, width=25)
