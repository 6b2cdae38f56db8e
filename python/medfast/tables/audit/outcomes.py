"""Outcomes other than the target: the events of other follow-up times, and deaths."""

import math
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.tables.audit import vocabulary
from medfast.tables.audit.blanks import flags_of
from medfast.tables.audit.censoring import shape_of
from medfast.tables.audit.followup import MAX_COMPARED, TimeSearch, ends_early
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak

_MAX_STATUSES = 5
#: In a wider table, the yes/no columns at its two ends are compared with the times.
_MAX_FLAGS = 200


def find_other_outcomes(features: list[Profile], search: TimeSearch) -> list[Leak]:
    """The columns that record what else happened during the follow-up that `search` found."""
    times = [column for column, _ in search.times.values()][:MAX_COMPARED]
    flags = search.flags
    if len(flags) > _MAX_FLAGS:
        flags = flags[: _MAX_FLAGS // 2] + flags[-_MAX_FLAGS // 2 :]
    found: dict[str, str] = {}
    for name, evidence in _events_of(times, flags, search):
        found.setdefault(name, evidence)
    for column in features:
        if not 2 <= column.n_distinct <= _MAX_STATUSES or column.name in found:
            continue
        if vocabulary.names_a_death(column.name):
            found[column.name] = "is named as a death, which no baseline can know"
        elif times and vocabulary.names_an_outcome(column.name):
            found[column.name] = "is named as an event, in a table with follow-up"
        elif times and column.n_distinct == 2 and _is_nested(search.cells(column), search.labels):
            found[column.name] = "occurs with one class alone, in a table with follow-up"
    return [Leak("other-outcome", [name], evidence) for name, evidence in found.items()]


def _events_of(
    times: list[Profile], flags: list[Profile], search: TimeSearch
) -> Iterator[tuple[str, str]]:
    """The yes/no columns that say how one of the times ended, each with its evidence."""
    if not times:
        return
    cells = {column.name: search.cells(column) for column in times + flags}
    for at, time in enumerate(times):
        if time.n_missing:
            for flag in flags_of(time.blanks(), flags):
                yield flag.name, f"says whether {time.name} is blank"
        for other in times[:at]:
            first, second = cells[time.name], cells[other.name]
            if np.count_nonzero(first == second) >= 10:
                for flag in flags:
                    if ends_early(first, second, cells[flag.name]):
                        yield flag.name, f"says when {time.name} and {other.name} differ"

    # A risk factor shortens a time too, but less than the time's own event does.
    with_target = {
        time.name: max(
            (_shortening(cells[time.name], r.events / 1) for r in search.readings), default=0
        )
        for time in times
    }
    targets_own = max(with_target, key=with_target.__getitem__)
    for time in times if flags else []:
        auc, name = max((_shortening(cells[time.name], cells[f.name]), f.name) for f in flags)
        least = max(with_target[time.name], 0.65)
        if time.name == targets_own and search.has_other_status:
            continue
        if time.name == targets_own:
            least = max(with_target[time.name] + 0.05, 0.8)
        if auc > least:
            yield name, f"is the event that ends {time.name} (AUC {auc:.2f})"


def _shortening(times: Floats, flag: Floats) -> float:
    """The AUC of the times for the value of `flag` that looks like their event, or 0."""
    times = np.where(np.isnan(flag), np.nan, times)
    is_lowest = flag == np.nanmin(flag, initial=np.inf)
    for events in (~is_lowest, is_lowest):
        shape = shape_of(times, events)
        if shape and shape.z >= 3.5 and shape.start <= 0.2:
            return shape.auc
    return 0


def _is_nested(flag: Floats, labels: Codes) -> bool:
    """Whether one value lies wholly in one class and fills much of it, as a cause of death does."""
    sizes = np.bincount(labels)
    for value in np.unique(flag[~np.isnan(flag)]):
        within = labels[flag == value]
        size = sizes[within[0]]
        is_chance = len(within) * math.log(size / len(labels)) > math.log(1e-6)
        if (within == within[0]).all() and len(within) >= size / 4 and not is_chance:
            return True
    return False
