"""How an estimator names a category."""

import numpy as np


def as_text(value: object) -> str:
    """A value as one would write it, so that 2, 2.0 and "2" name the same category."""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
