"""The elastic net's parameters, as logistic and Cox regression take them."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from medfast.models.checks import check_real


class ElasticNetMixin:
    """Checks on the penalty's parameters, which give them as the core wants them."""

    alpha: float | ArrayLike | None
    l1_ratio: float
    standardize: bool | Literal["auto"]
    penalty_factor: ArrayLike | None
    n_features_in_: int

    def _penalty(self) -> dict[str, Any]:
        l1_ratio = check_real("l1_ratio", self.l1_ratio, 0, 1, "[]")
        return {
            # A lasso of no strength would screen the columns to no purpose.
            "l1_ratio": 0.0 if self._alphas() == [0] else l1_ratio,
            "standardize": self._standardizes(),
            "penalty_factors": self._penalty_factors(),
        }

    def _alphas(self) -> list[float]:
        if self.alpha is None:
            return []
        alphas = [check_real("alpha", value) for value in np.ravel(self.alpha).tolist()]
        if not alphas:
            raise ValueError("alpha is empty; pass None to have a path made")
        return alphas

    def _standardizes(self) -> bool:
        if isinstance(self.standardize, bool | np.bool_):
            return bool(self.standardize)
        if isinstance(self.standardize, str) and self.standardize == "auto":
            return self.alpha is None
        raise ValueError(f"standardize must be True, False or 'auto', not {self.standardize!r}")

    def _penalty_factors(self) -> list[float] | None:
        if self.penalty_factor is None:
            return None
        if np.shape(self.penalty_factor) != (self.n_features_in_,):
            raise ValueError(f"penalty_factor must be {self.n_features_in_} numbers, one a column")
        return [check_real("penalty_factor", f) for f in np.ravel(self.penalty_factor).tolist()]
