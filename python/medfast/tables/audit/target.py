"""The target column: its classes, and which of them is the disease."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.options import Names
from medfast.tables.audit.profiles import Profile
from medfast.tables.limits import MAX_CLASSES
from medfast.tables.names import split
from medfast.tables.texts import key
from medfast.tables.wording import listed, number_text, quoted

#: Pairs of labels that leave no doubt, the positive one last.
_PLAIN_PAIRS = [
    pair.split("/")
    for pair in [
        "0/1",
        "-1/1",
        "no/yes",
        "n/y",
        "false/true",
        "f/t",
        "negative/positive",
        "neg/pos",
        "-/+",
        "absent/present",
        "absence/presence",
        "benign/malignant",
        "normal/abnormal",
        "control/case",
        "healthy/sick",
        "healthy/diseased",
        "healthy/disease",
        "falsch/wahr",
        "faux/vrai",
        "falso/verdadero",
        "nein/ja",
        "non/oui",
        "no/si",
        "no/sí",
        "não/sim",
    ]
]


@dataclass(frozen=True)
class Target:
    """The classes, each row's place among them, and the class of each label in the column."""

    labels: NDArray[np.int32]
    classes: list[str]
    positive: str | None
    class_of: dict[str, str]


def read_target(
    name: str, columns: dict[str, Profile], positive: Names, findings: list[Finding]
) -> Target:
    """The classes of the column `name`, which has no missing cells."""
    column = columns[name]
    check_target(column, columns)
    labels = labels_of(column)
    chosen = find_labels(split(positive, labels), labels, name)
    if not chosen or (len(chosen) == 1 and len(labels) == 2):
        found = chosen[0] if chosen else plain_positive(labels)
        if found is None and len(labels) == 2:
            message = f"No positive class is assumed: pass --positive {' or '.join(labels)}."
            findings.append(Finding("positive", [name], message))
        return Target(column.codes(), labels, found, {label: label for label in labels})
    if len(chosen) == len(labels):
        raise InputError(f"--positive names every class of {quoted(name)}")
    is_positive = [label in chosen for label in labels]
    classes = ["+".join(label for label in labels if label not in chosen), "+".join(chosen)]
    message = f"The target has two classes: {classes[1]} (positive) against {classes[0]}."
    findings.append(Finding("positive", [name], message))
    return Target(
        np.array(is_positive, np.int32)[column.codes()],
        classes,
        classes[1],
        {label: classes[flag] for label, flag in zip(labels, is_positive, strict=True)},
    )


def check_target(column: Profile, columns: dict[str, Profile]) -> None:
    """Refuse a column that holds no classes."""
    if fault := _fault(column):
        likely = [c for c in reversed(columns.values()) if c is not column and _is_likely(c)]
        names = [c.name for c in sorted(likely, key=lambda c: c.n_distinct > 3)]
        hint = f" Likely columns for --target: {listed(names)}." if names else ""
        raise InputError(f"the target {quoted(column.name)} {fault}.{hint}")


def labels_of(column: Profile) -> list[str]:
    """A target's labels, in the order of its codes."""
    if column.distinct is None:
        return list(column.values.levels.to_pylist())
    return [number_text(value) for value in column.distinct]


def _fault(column: Profile) -> str:
    """Why a column cannot be the target, or nothing."""
    count, distinct = column.n_distinct, column.distinct
    if column.kind == "date":
        return "holds dates, not classes"
    if count < 2:
        return f"has only one class ({column.describe()})"
    mostly_unique = count > 10 and 2 * count > column.n_filled
    if distinct is not None:
        # Many classes are numbered from 0 or 1 with few gaps; ages and pressures are not.
        numbered = column.is_whole and distinct[0] in (0, 1) and distinct[-1] <= 1.2 * count
        if mostly_unique or (count > (20 if column.is_whole else 10) and not numbered):
            return f"is continuous ({count:,} values, {column.describe()}), not a set of classes"
    if count > MAX_CLASSES:
        return f"has {count:,} classes, and the limit is {MAX_CLASSES}"
    return f"has {count:,} values in {column.n_filled:,} rows, not classes" if mostly_unique else ""


def _is_likely(column: Profile) -> bool:
    is_coded = column.kind == "categorical" or (column.kind == "numeric" and column.is_whole)
    return is_coded and 2 <= column.n_distinct <= 10


def find_labels(
    wanted: list[str], labels: list[str], name: str, flag: str = "--positive"
) -> list[str]:
    """The labels that the user means, in the order of `labels`."""
    by_key = {key(label): label for label in labels}
    found = {text: text if text in labels else by_key.get(key(text)) for text in wanted}
    for text, label in found.items():
        if label is None:
            raise InputError(
                f"{flag}: {quoted(name)} has no class {quoted(text)}. "
                f"Its classes are {listed(labels)}."
            )
    return [label for label in labels if label in found.values()]


def plain_positive(labels: list[str]) -> str | None:
    """The positive one of two labels that leave no doubt."""
    by_key = {key(label): label for label in labels}
    return next((by_key[pair[1]] for pair in _PLAIN_PAIRS if set(pair) == set(by_key)), None)
