"""Everything that is known only once the outcome is, from each kind of evidence in turn."""

from collections.abc import Collection

from medfast.data.finding import Finding
from medfast.tables.audit import followup
from medfast.tables.audit.blanks import find_blank_leaks
from medfast.tables.audit.copies import find_copies, is_coded
from medfast.tables.audit.cuts import find_cuts
from medfast.tables.audit.outcomes import find_other_outcomes
from medfast.tables.audit.partitions import Groups
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.roles import Leak, leak_caveats
from medfast.tables.audit.target import Target
from medfast.tables.wording import listed


def without_leaks(
    features: list[Profile],
    target: Target,
    name: str,
    patients: Groups | None,
    kept: Collection[str],
    findings: list[Finding],
    caveats: list[str],
    time: Profile | None = None,
) -> list[Profile]:
    """The features that may stay. The others get their roles. `time` is a known follow-up time."""
    labels = target.labels
    n_patients = len(labels) if patients is None else int(patients.max()) + 1
    search = followup.TimeSearch(features, target, name, n_patients)
    if time is not None:
        search.times[time.name] = time, time.reason
    times = [leak for leak in search.run() if time is None or leak.columns != [time.name]]
    blank, telling_blanks = find_blank_leaks(features, labels)
    measured = [column for column in features if not is_coded(column, len(target.classes))]
    cuts, strong = find_cuts(measured, labels)
    copies = find_copies(features, labels, patients)

    # Of several reasons to leave a column out, the first is given.
    leaks: list[Leak] = []
    leaking: set[str] = set()
    for leak in [*copies, *times, *blank, *cuts, *find_other_outcomes(features, search)]:
        if leaking.isdisjoint(leak.columns):
            leaks.append(leak)
            leaking.update(leak.columns)
    columns = {column.name: column for column in features}
    for leak in leaks:
        findings.append(leak.finding(kept))
        for column in map(columns.__getitem__, leak.columns):
            column.role = leak.role
            column.reason = (
                leak.evidence if len(leak.columns) == 1 else f"its one-hot set {leak.evidence}"
            )
    caveats += leak_caveats(leaks, kept)

    for kind, names in {
        "strong-predictor": strong,
        "possible-follow-up": search.doubtful,
        "telling-blanks": telling_blanks,
    }.items():
        if names := [name for name in names if name not in leaking]:
            evidence, statement, advice = _DOUBTS[kind]
            findings.append(Finding(kind, names, f"{statement}: {listed(names)}. {advice}"))
            caveats.append(f"{statement}, and used: {listed(names, 6)}.")
            for column in map(columns.__getitem__, names):
                column.reason = column.reason or evidence
    return [column for column in features if column.name in kept or column.name not in leaking]


#: For columns that stay but deserve a look: their evidence, and a finding's statement and advice.
_DOUBTS = {
    "strong-predictor": (
        "separates the classes almost alone, but is no cut",
        "Strong enough to separate the classes almost alone",
        "Check that the diagnosis was not made from it, or pass --drop.",
    ),
    "possible-follow-up": (
        "runs from zero in one class, but lacks the ceiling of a follow-up time",
        "Nearer zero in one class, as a follow-up time would be",
        "If it is a time since the baseline, pass --drop.",
    ),
    "telling-blanks": (
        "blank far more often in one class",
        "Blank far more often in one class",
        "If it was measured because of the diagnosis, pass --drop.",
    ),
}
