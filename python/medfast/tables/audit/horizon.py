"""A target and a time column as follow-up to a horizon, for training and for validation alike."""

import math
from dataclasses import replace

import numpy as np

from medfast.data.arrays import Codes, Floats
from medfast.data.finding import Finding
from medfast.data.follow_up import CENSORED, COMPETING, EVENT, Endpoint, FollowUp
from medfast.errors import InputError
from medfast.options import TableOptions
from medfast.tables.audit import vocabulary
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.target import Target, find_labels, labels_of, plain_positive
from medfast.tables.cells.missing import advice
from medfast.tables.names import split
from medfast.tables.texts import key
from medfast.tables.wording import counted, listed, number_text, quoted

_PLAINLY_CENSORED = {"0", "censored", "censor", "alive", "living", "none", "no event"}
#: Those who reach the horizon stand for all who were lost, so a handful cannot give a risk.
_LEAST_EVENT_FREE = 5
_FEW_EVENT_FREE = 20


def check_options(options: TableOptions) -> None:
    """Refuse options about follow-up that do not go together."""
    horizon = options.horizon
    if options.time is None and (horizon is not None or options.censored is not None):
        flag = "--censored" if horizon is None else "--horizon"
        raise InputError(f"{flag} needs --time, the column with the length of follow-up")
    if options.time is not None and horizon is None:
        raise InputError("--time needs --horizon, the time by which to predict, in the same unit")
    is_number = isinstance(horizon, int | float | np.number) and not isinstance(horizon, bool)
    if horizon is not None and not (is_number and 0 < horizon < math.inf):
        raise InputError(f"--horizon must be a number above 0, not {horizon!r}")


def read_follow_up(
    status: Profile, time: Profile, options: TableOptions
) -> tuple[Target, FollowUp]:
    """The classes, with the event last and whenever it came, and each row's follow-up."""
    labels = labels_of(status)
    meaning = read_meaning(status.name, labels, options)
    events, censored = _labelled(meaning, EVENT), _labelled(meaning, CENSORED)
    endpoint = Endpoint(time.name, float(options.horizon or 0), censored)
    follow_up = follow_up_of(
        endpoint, time, np.array([*meaning.values()], np.int32)[status.codes()]
    )
    others = [label for label in labels if label not in events]
    classes = ["+".join(others) or f"not {'+'.join(events)}", "+".join(events)]
    is_event = (follow_up.status if others else follow_up.status_at_horizon) == EVENT
    class_of = {label: classes[label in events] for label in labels}
    return Target(is_event.astype(np.int32), classes, classes[1], class_of), follow_up


def follow_up_of(endpoint: Endpoint, time: Profile, status: Codes) -> FollowUp:
    """The follow-up in a column with no blanks, if that holds times that reach the horizon."""
    follow_up = FollowUp(endpoint, _times(time), status)
    if not np.any(follow_up.status_at_horizon == EVENT):
        later = follow_up.times[status == EVENT]
        first = f", and the first is at {number_text(later.min())}" if len(later) else ""
        raise InputError(
            f"no row has the event {endpoint}{first}. The horizon must be in the unit of "
            f"{quoted(time.name)}."
        )
    if not _is_long_enough(follow_up):
        n_free = int(follow_up.is_event_free.sum())
        reached = f"only {counted(n_free, 'row')}" if n_free else "no row"
        latest = _latest_horizon(follow_up)
        raise InputError(
            f"the horizon {number_text(endpoint.horizon)} is beyond follow-up: {reached} reached "
            f"it without an event, and the longest {quoted(time.name)} is "
            f"{number_text(follow_up.times.max())}. The two must be in one unit"
            + (f". These rows can give a risk up to {number_text(latest)}." if latest else ".")
        )
    return follow_up


def describe(follow_up: FollowUp, target: str, meaning: dict[str, int]) -> Finding:
    """How the status was read, and what is known at the horizon."""
    endpoint, found = follow_up.endpoint, follow_up.to_dict()
    events, competing = _labelled(meaning, EVENT), _labelled(meaning, COMPETING)
    meanings = [f"{target} {listed(events)} is the event"]
    meanings += [f"{listed(endpoint.censored)} is censoring"] * bool(endpoint.censored)
    meanings += [f"{listed(competing)} competes with it"] * bool(competing)
    counts = [f"{found['events']:,} had the event"]
    counts += [f"{found['competing_events']:,} a competing event"] * bool(competing)
    message = (
        f"The outcome is the event {endpoint}, where {'; '.join(meanings)}. By then "
        f"{', '.join(counts)}, {found['event_free']:,} had none, and {found['censored_early']:,} "
        f"were censored. Allowing for those, the risk is {found['risk']:.1%}."
    )
    return Finding("horizon", [target, endpoint.time], message)


def thin_follow_up(follow_up: FollowUp, noun: str = "row") -> list[str]:
    """A caveat, if few rows stand for many that were lost."""
    n_free, n_lost = int(follow_up.is_event_free.sum()), int(follow_up.is_lost.sum())
    if n_lost <= n_free or (n_free >= _FEW_EVENT_FREE and n_lost <= 10 * n_free):
        return []
    return [
        f"Only {counted(n_free, noun)} reached the horizon, and they stand for {n_lost:,} that "
        "were censored. Scores at an earlier horizon are more certain."
    ]


def read_meaning(name: str, labels: list[str], options: TableOptions) -> dict[str, int]:
    """The status that each label means. The event and censoring may follow from each other."""
    events = find_labels(split(options.positive, labels), labels, name)
    wanted = split(options.censored, labels)
    has_none = [key(text) for text in wanted] == ["none"] and "none" not in map(key, labels)
    censored = [] if has_none else find_labels(wanted, labels, name, "--censored")
    if both := [label for label in events if label in censored]:
        raise InputError(f"--positive and --censored both name {listed(both)}")
    # In a column called "alive" or "censored", a yes may well be no event.
    is_plain = not vocabulary.names_the_spared(name)
    if not events and not wanted and is_plain and (plain := plain_positive(labels)):
        events = [plain]
    if not wanted and (events or is_plain):
        rest = [label for label in labels if label not in events]
        censored = [label for label in rest if key(label) in _PLAINLY_CENSORED]
        censored = rest if events and len(rest) == 1 else censored
        if events and rest and not censored:
            raise InputError(
                f"which of {listed(rest)} in {quoted(name)} means that follow-up ended with no "
                "event? Name it with --censored, or pass --censored none. Other labels "
                "are competing events."
            )
    rest = [label for label in labels if label not in censored]
    if not rest:
        raise InputError(f"{quoted(name)} holds no event: every row is censored")
    if not events and len(rest) > 1:
        raise InputError(
            f"which of {listed(rest)} in {quoted(name)} is the event? Name it with --positive."
        )
    return meaning_of(labels, events or rest, censored)


def meaning_of(labels: list[str], events: list[str], censored: list[str]) -> dict[str, int]:
    """Each label's status. What is neither the event nor censoring competes."""
    return {x: EVENT if x in events else CENSORED if x in censored else COMPETING for x in labels}


def _labelled(meaning: dict[str, int], status: int) -> list[str]:
    return [label for label in meaning if meaning[label] == status]


def _times(column: Profile) -> Floats:
    name = quoted(column.name)
    if column.distinct is None:
        holds = "dates" if column.kind == "date" else "text"
        raise InputError(f"--time: {name} holds {holds}. Give the length of follow-up as a number.")
    if (lowest := column.distinct[0]) < 0:
        blank = advice(column.name, [number_text(lowest)])
        raise InputError(
            f"--time: {name} is negative in {counted(int(np.sum(column.values < 0)), 'row')}, and "
            f"follow-up cannot be. Correct it or, if it means unknown, pass {blank}."
        )
    if column.distinct[-1] == math.inf:
        raise InputError(f"--time: {name} holds infinity. Give the time at which follow-up ended.")
    return np.asarray(column.values, float)


def _is_long_enough(follow_up: FollowUp) -> bool:
    least = _LEAST_EVENT_FREE if follow_up.is_lost.any() else 1
    return bool(follow_up.is_event_free.sum() >= least)


def _latest_horizon(follow_up: FollowUp) -> float | None:
    """The latest horizon that a tenth of the rows reach."""
    times = follow_up.times
    top = np.quantile(times, 1 - min(max(0.1, _FEW_EVENT_FREE / len(times)), 0.5), method="lower")
    for horizon in np.unique(times[times <= top])[:-3:-1].tolist():
        endpoint = replace(follow_up.endpoint, horizon=horizon)
        if _is_long_enough(replace(follow_up, endpoint=endpoint)):
            return float(horizon)
    return None
