"""The options with which a table's follow-up time can be used, where it was only left out."""

from dataclasses import replace

import numpy as np

from medfast.data.arrays import Mask
from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.options import TableOptions
from medfast.tables.audit.censoring import shape_of
from medfast.tables.audit.horizon import read_follow_up
from medfast.tables.audit.profiles import Profile, profile_column
from medfast.tables.audit.target import labels_of
from medfast.tables.wording import flag, number_text

#: A time with more blanks is that of the event alone, and says nothing of the censored.
_MOST_MISSING = 0.1
#: Censored, and a few kinds of event.
_MOST_LABELS = 5
_MOST_UNEXPLAINED = 0.05


def add(
    findings: list[Finding], columns: dict[str, Profile], target: str, options: TableOptions
) -> None:
    """End the finding about the target's own follow-up time with options that work."""
    places = {f.columns[0]: at for at, f in enumerate(findings) if f.kind == "follow-up"}
    times = [columns[name] for name in places]
    times = [time for time in times if time.n_missing <= _MOST_MISSING * time.n_filled]
    status = columns[target]
    if not times or status.n_distinct > _MOST_LABELS:
        return
    codes = status.codes()
    fit, name, censored = max(
        (_fit(time, times, codes != code), time.name, label)
        for time in times
        for code, label in enumerate(labels_of(status))
    )
    if fit > 0.5 and (flags := _flags(status, columns[name], censored, options)):
        command = " ".join(map(flag, flags, flags.values()))
        advice = f"If it is the time to {target}, predict the risk by a horizon: add {command}"
        finding = findings[places[name]]
        findings[places[name]] = replace(finding, message=f"{finding.message} {advice}.")


def _fit(time: Profile, times: list[Profile], events: Mask) -> float:
    """How well a time suits these events: the chance that an event's is the shorter of a pair."""
    for other in times:
        # Of two times that end together, only the event of one makes that one the shorter.
        is_tied, is_shorter = (
            np.mean(time.values == other.values) >= 0.1,
            time.values < other.values,
        )
        if is_tied and np.sum(is_shorter & ~events) > _MOST_UNEXPLAINED * is_shorter.sum():
            return 0
    shape = shape_of(time.values, events)
    return shape.auc if shape else 0


def _flags(
    status: Profile, time: Profile, censored: str, options: TableOptions
) -> dict[str, str] | None:
    """The fewest flags with which the label `censored` is read as such, at the median time."""
    is_filled = ~time.blanks()
    status, time = (profile_column(c.name, c.values[is_filled]) for c in (status, time))
    horizon = float(f"{np.median(time.values):.2g}")
    counts = dict(zip(labels_of(status), np.bincount(status.codes()), strict=False))
    commonest = max(counts, key=lambda label: (label != censored, counts[label]))
    choices: list[dict[str, str]] = [{}, {"censored": censored}]
    choices += [{"censored": censored, "positive": commonest}] * (options.positive is None)
    for choice in choices:
        try:
            _, follow_up = read_follow_up(status, time, replace(options, horizon=horizon, **choice))
        except InputError:
            continue
        if follow_up.endpoint.censored == [censored]:
            return {"time": time.name, "horizon": number_text(horizon)} | choice
    return None
