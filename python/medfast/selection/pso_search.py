"""Tuning an estimator's continuous parameters with a particle swarm."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection._search import BaseSearchCV

from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import Seed, check_int, check_real
from medfast.models.swarm import minimize_pso

# A positive range whose ends are at least this factor apart is searched on a log scale.
LOG_RATIO = 100
# Each particle costs a cross-validation in every round.
MAX_PARTICLES = 10_000
PATIENCE = 5


class PSOSearchCV(BaseSearchCV):
    """Search ranges of continuous parameters for the best cross-validated score.

    It is used like scikit-learn's GridSearchCV, and has the same fitted attributes. `best_score_`
    is the best of many tries, and so too high: cross-validate the whole search for a fair score.

    Parameters
    ----------
    estimator : estimator
    bounds : dict of name to (low, high)
        A positive range that spans a factor of 100 or more is searched on a log scale.
    n_particles, max_iter : int
        At most ``n_particles * (max_iter + 1)`` settings are tried. The limit is 10,000 particles.
    tol : float or None
        Stop once five moves gain no more than ``tol * (1 + abs(best))``. None never stops early.
    random_state : int, Generator or None
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As in GridSearchCV. With several metrics the swarm follows the one that `refit` names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from medfast import SVMClassifier
    >>> bounds = {"C": (0.01, 100), "gamma": (0.001, 10)}
    >>> search = PSOSearchCV(SVMClassifier(), bounds, max_iter=3, cv=3, random_state=0)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.95)
    True
    """

    def __init__(
        self,
        estimator: Any,
        bounds: Mapping[str, tuple[float, float]],
        *,
        n_particles: int = 10,
        max_iter: int = 15,
        tol: float | None = 1e-4,
        random_state: Seed = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.bounds = bounds
        self.n_particles = n_particles
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @atomic_fit
    def fit(self, /, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Self:
        """Run the search. `params`, such as `groups`, are passed on as GridSearchCV does."""
        return super().fit(X, y, **params)

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        if not isinstance(self.bounds, Mapping) or not self.bounds:
            raise ValueError("bounds must map at least one parameter's name to (low, high)")
        scales = {name: _scale(name, ends) for name, ends in self.bounds.items()}
        folds = _SameFolds(self._checked_cv_orig)
        metric = self.refit if isinstance(self.refit, str) else "score"
        # Particles meet in corners and as the swarm settles, and a setting is fitted only once.
        losses: dict[tuple[float, ...], float] = {}

        def scores_of(settings: list[tuple[float, ...]]) -> Floats:
            candidates = [dict(zip(scales, setting, strict=True)) for setting in settings]
            try:
                results = evaluate_candidates(candidates, folds)
            except ValueError:
                # scikit-learn gives up when a whole batch fails, but a move may hold a single
                # setting, such as C = 0 on a bound.
                if not losses or self.error_score == "raise":
                    raise
                return np.full(len(settings), np.nan)
            scores = results.get(f"mean_test_{metric}", results.get("mean_test_score"))
            if scores is None:
                raise ValueError("With several metrics, refit must name the one to follow.")
            return scores[-len(settings) :]

        def loss(positions: Floats) -> list[float]:
            settings = [
                tuple(scale(share) for scale, share in zip(scales.values(), point, strict=True))
                for point in positions.tolist()
            ]
            if new := [setting for setting in dict.fromkeys(settings) if setting not in losses]:
                losses.update(zip(new, -scores_of(new), strict=True))
            return [losses[setting] for setting in settings]

        size = check_int("n_particles", self.n_particles, 1, MAX_PARTICLES), self.max_iter
        box = [(0, 1)] * len(scales)
        self.n_iter_ = minimize_pso(
            loss, box, *size, self.tol, True, self.random_state, patience=PATIENCE
        ).nit


def _scale(name: str, ends: Any) -> Callable[[float], float]:
    """The function from a share of the range, 0 to 1, to the parameter's value."""
    if np.shape(ends) != (2,):
        raise ValueError(f"The bounds of {name} must be (low, high), not {ends!r}")
    low = check_real(f"The lower bound of {name}", ends[0], -math.inf, ends="()")
    high = check_real(f"The upper bound of {name}", ends[1], low)
    is_log = low > 0 and high >= LOG_RATIO * low

    def value(share: float) -> float:
        point = low ** (1 - share) * high**share if is_log else low * (1 - share) + high * share
        return min(max(point, low), high)

    return value


class _SameFolds:
    """Repeats a splitter's first answer, so that a shuffling one judges all moves alike."""

    def __init__(self, splitter: Any) -> None:
        self.splitter = splitter
        self.folds: list[Any] = []

    def split(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        self.folds = self.folds or list(self.splitter.split(*args, **kwargs))
        return iter(self.folds)
