"""Between a covariance matrix for each state, and the free numbers of each covariance type."""

import math

import numpy as np
from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.models.hmm.parameters import Shape

_EXPECTED = {
    "diag": "positive, with shape (n_components, n_features), or diagonal matrices",
    "spherical": "one positive number for each state",
    "full": "positive definite, with shape (n_components, n_features, n_features)",
    "tied": "one positive definite matrix, with shape (n_features, n_features)",
}


def expand(variances: Floats, kind: str, n_states: int, n_features: int) -> Floats:
    """States × dimensions × dimensions."""
    if kind == "full":
        return variances
    if kind == "tied":
        return np.tile(variances, (n_states, 1, 1))
    return variances.reshape(len(variances), -1, 1) * np.eye(n_features)


def compact(covars: ArrayLike, kind: str) -> Floats:
    """The free numbers of covariances that are given as such, or with their repeats and zeros."""
    given = np.array(covars, dtype=np.float64)
    free = None
    if given.size and given.ndim and np.isfinite(given).all():
        free = _matrices(given, kind) if kind in ("full", "tied") else _variances(given, kind)
    if free is None:
        raise ValueError(f"With covariance_type={kind!r}, covars_ must be {_EXPECTED[kind]}")
    return free


def count_free(shape: Shape, kind: str) -> int:
    """The free parameters of compact covariances of this shape."""
    if kind in ("full", "tied"):
        return math.prod(shape[:-1]) * (shape[-1] + 1) // 2
    return math.prod(shape)


def _variances(given: Floats, kind: str) -> Floats | None:
    if kind == "spherical" and given.size == len(given):
        given = given.reshape(-1, 1)
    if given.ndim == 3 and given.shape[1] == given.shape[2]:
        if given[:, ~np.eye(given.shape[1], dtype=bool)].any():
            return None
        given = given.diagonal(axis1=1, axis2=2).copy()
    if given.ndim != 2 or (given <= 0).any():
        return None
    if kind == "diag":
        return given
    return given[:, 0].copy() if (given == given[:, :1]).all() else None


def _matrices(given: Floats, kind: str) -> Floats | None:
    if kind == "tied" and given.ndim == 3 and (given == given[0]).all():
        given = given[0]
    if given.ndim != (3 if kind == "full" else 2) or given.shape[-1] != given.shape[-2]:
        return None
    try:
        np.linalg.cholesky(given)
    except np.linalg.LinAlgError:
        return None
    return given if np.allclose(given, given.swapaxes(-1, -2)) else None
