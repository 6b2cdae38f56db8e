"""Rows with equal features, where there are far more of them than chance would give."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medfast.data.arrays import Codes, Floats, Rows
from medfast.tables.audit import partitions
from medfast.tables.audit.partitions import Groups
from medfast.tables.audit.profiles import Profile

Hashes: TypeAlias = NDArray[np.uint64]

#: A row that is expected to meet an equal one this often by chance says little by doing so.
_COMMONPLACE = 0.01


@dataclass(frozen=True)
class Duplicates:
    """Groups of equal rows, how many rows repeat another, and how many would by chance."""

    groups: Groups
    n_repeats: int
    expected: float


def equal_rows(features: list[Profile], patients: Groups | None = None) -> Duplicates | None:
    """Equal rows. Given the patients, only those that show two of them to be one."""
    if (hashes := _hashes_if_repeated(features)) is None:
        return None
    rows = np.arange(len(hashes))
    if patients is None:
        return _beyond_chance(features, hashes, rows)
    # One link joins two whole patients, and links chain. So a visit at which little was recorded
    # makes none, and a patient's repeats of their own row are no sign that others are copies.
    is_rare = _expected_matches(features) <= _COMMONPLACE
    n_blanks = np.sum([column.blanks() for column in features], axis=0)
    is_full = n_blanks <= max(1, len(features) / 10)
    is_new = ~pd.DataFrame({"patient": patients, "row": hashes}).duplicated().to_numpy()
    # Full rows of a few dependent categories can chain too, and then only rare rows may link.
    for may_link in (is_rare | is_full, is_rare):
        found = _beyond_chance(features, hashes, rows[may_link & is_new])
        merged = partitions.merge(patients, found.groups if found else None)
        assert merged is not None
        if np.bincount(merged).max() <= max(len(rows) / 4, 3 * np.bincount(patients).max()):
            break
    return found


def record_numbers(features: list[Profile], labels: Codes) -> list[Profile]:
    """Whole numbers that never repeat, in rows that are otherwise copies, target and all."""
    numbers = [c for c in features if c.could_number_rows]
    names = {column.name for column in numbers}
    rest = [column for column in features if column.name not in names]
    if not 0 < len(numbers) <= 3 or len(rest) < 2 or (found := equal_rows(rest)) is None:
        return []
    # Columns that depend on each other repeat beyond chance too, but with any target.
    first = np.unique(found.groups, return_index=True)[1]
    n_differ = np.count_nonzero(labels != labels[first][found.groups])
    by_chance = found.n_repeats * (1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
    are_copies = by_chance >= 3 and n_differ <= by_chance / 5
    return numbers if are_copies and found.n_repeats >= 5 * found.expected else []


def _hashes_if_repeated(features: list[Profile]) -> Hashes | None:
    if any(column.n_distinct == len(column.values) for column in features):
        return None
    # A few varied columns tell most tables' rows apart, and save looking at the rest.
    features = _most_varied_first(features)
    if len(features) > 6 and not _count_repeats(_hash_rows(features[:6])):
        return None
    hashes = _hash_rows(features)
    return hashes if _count_repeats(hashes) else None


def _most_varied_first(features: list[Profile]) -> list[Profile]:
    return sorted(features, key=lambda column: -column.n_distinct)


def _beyond_chance(features: list[Profile], hashes: Hashes, rows: Rows) -> Duplicates | None:
    """The groups of equal `rows`, if these repeat far more than rows of shuffled columns do."""
    if not (n_repeats := _count_repeats(hashes[rows])):
        return None
    features, generator = _most_varied_first(features), np.random.default_rng(0)
    n_shuffles = int(np.clip(200_000 // (len(rows) * len(features)), 1, 10))
    shuffled = (_hash_rows(features, rows, generator) for _ in range(n_shuffles))
    expected = float(np.mean([*map(_count_repeats, shuffled)]))
    if n_repeats <= 2 * expected + 3 * np.sqrt(expected):
        return None
    codes = np.full(len(hashes), -1)
    codes[rows] = pd.factorize(hashes[rows])[0]
    return Duplicates(partitions.dense(codes), n_repeats, expected)


def _expected_matches(features: list[Profile]) -> Floats:
    """How many rows would agree with each row's filled cells, were the columns independent."""
    n_rows = len(features[0].values)
    matches = np.full(n_rows, float(n_rows))
    for column in features:
        codes = column.codes() + 1
        shares = np.bincount(codes) / max(column.n_filled, 1)
        shares[0] = 1
        matches *= shares[codes]
    return matches


def _hash_rows(
    features: list[Profile],
    rows: Rows | slice = slice(None),
    shuffle: np.random.Generator | None = None,
) -> Hashes:
    """64 bits for each row. A collision, once in 2**64 pairs, only joins two groups."""
    hashes = np.zeros(len(features[0].values), np.uint64)[rows]
    for column in features:
        if column.is_text:
            bits = column.values.codes[rows].astype(np.uint64)
        else:
            # Adding zero makes -0.0 into 0.0, and NaN has many patterns of bits.
            values = column.values[rows] + 0.0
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


def _count_repeats(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
