"""For each row of a new table, in words, what was filled in or is unlike training."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medfast.data.arrays import Floats, Mask
from medfast.deployment.trained import TrainedModel
from medfast.tables.wording import listed

_MAX_NAMED = 100


def row_warnings(model: TrainedModel, values: Floats, is_refused: Mask) -> pa.DictionaryArray:
    """The warnings of columns × rows. The first level is that of a row with none."""
    is_outside, is_blank = model.ranges.exclude(values), np.isnan(values)
    marked = np.flatnonzero((is_outside | is_blank).any(axis=0))
    codes, texts = np.zeros(values.shape[1], np.int32), pa.array([""], pa.string())
    if len(marked):
        # Rows tend to share their patterns, so each is put into words once.
        flags = np.vstack([is_outside[:, marked], is_blank[:, marked]])
        packed = np.ascontiguousarray(np.packbits(flags, axis=0).T)
        patterns = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, places = np.unique(patterns, return_index=True, return_inverse=True)
        codes[marked], rows = places + 1, marked[firsts]
        own = _in_words(model, is_blank.T[rows], is_outside.T[rows], is_refused[rows, None])
        texts = pa.concat_arrays([texts, own])
    return pa.DictionaryArray.from_arrays(codes, texts)


def _in_words(model: TrainedModel, is_blank: Mask, is_outside: Mask, is_refused: Mask) -> pa.Array:
    """A text for each row of rows × columns."""
    names, is_categorical = model.pipeline.schema.names, model.ranges.is_categorical
    faults = {
        "no prediction, too few values; blank": is_blank & is_refused,
        "filled in": is_blank & ~is_refused,
        "outside training range": is_outside & ~is_categorical,
        "unseen category": is_outside & is_categorical,
    }
    parts = [_naming(fault, flags, names) for fault, flags in faults.items() if flags.any()]
    texts = pc.binary_join_element_wise(*parts, "; ", null_handling="skip")
    return pc.if_else(is_blank.all(axis=1), "no values", texts)


def _naming(fault: str, flags: Mask, names: list[str]) -> pa.Array:
    """The fault with each row's columns as `listed` would give them; null if it has none."""
    counts, used = flags.sum(axis=1), np.flatnonzero(flags.any(axis=0))
    _, places = (flags & (flags.cumsum(axis=1) <= _MAX_NAMED))[:, used].nonzero()
    shown = pa.array([listed([names[at]]) for at in used]).take(places)
    starts = np.append(0, counts.clip(max=_MAX_NAMED).cumsum())
    lists = pa.ListArray.from_arrays(starts, shown, mask=pa.array(counts == 0))
    endings = ["", *(f" and {n_more:,} more" for n_more in range(1, counts.max() - _MAX_NAMED + 1))]
    ending = pa.array(endings).take((counts - _MAX_NAMED).clip(min=0))
    return pc.binary_join_element_wise(f"{fault}: ", pc.binary_join(lists, ", "), ending, "")
