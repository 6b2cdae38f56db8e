"""Text cells: missing markers, and spellings that mean the same category."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medfast import _core
from medfast.tables.limits import MAX_CATEGORIES
from medfast.tables.wording import number_text

#: The keys of cells that are missing in any column. "None" and "unknown" are categories.
MISSING = frozenset(
    [
        "",
        "?",
        "??",
        ".",
        "na",
        "n/a",
        "n.a",
        "<na>",
        "nan",
        "-nan",
        "nat",
        "null",
        "\\n",
        "#n/a",
        "#na",
        "#null!",
        "#div/0!",
        "#value!",
        "#ref!",
        "#name?",
        "#num!",
        "--",
        "---",
        "–",
        "—",
    ]
)
#: Missing too, unless the column also has "+".
DASH = "-"

TEXT = pa.large_string()
#: Each code replaced by its entry in a list of places; -1 stays.
recode = _core.fields_recode

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")
_GENOTYPE = re.compile(r"([A-Z])(?!\1)(?i:\1)")


@dataclass(frozen=True)
class Texts:
    """A column of text: its distinct values, and each row's place among them or -1."""

    codes: NDArray[np.int32]
    #: Of type large_string.
    levels: pa.Array

    def __getitem__(self, rows: NDArray[np.bool_] | slice) -> "Texts":
        """Some rows, without the levels that they do not use."""
        codes = self.codes[rows]
        used = Texts(codes, self.levels).counts() > 0
        places = np.where(used, used.cumsum() - 1, -1)
        return Texts(recode(codes, places), self.levels.filter(used))

    def __len__(self) -> int:
        return len(self.codes)

    @functools.cached_property
    def sample(self) -> list[str]:
        """The first thousand levels."""
        return (self.levels if len(self.levels) <= 1000 else self.levels[:1000]).to_pylist()

    @property
    def nbytes(self) -> int:
        """The memory that the column takes."""
        return self.codes.nbytes + self.levels.get_total_buffer_size()

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, given a number or a date for each level."""
        return np.append(values, np.array([None], values.dtype)).take(self.codes)

    def counts(self) -> NDArray[np.intp]:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def to_arrow(self) -> pa.Array:
        """Each row's text, or null."""
        _, offsets, text = self.levels.buffers()
        starts = np.frombuffer(offsets, np.int64, len(self.levels) + 1, 8 * self.levels.offset)
        *buffers, n_missing = _core.fields_spell(self.codes, starts, text, pa.allocate_buffer)
        return pa.Array.from_buffers(TEXT, len(self), buffers, n_missing)

    def to_categorical(self) -> pd.Categorical:
        """The column as pandas keeps categories."""
        kind = _category_type(tuple(self.levels.to_pylist()))
        return pd.Categorical.from_codes(self.codes, dtype=kind, validate=False)


@functools.lru_cache(maxsize=64)
def _category_type(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    # Making one takes longer than parsing a short column, and wide tables repeat their levels.
    return pd.CategoricalDtype(pd.Index(levels, dtype="str"))


def tidy(text: str) -> str:
    """`text` with single spaces, composed accents and nothing invisible."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


@functools.lru_cache(maxsize=1024)  # wide tables repeat their levels
def key(text: str) -> str:
    """What the spellings of one value share: "Yes", " yes." and "YES", or "1.0" and "1"."""
    text = unicodedata.normalize("NFKC", tidy(text)).casefold().replace("’", "'")
    if _NUMBER.fullmatch(text):
        return number_text(float(text))
    return text.rstrip(".") or text[:1]


def encode(cells: pa.Array | pa.ChunkedArray) -> Texts:
    """The cells by their exact text, with levels in the order in which they appear."""
    encoded = (cells if cells.type == TEXT else cells.cast(TEXT)).dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return Texts(codes.to_numpy(), encoded.dictionary)


def concatenate(parts: Sequence[Texts]) -> Texts:
    """The rows of all parts, with each level once."""
    united = encode(pa.concat_arrays([part.levels for part in parts]))
    places = np.split(united.codes, np.cumsum([len(part.levels) for part in parts]))
    codes = [recode(part.codes, at) for part, at in zip(parts, places, strict=False)]
    return Texts(np.concatenate(codes), united.levels)


def missing_keys(levels: Collection[str], codes: Collection[str]) -> frozenset[str]:
    """The keys that mean missing in a column of these categories, with the user's `codes`."""
    return MISSING.union(codes, [] if any("+" in level for level in levels) else [DASH])


def merge_spellings(texts: Texts, codes: Collection[str]) -> tuple[Texts, list[list[str]]]:
    """Sorted categories under their commonest spelling, and the spellings that were merged."""
    if len(texts.levels) > 10 * MAX_CATEGORIES:
        return _trimmed(texts, MISSING.union(codes, [DASH])), []
    levels, keys, places, merged = _categories(tuple(texts.levels.to_pylist()), tuple(codes))
    spellings: dict[str, list[str]] = {}
    if len({level for level, place in zip(levels, places, strict=True) if place >= 0}) > len(
        merged
    ):
        counts: Counter[tuple[str, str]] = Counter()
        for at, count in enumerate(texts.counts().tolist()):
            counts[levels[at], keys[at]] += count * (places[at] >= 0)
        for level, name in sorted(+counts, key=lambda pair: (-counts[pair], pair)):
            spellings.setdefault(name, []).append(level)
        merged = pa.array([spellings[name][0] for name in sorted(spellings)], TEXT)
    several = [spelled for spelled in spellings.values() if len(spelled) > 1]
    return Texts(recode(texts.codes, places), merged), several


@functools.lru_cache(maxsize=64)  # wide tables repeat their levels
def _categories(
    texts: tuple[str, ...], codes: tuple[str, ...]
) -> tuple[list[str], list[str], list[int], pa.Array]:
    """Each text tidied, its key and its category or -1; and a spelling of each category."""
    levels = [*map(tidy, texts)]
    missing = missing_keys(levels, codes)
    keys = [*map(key, levels)]
    if any(map(_GENOTYPE.fullmatch, levels)) and max(map(len, levels)) <= 3:
        keys = [k if k in missing else level for k, level in zip(keys, levels, strict=True)]
    names = {k: level for k, level in zip(keys, levels, strict=True) if k not in missing}
    order = {k: place for place, k in enumerate(sorted(names))}
    places = [order.get(k, -1) for k in keys]
    return levels, keys, places, pa.array([names[k] for k in order], TEXT)


def _trimmed(texts: Texts, missing: Collection[str]) -> Texts:
    """Identifiers and free text, which are too many to look at one by one."""
    levels = pc.utf8_trim_whitespace(texts.levels)
    absent = pc.is_in(pc.utf8_lower(levels), pa.array(list(missing)))
    if not absent.true_count and levels.equals(texts.levels):
        return texts
    merged = encode(pc.if_else(absent, None, levels))
    return Texts(recode(texts.codes, merged.codes), merged.levels)
