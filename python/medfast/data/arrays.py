"""Names for the arrays that every layer passes on."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
#: Classes, categories, patients or folds, counted from 0.
Codes: TypeAlias = NDArray[np.int32]
#: Indices of rows.
Rows: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
