"""Rows that must share a fold: those of one patient, and those with equal features."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.audit.profiles import Profile
from medfast.tables.identifiers import names_a_person
from medfast.tables.texts import Texts, encode, recode
from medfast.tables.wording import counted, quoted

#: One code for each row, from 0 without gaps.
Groups: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[np.int32]

_FEW_GROUPS = 10
#: The last part of an identifier: after a mark, or its closing digits or letter.
#: Letters are given as ranges, since Unicode's class of them takes milliseconds to compile.
_LETTER = r"A-Za-z\x{c0}-\x{1fff}\x{3040}-\x{10ffff}"
_LAST_PART = rf"(?:[^{_LETTER}\d]+[{_LETTER}\d]*|\d+|[{_LETTER}])$"


def named_patients(column: Profile, findings: list[Finding]) -> Groups:
    """The groups of the column that the user named."""
    if column.n_distinct < 2:
        raise InputError(f"--group: {quoted(column.name)} does not have two different values")
    return _announce(column, _groups(column), "", findings)


def find_patients(
    identifiers: list[Profile], labels: Labels, folds: int, findings: list[Finding]
) -> tuple[str, Groups] | None:
    """The identifier that repeats, whole or in its stem, and its groups."""
    found = []
    for column in identifiers:
        is_person = names_a_person(column.name)
        if (groups := _by_stem(column, labels, folds)) is not None:
            found.append((not is_person, groups.max(), column, groups, "the stem of "))
        elif not is_person and column.n_distinct < _FEW_GROUPS:
            continue  # a site_id with four values is no patient
        elif (groups := _groups(column)).max() + 1 < len(labels):
            found.append((not is_person, groups.max(), column, groups, ""))
    if not found:
        return None
    _, _, column, groups, part = min(found, key=lambda candidate: candidate[:2])
    return column.name, _announce(column, groups, part, findings)


def find_duplicates(features: list[Profile], findings: list[Finding]) -> Groups | None:
    """Groups of equal rows, if they repeat far more than rows of shuffled columns would."""
    n_rows = len(features[0].values)
    if any(column.n_distinct == n_rows for column in features):
        return None
    # A few varied columns tell most tables' rows apart, and save looking at the rest.
    features = sorted(features, key=lambda column: -column.n_distinct)
    if len(features) > 6 and not _count_repeats(_hash_rows(features[:6])):
        return None
    hashes = _hash_rows(features)
    if not (n_repeats := _count_repeats(hashes)):
        return None
    generator = np.random.default_rng(0)
    n_shuffles = int(np.clip(200_000 // (n_rows * len(features)), 1, 10))
    expected = np.mean([_count_repeats(_hash_rows(features, generator)) for _ in range(n_shuffles)])
    if n_repeats <= 2 * expected + 3 * np.sqrt(expected):
        return None
    message = (
        f"Equal rows stay in one fold: the features of {counted(n_repeats, 'row')} repeat those "
        f"of another, where chance would give about {expected:,.0f}."
    )
    findings.append(Finding("duplicates", [], message))
    return pd.factorize(hashes)[0]


def merge(first: Groups | None, second: Groups | None) -> Groups | None:
    """The smallest groups that split no group of either kind."""
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(first)
    links = coo_array((np.ones(n_rows), (first, second + n_rows)), shape=(2 * n_rows, 2 * n_rows))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def _announce(column: Profile, groups: Groups, part: str, findings: list[Finding]) -> Groups:
    unknown = f" Rows with none ({column.n_missing:,}) stand alone." if column.n_missing else ""
    message = (
        f"Each patient stays in one fold: {part}{column.name} gives "
        f"{counted(groups.max() + 1, 'group')} for {len(groups):,} rows.{unknown}"
    )
    findings.append(Finding("group", [column.name], message))
    return groups


def _groups(column: Profile) -> Groups:
    if isinstance(column.values, Texts):
        levels = column.values.levels
        lower = pc.utf8_lower(levels)
        if not (lower.equals(levels) or pc.utf8_upper(levels).equals(levels)):
            return _dense(recode(column.values.codes, encode(lower).codes))
    if column.n_distinct == len(column.values):
        return np.arange(column.n_distinct)
    return _dense(column.codes())


def _dense(codes: Labels) -> Groups:
    """Codes without gaps, where each missing one is a group of its own."""
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _by_stem(column: Profile, labels: Labels, folds: int) -> Groups | None:
    """The coarsest stems that are many, each of one class, and enough for the folds."""
    if not isinstance(column.values, Texts):
        return None
    # Most stems already mix classes in a sample, which spares cutting a million identifiers.
    if len(labels) > 20_000:
        start = column.values[:5000]
        if not any(_is_pure(groups, labels[:5000]) for groups in _stems(start)):
            return None
    best = None
    for groups in _stems(column.values):
        if groups.max() + 1 < _FEW_GROUPS or not _is_pure(groups, labels):
            break
        classes = np.zeros(groups.max() + 1, np.intp)
        classes[groups] = labels
        if np.bincount(classes).min() >= folds:
            best = groups
    return best


def _stems(texts: Texts) -> Iterator[Groups]:
    """The groups after each cut from the identifiers' end that joins some of them."""
    stems, n_stems = texts.levels, len(texts.levels)
    for _ in range(5):
        stems = pc.replace_substring_regex(stems, _LAST_PART, "")
        encoded = encode(stems)
        if len(encoded.levels) < n_stems:
            n_stems = len(encoded.levels)
            yield _dense(recode(texts.codes, encoded.codes))
        if n_stems == 1:
            return


def _is_pure(groups: Groups, labels: Labels) -> bool:
    classes = np.zeros(groups.max() + 1, labels.dtype)
    classes[groups] = labels
    return bool((classes[groups] == labels).all())


def _hash_rows(
    features: list[Profile], shuffle: np.random.Generator | None = None
) -> NDArray[np.uint64]:
    """64 bits for each row. A collision, once in 2**64 pairs, only joins two groups."""
    n_rows = len(features[0].values)
    hashes = np.zeros(n_rows, np.uint64)
    for column in features:
        if isinstance(column.values, Texts):
            bits = column.values.codes.astype(np.uint64)
        else:
            # Adding zero makes -0.0 into 0.0, and NaN has many patterns of bits.
            values = column.values + 0.0
            if column.n_missing:
                values[np.isnan(values)] = np.inf
            bits = values.view(np.uint64)
        if shuffle:
            shuffle.shuffle(bits)
        hashes ^= bits
        hashes ^= hashes >> 32
        hashes *= 0x9E3779B97F4A7C15
        hashes ^= hashes >> 29
    return hashes


def _count_repeats(hashes: NDArray[np.uint64]) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
