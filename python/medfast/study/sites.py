"""A model's scores at each site, and what they promise for a new one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from medfast.data.arrays import Rows
from medfast.data.dataset import Dataset
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.divisions import Sites
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.jackknife import MIN_SITES
from medfast.stats.metrics import METRICS
from medfast.stats.pooling import Pooled, pool
from medfast.stats.predictions import Predictions
from medfast.stats.scores import Scores, replicate
from medfast.study.caveats import badly_calibrated
from medfast.tables.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Site:
    """One site's scores.

    `events` counts its positive rows, if a class is positive, and `patients` the different
    patients that are known to be in each class.
    """

    name: str
    rows: int
    events: int | None
    patients: list[int]
    scores: Scores

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "rows": self.rows, "events": self.events} | self.scores.to_dict()


@dataclass(frozen=True, eq=False)
class AcrossSites:
    """The sites that are large enough to show, and each metric pooled over them."""

    column: str
    sites: list[Site]
    pooled: dict[str, Pooled]
    n_withheld: int

    @property
    def shown_metrics(self) -> list[str]:
        """Discrimination and calibration or, with no positive class, what stands in for them."""
        names = ["auc", "observed_expected", "calibration_slope", "calibration_intercept"]
        return names if names[1] in self.pooled else ["auc", "accuracy", "brier", "log_loss"]

    def caveats(self) -> Iterator[str]:
        """For a conclusion: what to expect at a new site, and where the risks were far off."""
        auc = self.pooled["auc"]
        if auc.n_sites >= MIN_SITES:
            yield (
                f"At a new site, expect an AUC from {auc.new_site.low:.2f} to "
                f"{auc.new_site.high:.2f} (95% prediction interval, from {auc.n_sites} sites)."
            )
        elif len(self.sites) < MIN_SITES:
            yield (
                "Two sites cannot show how much sites differ, so the intervals hold for these two "
                "alone."
            )
        else:
            yield "Too few sites have an AUC to say what to expect at a new one."
        yield from badly_calibrated("sites", ((site.name, site.scores) for site in self.sites))

    def notes(self) -> Iterator[str]:
        """What could not be estimated or shown."""
        if self.n_withheld:
            withheld = counted(self.n_withheld, "site")
            yield f"Withheld for having fewer than {MIN_PATIENTS} patients: {withheld}."
        lacking: dict[tuple[str, str], list[str]] = {}
        for site in self.sites:
            lost = [n for n, item in site.scores.metrics.items() if math.isnan(item.value)]
            n_classes = np.count_nonzero(site.scores.confusion.sum(axis=1))
            if n_classes == 0:
                why = "no row there was followed to the horizon"
                lacking.setdefault((why, "any score at the horizon"), []).append(site.name)
            elif n_classes == 1:
                why = "all rows there are of one class"
                lacking.setdefault((why, _titles(lost)), []).append(site.name)
            else:
                for name in lost:
                    why = METRICS[name].undefined
                    what = f"{_titles([name])} of the positive class"
                    lacking.setdefault((why, what), []).append(site.name)
        for (why, titles), names in lacking.items():
            yield f"Not estimated at {listed(names)}, because {why}: {titles}."


def across_sites(
    predictions: Predictions, data: Dataset, sites: Sites, rows: Rows, seed: int
) -> AcrossSites:
    """Score each site's part of the predictions, which are for these `rows` of the table.

    No site's rows trained the fit that predicted them, so each is a plain test set.
    """
    found, codes = [], sites.codes[rows]
    for code, name in enumerate(sites.names):
        here = np.flatnonzero(codes == code)
        part = predictions.take(here)
        bootstrap = Bootstrap.draw(data.patients_of(rows[here]), len(here), seed)
        scores = replicate([part], bootstrap, cross_validated=False).scores()
        positive = part.outcome.positive
        events = None if positive is None else int(np.sum(part.outcome.labels == positive))
        patients = data.patient_counts(rows[here[part.outcome.known]])
        found.append(Site(name, len(here), events, patients, scores))
    n_classes = predictions.outcome.n_classes
    pooled = {
        name: pool((site.scores.metrics[name] for site in found), METRICS[name], n_classes)
        for name in found[0].scores.metrics
    }
    return AcrossSites(sites.column, found, pooled, sites.n_small)


def site_keys(by_site: AcrossSites | None) -> dict[str, Any]:
    """`sites` and `pooled`, for JSON."""
    if by_site is None:
        return {"sites": [], "pooled": None}
    return {
        "sites": [site.to_dict() for site in by_site.sites],
        "pooled": {name: pooled.to_dict() for name, pooled in by_site.pooled.items()},
    }


def _titles(names: list[str]) -> str:
    return ", ".join(METRICS[name].title for name in names)
