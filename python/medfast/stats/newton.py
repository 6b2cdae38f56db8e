"""Newton's method for a small convex problem."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from medfast.data.arrays import Floats

# A loss at a point, with its gradient and Hessian.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]


def newton(objective: Objective, point: Floats) -> Floats | None:
    """The minimum of a convex loss, or None if it was not found."""
    loss, gradient, hessian = objective(point)
    for _ in range(60):
        try:
            step = np.linalg.solve(hessian, gradient)
        except np.linalg.LinAlgError:
            return None
        if gradient @ step < 1e-5:
            return point - step
        for _ in range(40):
            trial = objective(point - step)
            if trial[0] <= loss:
                break
            step /= 2
        point, (loss, gradient, hessian) = point - step, trial
    return None
