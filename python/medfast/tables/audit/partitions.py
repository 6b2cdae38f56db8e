"""Ways to divide the rows by one column: by its values, by their stems, or carried down."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast.data.arrays import Codes
from medfast.tables.audit.profiles import Profile, profile_column
from medfast.tables.texts import Texts, encode, recode

#: One code for each row, from 0 without gaps.
Groups: TypeAlias = NDArray[np.intp]

#: The last part of an identifier: after a mark, or its closing digits or letter.
#: Letters are given as ranges, since Unicode's class of them takes milliseconds to compile.
_LETTER = r"A-Za-z\x{c0}-\x{1fff}\x{3040}-\x{10ffff}"
_LAST_PART = rf"(?:[^{_LETTER}\d]+[{_LETTER}\d]*|\d+|[{_LETTER}])$"


def dense(codes: Codes | Groups) -> Groups:
    """Codes without gaps, where each missing one is a group of its own."""
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def by_value(column: Profile) -> Groups:
    """A group for each value, whatever its letters' case."""
    if isinstance(column.values, Texts):
        levels = column.values.levels
        lower = pc.utf8_lower(levels)
        if not (lower.equals(levels) or pc.utf8_upper(levels).equals(levels)):
            return dense(recode(column.values.codes, encode(lower).codes))
    if column.n_distinct == len(column.values):
        return np.arange(column.n_distinct)
    return dense(column.codes())


def by_stem(texts: Texts) -> Iterator[Groups]:
    """The groups after each cut from the identifiers' end that joins some of them."""
    stems, n_stems = texts.levels, len(texts.levels)
    for _ in range(5):
        stems = pc.replace_substring_regex(stems, _LAST_PART, "")
        encoded = encode(stems)
        if len(encoded.levels) < n_stems:
            n_stems = len(encoded.levels)
            yield dense(recode(texts.codes, encoded.codes))
        if n_stems == 1:
            return


def carried_down(column: Profile) -> Groups | None:
    """Each blank row joined to the value above it, if the values could head such blocks."""
    rows: slice | NDArray[np.bool_] = slice(None)
    if column.source is not None:  # a patient's first row may be one without a target
        values, rows = column.source
        column = profile_column(column.name, values)
    if column.n_missing < len(column.values) / 10 or column.n_distinct < 0.8 * column.n_filled:
        return None
    codes = column.codes()
    if codes[0] < 0:
        return None
    heads = np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes))))
    return dense(codes[heads][rows])


def merge(first: Groups | None, second: Groups | None) -> Groups | None:
    """The smallest groups that split no group of either kind."""
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(first)
    links = coo_array((np.ones(n_rows), (first, second + n_rows)), shape=(2 * n_rows, 2 * n_rows))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def is_constant_within(groups: Groups, codes: Codes | Groups) -> bool:
    """Whether no group holds two different codes."""
    last = np.zeros(groups.max() + 1, codes.dtype)
    last[groups] = codes
    return bool((last[groups] == codes).all())
