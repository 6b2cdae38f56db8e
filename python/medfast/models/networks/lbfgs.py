"""Training one net by SciPy's L-BFGS, on the core's loss and gradient."""

import warnings
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from medfast.cancellation import checkpoint
from medfast.data.arrays import Floats
from medfast.models.networks.engine import Nets

# The loss is summed in float32, so a line search can fail where only rounding is left to gain, or
# at a ReLU's corner. A failure with a gradient above this is a real one.
STEEP = 0.01
_LIMIT_REACHED, _SEARCH_FAILED = 1, 2


def flatten(weights: Sequence[Floats], biases: Sequence[Floats]) -> Floats:
    """Each layer's weights and then its biases, as the core takes them."""
    return np.concatenate([*chain(*zip(weights, biases, strict=True))], axis=None)


def minimise(
    summed_loss: Callable[[Floats], tuple[float, Floats]],
    start: Nets,
    n_rows: int,
    alpha: float,
    *,
    max_iter: int,
    max_fun: int,
    tol: float,
) -> tuple[Nets, int]:
    """The net of least mean loss with alpha / 2 times its squared weights, and the iterations."""
    decays = flatten(
        [np.full_like(layer, alpha) for layer in start.weights],
        [np.zeros_like(layer) for layer in start.biases],
    )

    def objective(parameters: Floats) -> tuple[float, Floats]:
        checkpoint()
        loss, gradient = summed_loss(parameters)
        pull = decays * parameters
        return (loss + (pull * parameters).sum() / 2) / n_rows, (gradient + pull) / n_rows

    losses: list[float] = []

    def note(intermediate_result: OptimizeResult) -> None:
        losses.append(float(intermediate_result.fun))

    options = {"maxiter": max_iter, "maxfun": max_fun, "gtol": tol}
    first = flatten(start.weights, start.biases)
    # BLAS's threads would round its long sums in their own way, and spin on the core's processors.
    with threadpool_limits(1, "blas"):
        result = minimize(
            objective, first, method="L-BFGS-B", jac=True, callback=note, options=options
        )
    if not (np.isfinite(result.fun) and np.isfinite(result.x).all()):
        raise ValueError("training diverged: scale the columns to about unit size")
    is_stuck = result.status == _SEARCH_FAILED and np.abs(result.jac).max() > max(STEEP, tol)
    if is_stuck or result.status == _LIMIT_REACHED:
        warnings.warn(
            f"lbfgs did not converge in {result.nit} iterations. Scale the columns, or raise "
            "max_iter or max_fun.",
            ConvergenceWarning,
            stacklevel=5,
        )
    layers = [*chain(*zip(start.weights, start.biases, strict=True))]
    pieces = np.split(result.x, np.cumsum([layer.size for layer in layers[:-1]]))
    found = [piece.reshape(layer.shape) for piece, layer in zip(pieces, layers, strict=True)]
    curve = losses or [float(result.fun)]
    return start._replace(weights=found[::2], biases=found[1::2], losses=[curve]), result.nit
