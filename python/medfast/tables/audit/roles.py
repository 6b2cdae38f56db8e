"""The roles that a column can have, and what is said when one is left out as a leak."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from medfast.data.finding import Finding
from medfast.tables.wording import listed

Role: TypeAlias = Literal[
    "target",
    "predictor",
    "identifier",
    "patient",
    "site",
    "follow-up",
    "another outcome",
    "copy of the target",
    "date",
    "text",
    "unused",
]

NO_EVIDENCE = "no sign of another role"

#: For each kind of leak, its columns' role and how a finding puts it.
_LEAKS: dict[str, tuple[Role, str]] = {
    "target-copy": ("copy of the target", "a copy of it"),
    "target-cut": ("copy of the target", "the measurement that defines it"),
    "target-blanks": ("copy of the target", "a copy of it"),
    "follow-up": ("follow-up", "a follow-up time"),
    "other-outcome": ("another outcome", "another outcome"),
}


@dataclass(frozen=True)
class Leak:
    """A column, or a one-hot set, that is known only once the outcome is."""

    kind: str
    columns: list[str]
    #: Continues a sentence that starts with the column's name. It quotes no cell.
    evidence: str

    @property
    def role(self) -> Role:
        """The role of its columns."""
        return _LEAKS[self.kind][0]

    def finding(self, kept: Collection[str]) -> Finding:
        """What the user is told."""
        names = self.columns
        subject = names[0] if len(names) == 1 else f"The one-hot set {listed(names, 12)}"
        fate = (
            f"is left out as {_LEAKS[self.kind][1]}. "
            "If it is known before the diagnosis, pass --keep"
        )
        if all(name in kept for name in names):
            fate = "is kept, as --keep asks"
        return Finding(self.kind, names, f"{subject} {self.evidence}, and {fate}.")


def leak_caveats(leaks: Iterable[Leak], kept: Collection[str]) -> list[str]:
    """A sentence on the leaks that were left out, and one on those that were kept."""
    roles = {name: leak.role for leak in leaks for name in leak.columns}
    caveats = []
    if gone := [f"{name} ({role})" for name, role in roles.items() if name not in kept]:
        caveats.append(f"Left out as known only with the outcome: {listed(gone, 6)}.")
    if used := [f"{name} ({role})" for name, role in roles.items() if name in kept]:
        caveats.append(f"The score may be far too high, as --keep restored {listed(used, 6)}.")
    return caveats
