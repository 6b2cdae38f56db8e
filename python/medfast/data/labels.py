"""Labels as codes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from medfast.data.arrays import Codes


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each label's place among them."""
    if labels.dtype.kind in "if" and labels.size and labels.min() >= 0 and labels.max() < 1024:
        small = labels.astype(np.intp, copy=False)  # counting is several times faster than sorting
        if labels.dtype.kind == "i" or (small == labels).all():
            present = np.bincount(small) > 0
            places = present.cumsum(dtype=np.int32) - 1
            return present.nonzero()[0].astype(labels.dtype), places.take(small)
    codes, classes = pd.factorize(labels, sort=True)
    return np.asarray(classes, dtype=labels.dtype), codes.astype(np.int32)
