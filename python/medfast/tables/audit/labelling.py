"""A cohort's codebook, from the labels in its file and those that the user gave."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from medfast.data.codebook import Codebook, Legend
from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.audit.cohort import Cohort
from medfast.tables.names import match_names
from medfast.tables.texts import key
from medfast.tables.wording import listed


def labelled(cohort: Cohort, dictionary: Mapping[str, Legend]) -> Cohort:
    """The cohort with its codebook, in which no two columns or levels have one name."""
    found = match_names(dictionary, {*cohort.header, *cohort.notations})
    if dictionary and not found:
        raise InputError(
            f"--labels names none of the table's columns, but {listed([*dictionary], 4)}. "
            f"Its first column should hold names such as {listed(cohort.header, 4)}."
        )
    if unknown := [name for name in dictionary if name not in found]:
        message = f"--labels names columns that the table lacks: {listed(unknown)}."
        cohort.findings.append(Finding("labels", [], message))
    given = {found[name]: dictionary[name] for name in found}
    legends = {name: _legend(cohort, name, given) for name in cohort.notations}
    names = _distinct({name: legend.label or name for name, legend in legends.items()})
    legends = {
        name: replace(legend, label=names[name] if legend.label else "")
        for name, legend in legends.items()
        if legend != Legend()
    }
    return replace(cohort, codebook=Codebook(legends))


def _legend(cohort: Cohort, name: str, given: Mapping[str, Legend]) -> Legend:
    notation = cohort.notations[name]
    own = given.get(name) or given.get(notation.source) or Legend()
    label = own.label
    if label and name not in given:  # half of a blood pressure
        label += f", {name.removeprefix(notation.source).strip('_ ')}"
    levels = {code: words for code, words in own.levels.items() if words}
    if notation.is_coded:  # its categories are the file's labels already
        levels |= {key(v): levels[c] for c, v in notation.value_labels.items() if c in levels}
    else:
        levels = notation.value_labels | levels
    if levels and name in cohort.frame:
        levels = _as_spelled(cohort, name, levels)
    return Legend(label or notation.label, own.unit or notation.unit, levels)


def _as_spelled(cohort: Cohort, name: str, levels: dict[str, str]) -> dict[str, str]:
    """The levels by the values that the cohort holds, where those are not numbers."""
    if name == cohort.target:
        members: dict[str, list[str]] = {}
        for label, merged in cohort.class_of.items():
            members.setdefault(merged, []).append(levels.get(key(label), label))
        return _distinct({merged: " or ".join(names) for merged, names in members.items()})
    if not isinstance(kind := cohort.frame[name].dtype, pd.CategoricalDtype):
        return _distinct(levels)
    return _distinct({text: levels[key(text)] for text in kind.categories if key(text) in levels})


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """A name that several things share is followed by each one's own."""
    counts = Counter(names.values())
    return {own: f"{name} [{own}]" if counts[name] > 1 else name for own, name in names.items()}
