"""Rows that must share a fold: those of one patient, and those with equal features."""

from collections.abc import Sequence

from medfast.data.arrays import Codes
from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.audit import duplicates, partitions, patients
from medfast.tables.audit.partitions import Groups as Groups
from medfast.tables.audit.partitions import merge as merge
from medfast.tables.audit.profiles import Profile
from medfast.tables.audit.resemblance import Panel
from medfast.tables.wording import counted, quoted

NAMED = "named by --group"


def named_patients(column: Profile, findings: list[Finding], panel: Panel | None = None) -> Groups:
    """The groups of the column that the user named."""
    if column.n_distinct < 2:
        raise InputError(f"--group: {quoted(column.name)} does not have two different values")
    found = patients.carried(column, panel)
    found = found or patients.Patients(column, partitions.by_value(column), NAMED)
    return _announce(found, findings)


def find_patients(
    identifiers: Sequence[Profile],
    labels: Codes,
    folds: int,
    findings: list[Finding],
    features: Sequence[Profile] = (),
    panel: Panel | None = None,
) -> tuple[str, Groups] | None:
    """The column that gives the patients, among the identifiers or the features, and its groups."""
    panel = panel or Panel(features, labels)
    if (found := patients.search(identifiers, features, panel, labels, folds)) is None:
        return None
    return found.column.name, _announce(found, findings)


def find_duplicates(
    features: list[Profile], findings: list[Finding], known_patients: Groups | None = None
) -> Groups | None:
    """Groups of equal rows, if they repeat far more than rows of shuffled columns would."""
    if (found := duplicates.equal_rows(features, known_patients)) is None:
        return None
    message = (
        f"Equal rows stay in one fold: the features of {counted(found.n_repeats, 'row')} repeat "
        f"those of another{'' if known_patients is None else ' patient'}, where chance would give "
        f"about {found.expected:,.0f}."
    )
    method = "Rows with equal predictors were treated as one patient's"
    findings.append(Finding("duplicates", [], message, method=method))
    return found.groups


def _announce(found: patients.Patients, findings: list[Finding]) -> Groups:
    """Give the column its role, and say so."""
    column = found.column
    message = (
        f"Each patient stays in one fold: {found.part}{column.name} gives "
        f"{counted(found.count, 'group')} for {len(found.groups):,} rows."
    )
    if column.n_missing and not found.part.startswith("carried"):
        message += f" Rows with none ({column.n_missing:,}) stand alone."
    if found.weight:
        message += f" {found.evidence[0].upper()}{found.evidence[1:]}."
        if column.kind != "identifier":
            message += " If its values are no patients, pass --keep."
    if found.is_identifier:
        column.kind, column.role, column.reason = "identifier", "patient", found.evidence
    else:
        column.reason = f"tells the patients apart: {found.evidence}"
    method = "An identifier told which rows belong to one patient"
    findings.append(Finding("group", [column.name], message, method=method))
    return found.groups
