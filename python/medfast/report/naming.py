"""The parts of a study that carry a column's or a level's name, under the codebook's names."""

from dataclasses import dataclass, replace

from medfast.data.codebook import Codebook
from medfast.data.follow_up import Endpoint, FollowUp
from medfast.stats.risk_groups import RiskGroup
from medfast.study.results import StudyResult
from medfast.study.sites import AcrossSites


@dataclass(frozen=True)
class _InUnits(Endpoint):
    unit: str = ""

    def __str__(self) -> str:
        return f"by {self.horizon:,.15g} {self.unit}"


def named(result: StudyResult) -> StudyResult:
    """The study with its time column and its sites named for a reader."""
    cohort, codebook = result.cohort, result.cohort.codebook
    return replace(
        result,
        cohort=replace(
            cohort, follow_up=cohort.follow_up and named_time(cohort.follow_up, codebook)
        ),
        by_site=result.by_site and named_sites(result.by_site, codebook),
    )


def named_time(follow_up: FollowUp, codebook: Codebook) -> FollowUp:
    return replace(follow_up, endpoint=named_endpoint(follow_up.endpoint, codebook))


def named_endpoint(endpoint: Endpoint, codebook: Codebook) -> Endpoint:
    title, unit = codebook.title(endpoint.time), codebook.legend(endpoint.time).unit
    if unit:
        return _InUnits(title, endpoint.horizon, endpoint.censored, unit)
    return replace(endpoint, time=title)


def named_groups(groups: list[RiskGroup], codebook: Codebook) -> list[RiskGroup]:
    return [replace(group, follow_up=named_time(group.follow_up, codebook)) for group in groups]


def named_sites(by_site: AcrossSites, codebook: Codebook) -> AcrossSites:
    column = by_site.column
    sites = [replace(site, name=codebook.level(column, site.name)) for site in by_site.sites]
    return replace(by_site, sites=sites)
