"""A model's parameters, priors and kind, as the core takes them."""

from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from medfast.data.arrays import Floats

Shape: TypeAlias = tuple[int, ...]
#: By the names of the fields of the core's HmmPriors.
Priors: TypeAlias = dict[str, Floats]

#: In the order of the core's HmmCovariance.
COVARIANCE_TYPES = ("diag", "spherical", "full", "tied")


class Family(IntEnum):
    """The core's HmmFamily."""

    CATEGORICAL = 0
    MULTINOMIAL = 1
    POISSON = 2
    GAUSSIAN = 3
    MIXTURE = 4


def public_name(attribute: str) -> str:
    """The name under which users set an attribute."""
    return "covars_" if attribute == "variances_" else attribute


def get_parameter(model: object, name: str, shape: Shape | None = None) -> Floats:
    """An attribute as an array. The core checks its values."""
    if (given := getattr(model, name, None)) is None:
        raise NotFittedError(
            f"This {type(model).__name__} has no {public_name(name)}. Set it or call fit."
        )
    values = np.asarray(given, np.float64)
    if shape != values.shape and shape is not None:
        raise ValueError(f"{public_name(name)} must have shape {shape}, not {values.shape}")
    return values


def get_prior(model: object, name: str, shape: Shape, default: ArrayLike = np.nan) -> Floats:
    """One number for all entries of a parameter of this shape, or a number for each."""
    given = getattr(model, name)
    prior = np.asarray(default if given is None else given, dtype=np.float64)
    try:
        return np.broadcast_to(prior, shape) if prior.ndim else prior
    except ValueError:
        raise ValueError(f"{name} has shape {prior.shape}, which does not fit {shape}") from None
