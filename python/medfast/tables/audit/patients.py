"""Which column says who the patient is.

An identifier that repeats is taken at its word, unless it is a first name, a site or a lookup code.
Any other column of text or whole numbers must show it: resemblance.py finds the columns that stay
alike within its values. That alone is not enough, since a first name fixes the sex and a ward its
floor. `_are_patients` asks for more the less the groups look like one person's visits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from medfast.data.arrays import Codes
from medfast.tables import identifiers
from medfast.tables.audit import partitions, vocabulary
from medfast.tables.audit.partitions import Groups
from medfast.tables.audit.profiles import Profile, is_site
from medfast.tables.audit.resemblance import Panel, Witness
from medfast.tables.audit.sampling import at_both_ends
from medfast.tables.wording import listed

_FEW_GROUPS = 10
#: In a wider table, only the candidates at its two ends are tried.
_MAX_CANDIDATES = 300
_STEM_SAMPLE = 5000


@dataclass(frozen=True)
class Patients:
    """The groups that a column gives, and why they are patients."""

    column: Profile
    groups: Groups
    evidence: str
    #: Stands before the column's name: "the stem of ".
    part: str = ""
    #: False for a baseline measurement that merely happens to tell the patients apart.
    is_identifier: bool = True
    weight: float = 0

    @property
    def count(self) -> int:
        """The number of patients."""
        return int(self.groups.max()) + 1


def search(
    named: Sequence[Profile], others: Sequence[Profile], panel: Panel, labels: Codes, folds: int
) -> Patients | None:
    """The patients that one of the `named` identifiers gives, or else one of the `others`."""
    found = [p for column in named if (p := _from_identifier(column, panel, labels, folds))]
    if people := [p for p in found if identifiers.names_a_person(p.column.name)]:
        return min(people, key=lambda patients: patients.count)
    others = at_both_ends([column for column in others if _could_number(column)], _MAX_CANDIDATES)
    shown = [patients for column in others if (patients := _from_values(column, panel))]
    if found:
        best = min(found, key=lambda patients: patients.count)
    elif shown:
        best = max(
            shown, key=lambda p: (p.is_identifier, p.is_identifier and p.column.is_first, p.weight)
        )
    else:
        return None
    # A stay or an eye lies within a patient.
    for wider in sorted(shown, key=lambda patients: -patients.count):
        is_wider = wider.is_identifier and wider.count < 0.8 * best.count
        if is_wider and partitions.is_constant_within(best.groups, wider.groups):
            best = wider
    return best


def carried(column: Profile, panel: Panel | None) -> Patients | None:
    """The patients of an identifier that is given on each one's first row alone."""
    if (groups := partitions.carried_down(column)) is None:
        return None
    # Where ids are simply lost, a blank row is no more like the row above than any other.
    is_mostly_blank = 2 * column.n_missing >= len(groups)
    if not (is_mostly_blank or (panel and panel.witnesses(groups, column.name))):
        return None
    return Patients(column, groups, "given on each patient's first row", "carried down, ")


def has_large_groups(n_groups: int, n_rows: int) -> bool:
    """Whether there are few values with many rows each, as with wards and codes."""
    return n_groups < _FEW_GROUPS or n_rows / n_groups > n_groups / 2


def _from_identifier(column: Profile, panel: Panel, labels: Codes, folds: int) -> Patients | None:
    name = column.name
    if not column.n_distinct or is_site(column):
        return None
    if vocabulary.names_part_of_a_name(name) or _holds_single_words(column):
        return _from_values(column, panel)
    if patients := carried(column, panel) or _from_stems(column, panel, labels, folds):
        return patients
    if column.n_distinct == column.n_filled and not column.is_text:
        return None
    if not identifiers.names_a_person(name):
        if column.n_distinct < _FEW_GROUPS:
            return None
        if is_lookup_code(column):
            return _from_values(column, panel)
    groups = partitions.by_value(column)
    if groups.max() + 1 == len(groups):
        return None
    return Patients(column, groups, f"an identifier ({column.reason}) that repeats")


def is_lookup_code(column: Profile) -> bool:
    """Whether a column that is named like an identifier has the shape of categories."""
    name = column.name
    if not identifiers.names_only_an_id(name) or 3 * column.n_distinct > column.n_filled:
        return False
    if vocabulary.names_a_lookup(name) or has_large_groups(column.n_distinct, column.n_filled):
        return True
    return column.n_filled > 5 * column.n_distinct and not _come_in_blocks(column.codes())


def _come_in_blocks(codes: Codes | Groups) -> bool:
    """Whether the rows of each group follow each other, with few exceptions."""
    codes = codes[codes >= 0]
    n_groups = np.count_nonzero(np.bincount(codes))
    n_runs = 1 + np.count_nonzero(codes[1:] != codes[:-1])
    return bool(n_runs - n_groups <= 0.1 * (len(codes) - n_groups))


def _holds_single_words(column: Profile) -> bool:
    """First names, under a heading such as "name" or one in another language."""
    if identifiers.names_a_person(column.name) and column.name.lower() != "name":
        return False
    return column.is_text and all(map(str.isalpha, column.values.sample[:50]))


def _could_number(column: Profile) -> bool:
    if column.role == "site" or column.n_distinct < _FEW_GROUPS:
        return False
    return column.is_text or column.is_whole


def _from_values(column: Profile, panel: Panel) -> Patients | None:
    is_identifier = column.is_text or _are_serial_numbers(column)
    blocks = partitions.carried_down(column) if is_identifier or column.is_first else None
    if blocks is not None and _are_patients(blocks, seen := panel.witnesses(blocks, column.name)):
        evidence = f"given on each patient's first row; {_describe(seen)}"
        return Patients(column, blocks, evidence, "carried down, ", weight=_weight(seen))
    if column.n_filled - column.n_distinct < 5 or column.n_filled < column.n_missing:
        return None
    codes = column.codes()
    if not _are_even(np.bincount(codes + 1)[1:]):
        return None
    seen = panel.witnesses(codes, column.name)
    if vocabulary.names_a_lookup(column.name) or _holds_single_words(column):
        # A diagnosis code fixes the target, and is a copy of it.
        seen = [witness for witness in seen if not witness.is_target]
    if not _are_patients(codes, seen):
        return _counting_in_blocks(column)
    groups = partitions.by_value(column)
    return Patients(column, groups, _describe(seen), "", is_identifier, _weight(seen))


def _counting_in_blocks(column: Profile) -> Patients | None:
    """1, 1, 1, 2, 2, 2: where patients are sorted by their traits, neighbours are no strangers."""
    if column.distinct is None or column.n_missing or column.distinct[0] not in (0, 1):
        return None
    steps = np.diff(column.values)
    if (
        has_large_groups(column.n_distinct, len(steps))
        or np.mean((steps == 0) | (steps == 1)) < 0.98
    ):
        return None
    groups = partitions.by_value(column)
    sizes = np.bincount(groups)
    # A table sorted by age counts up too, but unevenly and not as far.
    is_far = len(sizes) > 120 and sizes.mean() <= 12
    if not is_far and np.mean(sizes == np.median(sizes)) < 0.9:
        return None
    return Patients(column, groups, "counts upwards in short blocks of rows", weight=0.1)


def _are_even(sizes: Groups) -> bool:
    """Whether no value is far commoner than the rest, as some names, codes and scores are."""
    sizes = sizes[sizes > 0]
    size_met_by_a_row = (sizes**2.0).sum() / sizes.sum()
    return bool(sizes.max() <= 0.15 * sizes.sum() and size_met_by_a_row <= 3 * sizes.mean())


def _are_patients(codes: Codes | Groups, seen: list[Witness]) -> bool:
    """Whether these witnesses are enough for groups of this number, size and order."""
    # A sex or a few flags follow from a first name or a score too.
    telling = [witness for witness in seen if witness.is_varied or witness.is_target]
    if not telling:
        return False
    codes = codes[codes >= 0]
    n_groups = int(np.count_nonzero(np.bincount(codes)))
    if n_groups < _FEW_GROUPS:
        return False
    size = len(codes) / n_groups
    in_blocks = _come_in_blocks(codes)
    n_constant = sum(witness.is_constant and not witness.is_target for witness in seen)
    # What a code or a ward fixes, it fixes exactly. Only in a person do results stay merely close.
    personal = [w.resemblance for w in telling if w.is_target or not w.is_constant]
    is_ample = _weight(seen) >= 1.5
    if has_large_groups(n_groups, len(codes)):
        return is_ample and max(personal, default=0) >= 0.5 and (in_blocks or n_constant > 0)
    if in_blocks:
        return is_ample or max(witness.z for witness in telling) >= 4.5
    if size >= 1.3 and any(witness.is_target and witness.is_constant for witness in seen):
        return True
    return is_ample and (size <= 8 or bool(personal) or n_constant >= 3)


def _are_serial_numbers(column: Profile) -> bool:
    """Whether whole numbers were handed out rather than measured."""
    assert column.distinct is not None
    low, high = column.distinct[0], column.distinct[-1]
    if column.kind == "identifier" or (low in (0, 1) and high <= 3 * column.n_distinct):
        return True
    if high - low + 1 == column.n_distinct and low >= 100:
        return True
    if high <= 250:  # as an age, a height or a weight is
        return False
    if column.is_first or (np.diff(column.values[~column.blanks()]) >= 0).all():
        return True
    return bool(high >= 1000 and identifiers.are_spread_evenly(column.distinct))


def _from_stems(column: Profile, panel: Panel, labels: Codes, folds: int) -> Patients | None:
    """The coarsest stems that are each of one class, or else whose rows resemble each other."""
    if not column.is_text:
        return None
    # Most stems already fail in a sample, which spares cutting a million identifiers.
    if len(labels) > 4 * _STEM_SAMPLE:
        start = labels[:_STEM_SAMPLE]
        if not any(
            partitions.is_constant_within(groups, start) or panel.witnesses(groups, column.name)
            for groups in partitions.by_stem(column.values[:_STEM_SAMPLE])
        ):
            return None
    stems = list(_many_stems(column))
    for groups in reversed(stems):
        if _have_one_class_each(groups, labels, folds):
            return Patients(column, groups, "each of its stems has one class", "the stem of ")
    best = None
    # An identifier that repeats is the patient already, and its stem a ward or a year.
    for groups in stems if column.n_distinct >= 0.9 * column.n_filled else []:
        seen = panel.witnesses(groups, column.name)
        if _are_patients(groups, seen) and _weight(seen) >= (0.8 * best.weight if best else 0):
            best = Patients(
                column, groups, _describe(seen, "stems"), "the stem of ", True, _weight(seen)
            )
    return best


def _many_stems(column: Profile) -> Iterator[Groups]:
    for groups in partitions.by_stem(column.values):
        if groups.max() + 1 < _FEW_GROUPS:
            return
        yield groups


def _have_one_class_each(groups: Groups, labels: Codes, folds: int) -> bool:
    if not partitions.is_constant_within(groups, labels):
        return False
    classes = np.zeros(groups.max() + 1, np.intp)
    classes[groups] = labels
    # Random identifiers share a stem now and then, and a few such pairs agree by chance.
    agreement = ((np.bincount(labels) / len(labels)) ** 2).sum()
    is_chance = agreement ** (len(groups) - len(classes)) > 1e-4
    return bool(np.bincount(classes).min() >= folds and not is_chance)


def _weight(seen: list[Witness]) -> float:
    return sum(witness.resemblance for witness in seen)


def _describe(seen: list[Witness], what: str = "values") -> str:
    if constant := [witness.name for witness in seen if witness.is_constant]:
        return f"constant within its {what}, far beyond chance: {listed(constant, 4)}"
    return f"alike within its {what}, far beyond chance: {listed([w.name for w in seen], 4)}"
