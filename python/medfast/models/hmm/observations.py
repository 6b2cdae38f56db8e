"""The steps of sequences, as the core takes them. It checks their values."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array

from medfast.data.arrays import Floats

Integers: TypeAlias = NDArray[np.int64]

MISSING_SYMBOL = -1


def whole_numbers(name: str, values: ArrayLike, high: int = 2**63 - 1) -> Integers:
    """`values` as int64, which must not change them."""
    array = np.asarray(values)
    if array.dtype == np.int64 and high == 2**63 - 1:
        return array
    if array.dtype.kind not in "iubf" or (
        array.dtype.kind == "f" and (array != np.rint(array)).any()
    ):
        raise ValueError(f"{name} must be integers")
    if array.size and max(array.max().item(), -array.min().item()) > high:
        raise ValueError(f"{name} must be integers no larger than {high}")
    return array.astype(np.int64)


def as_repeats(repeats: ArrayLike | None) -> Floats:
    """How often each sequence counts, which need not be whole. Empty means once."""
    array = np.asarray([] if repeats is None else repeats)
    if array.dtype.kind not in "iubf":
        raise ValueError("repeats must be numbers")
    return array.astype(np.float64, copy=False)


def as_numbers(X: ArrayLike) -> NDArray[Any]:
    """`X` as a numeric array with NaN for what is missing."""
    if type(X) is np.ndarray and X.dtype.kind in "fiub":
        return X
    return check_array(X, ensure_2d=False, ensure_all_finite=False, input_name="X")


def as_symbols(X: ArrayLike) -> Integers:
    """One column (or one row) of symbols, flat, with −1 for what is missing."""
    symbols = as_numbers(X)
    if symbols.ndim not in (1, 2) or symbols.size not in symbols.shape:
        raise ValueError(f"X must be one column of symbols, but it has shape {symbols.shape}")
    if symbols.dtype.kind == "f":
        symbols = np.where(np.isnan(symbols), MISSING_SYMBOL, symbols)
    return whole_numbers("Symbols", symbols.ravel())


def as_values(X: ArrayLike) -> Floats:
    """Steps × dimensions, with NaN for what is missing."""
    values = as_numbers(X)
    if values.ndim != 2:
        raise ValueError(
            f"X must be steps × dimensions, but it has shape {values.shape}. "
            "For a single signal, pass X.reshape(-1, 1)."
        )
    return np.ascontiguousarray(values, dtype=np.float64)
