"""Particle swarm optimisation of a Python function."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.checks import Seed, check_int, check_real, check_seed

if TYPE_CHECKING:
    from scipy.optimize import Bounds, OptimizeResult

Inertia: TypeAlias = float | tuple[float, float]

# Clerc and Kennedy's constriction coefficients, under which a swarm settles.
INERTIA = 0.729
PULL = 1.494

_ITERATION_LIMIT, _STALLED, _CALLBACK = range(3)
_MESSAGES = (
    "The swarm made max_iter moves.",
    "The best value stopped improving.",
    "The callback stopped the swarm.",
)


def minimize_pso(
    fun: Callable[[Floats], Any],
    bounds: "ArrayLike | Bounds",
    n_particles: int = 40,
    max_iter: int = 1000,
    tol: float | None = 1e-8,
    vectorized: bool = False,
    random_state: Seed = None,
    *,
    patience: int = 50,
    inertia: Inertia = INERTIA,
    cognitive: float = PULL,
    social: float = PULL,
    x0: ArrayLike | None = None,
    callback: "Callable[[OptimizeResult], object] | None" = None,
) -> "OptimizeResult":
    """Find the least value of a function in a box with a particle swarm.

    Parameters
    ----------
    fun : callable
        Takes a point and returns a number. A point whose value is NaN or infinite loses.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
        Finite limits for each dimension. Equal limits fix that coordinate.
    n_particles : int
    max_iter : int
        The most moves of the swarm.
    tol : float or None
        Stop once `patience` moves gain no more than ``tol * (1 + abs(best))``. None never stops
        early.
    vectorized : bool
        Whether `fun` takes particles × dimensions and returns a value for each particle.
    random_state : int, Generator or None
    patience : int
    inertia : float or (first, last)
        The fraction of its velocity that a particle keeps. A pair changes linearly over `max_iter`.
    cognitive, social : float
        The pulls towards a particle's own best point and the swarm's.
    x0 : array, optional
        Where one particle starts. The result is no worse than this point.
    callback : callable, optional
        Gets a result with `x`, `fun` and `nit` after each move. It stops the swarm by returning
        True or raising StopIteration.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `nit`, `nfev`, `message` and `success`, which says that the best value is
        finite and met `tol` or, without one, that all moves were made.

    Examples
    --------
    >>> result = minimize_pso(lambda x: ((x - 1) ** 2).sum(), [(-5, 5)] * 3, random_state=0)
    >>> result.x.round(3)
    array([1., 1., 1.])
    """
    # SciPy's optimisers are slow to import, and the SVM needs this module without them.
    from scipy.optimize import Bounds, OptimizeResult

    if isinstance(bounds, Bounds):
        bounds = np.column_stack([bounds.lb, bounds.ub])
    limits = np.asarray(bounds, dtype=np.float64)
    if limits.ndim != 2 or limits.shape[1] != 2:
        raise ValueError("bounds must hold one (low, high) pair for each dimension")
    start = None if x0 is None else np.asarray(x0, dtype=np.float64)
    options = swarm_options(
        n_particles, max_iter, inertia, cognitive, social, random_state, tol, patience
    )

    def evaluate(positions: Floats) -> ArrayLike:
        values = np.asarray(fun(positions) if vectorized else [fun(point) for point in positions])
        if values.dtype.kind in "fiub":
            return values
        return [float(value) for value in values.ravel().tolist()]  # NumPy would make None a NaN

    def report(x: Floats, value: float, n_moves: int) -> bool:
        try:
            return bool(callback and callback(OptimizeResult(x=x, fun=value, nit=n_moves)))
        except StopIteration:
            return True

    x, value, n_moves, stop = _core.swarm_minimize(
        evaluate, limits[:, 0], limits[:, 1], options, start, None if callback is None else report
    )
    found = math.isfinite(value)
    return OptimizeResult(
        x=x,
        fun=value,
        nit=n_moves,
        nfev=(n_moves + 1) * n_particles,
        success=found and stop == (_ITERATION_LIMIT if tol is None else _STALLED),
        message=_MESSAGES[stop] if found else "The function was finite at no point that was tried.",
    )


def swarm_options(
    n_particles: int,
    max_iter: int,
    inertia: Inertia,
    cognitive: float,
    social: float,
    random_state: Seed,
    tol: float | None = None,
    patience: int = 1,
) -> _core.SwarmOptions:
    """The settings of a swarm, checked and in the core's form."""
    is_pair = isinstance(inertia, tuple | list) and len(inertia) == 2
    first, last = np.array(inertia if is_pair else (inertia, inertia), dtype=object)
    return _core.SwarmOptions(
        check_int("n_particles", n_particles),
        check_int("max_iter", max_iter, 0),
        (check_real("inertia", first), check_real("inertia", last)),
        check_real("cognitive", cognitive),
        check_real("social", social),
        None if tol is None else check_real("tol", tol),
        check_int("patience", patience),
        check_seed(random_state),
    )
