"""Outcomes other than the target: the events of other follow-up times, and deaths."""

import math
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.tables.audit import ties, vocabulary
from medfast.tables.audit.blanks import flags_of
from medfast.tables.audit.censoring import shape_of
from medfast.tables.audit.followup import MAX_COMPARED, TimeSearch
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak
from medfast.tables.audit.sampling import at_both_ends

_MAX_STATUSES = 5


def find_other_outcomes(features: list[Profile], search: TimeSearch) -> list[Leak]:
    """The columns that record what else happened during the follow-up that `search` found."""
    times = [column for column, _ in search.times.values()][:MAX_COMPARED]
    flags = at_both_ends(search.flags)
    found: dict[str, str] = {}
    if times and flags:
        found = dict(_events_of(times, flags, search))
        found = dict(_best_events(times, flags, search, len(found))) | found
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
    cells = {column.name: search.cells(column) for column in times + flags}
    for at, time in enumerate(times):
        if time.n_missing:
            for flag in flags_of(time.blanks(), flags):
                yield flag.name, f"says whether {time.name} is blank"
        for other in times[:at]:
            first, second = cells[time.name], cells[other.name]
            if np.count_nonzero(first == second) >= 10:
                for flag in flags:
                    if ties.ends_early(first, second, cells[flag.name]):
                        yield flag.name, f"says when {time.name} and {other.name} differ"


def _best_events(
    times: list[Profile], flags: list[Profile], search: TimeSearch, n_found: int
) -> Iterator[tuple[str, str]]:
    """For each time but the target's, the yes/no column that is most like its event."""
    cells = {column.name: search.cells(column) for column in times + flags}
    with_target = {
        time.name: max(
            (_shortening(cells[time.name], r.events / 1) for r in search.readings), default=0
        )
        for time in times
    }
    targets_own = max(with_target, key=with_target.__getitem__)
    for time in times:
        # A risk factor shortens a time too, but less than the time's own event does.
        auc, name = max((_shortening(cells[time.name], cells[f.name]), f.name) for f in flags)
        if time.name != targets_own:
            is_event = auc > max(with_target[time.name], 0.65)
        else:
            is_event = auc > 0.8 and with_target[time.name] < 0.62 and not search.has_other_status
        if is_event:
            n_found += 1
            yield name, f"is the event that ends {time.name} (AUC {auc:.2f})"
    # A second time has a second event, even where censoring hides which.
    complete = [cells[time.name] for time in times if not time.n_missing]
    if (
        not n_found
        and not search.has_other_status
        and len(complete) > 1
        and ties.are_tied(*complete[:2])
    ):
        size, name = max((search.association(cells[flag.name]), flag.name) for flag in flags)
        if size >= 0.3:
            yield name, "goes closely with the target, in a table with a time for a second event"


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
