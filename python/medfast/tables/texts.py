"""Text cells: missing markers, and spellings that mean the same category."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from medfast.tables.limits import MAX_CATEGORIES
from medfast.tables.wording import number_text

#: The keys of cells that are missing in any column. "None" and "unknown" are categories.
MISSING = frozenset(
    {"", "?", "??", ".", "--", "---", "–", "—", "\\n"}
    | {"na", "n/a", "n.a", "<na>", "nan", "-nan", "nat", "null"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
)
#: Missing too, unless the column also has "+".
DASH = "-"
MISSING_NUMBER = MISSING | {DASH, "none", "missing"}

TEXT = pa.large_string()

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
#: 01 is 1, but 0389 is a code of its own.
_NUMBER = re.compile(r"(?!0[0-9]{2})[-+]?[0-9]{1,15}(\.[0-9]*)?")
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

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each row's value, given a number or a date for each level."""
        return np.append(values, np.array([None], values.dtype)).take(self.codes)

    def counts(self) -> NDArray[np.intp]:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def to_arrow(self) -> pa.Array:
        """Each row's text, or null."""
        return self.levels.take(pa.array(self.codes, mask=self.codes < 0))

    def to_categorical(self) -> pd.Categorical:
        """The column as pandas keeps categories."""
        return pd.Categorical.from_codes(self.codes, self.levels.to_pylist(), validate=False)


def recode(codes: NDArray[np.int32], places: ArrayLike) -> NDArray[np.int32]:
    """Each code replaced by its entry in `places`; -1 stays."""
    return np.append(places, -1).astype(np.int32).take(codes)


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
    # A word may end in a full stop, but 1.99. is a slip of the finger and not 1.99.
    return text if text.rstrip(".")[-1:].isdigit() else text.rstrip(".") or text[:1]


def encode(cells: pa.Array | pa.ChunkedArray) -> Texts:
    """The cells by their exact text, with levels in the order in which they appear."""
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    is_text = pa.types.is_string(cells.type)
    encoded = (cells if is_text else cells.cast(TEXT)).dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return Texts(codes.to_numpy(), encoded.dictionary.cast(TEXT))


def missing_keys(levels: Collection[str]) -> frozenset[str]:
    """The keys that mean missing in a column of these categories."""
    return MISSING if any("+" in level for level in levels) else MISSING | {DASH}


def merge_spellings(texts: Texts, is_exact: bool = False) -> tuple[Texts, list[list[str]]]:
    """Sorted categories under their commonest spelling, and the spellings that were merged.

    Codes that are `is_exact` stay apart, as 250.1 and 250.10 must. So do genotypes: Aa and AA.
    """
    if len(texts.levels) > 10 * MAX_CATEGORIES:
        return _trimmed(texts), []
    levels = [*map(tidy, texts.levels.to_pylist())]
    missing = missing_keys(levels)
    is_exact |= any(map(_GENOTYPE.fullmatch, levels)) and max(map(len, levels)) <= 3
    counts: Counter[str] = Counter()
    for level, count in zip(levels, texts.counts().tolist(), strict=True):
        counts[level] += 0 if key(level) in missing else count
    spellings: dict[str, list[str]] = {}
    for level in sorted(+counts, key=lambda level: (-counts[level], level)):
        spellings.setdefault(level if is_exact else key(level), []).append(level)
    groups = [spellings[name] for name in sorted(spellings)]
    place_of = {level: place for place, group in enumerate(groups) for level in group}
    codes = recode(texts.codes, [place_of.get(level, -1) for level in levels])
    merged = Texts(codes, pa.array([group[0] for group in groups], TEXT))
    return merged, [group for group in groups if len(group) > 1]


def _trimmed(texts: Texts) -> Texts:
    """Identifiers and free text, which are too many to look at one by one."""
    levels = pc.utf8_trim_whitespace(texts.levels)
    absent = pc.is_in(pc.utf8_lower(levels), pa.array([*MISSING, DASH]))
    if not absent.true_count and levels.equals(texts.levels):
        return texts
    merged = encode(pc.if_else(absent, None, levels))
    return Texts(recode(texts.codes, merged.codes), merged.levels)
