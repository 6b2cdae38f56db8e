"""Tuning an estimator's continuous parameters with a particle swarm."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, check_cv

from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import Seed, check_int, check_real
from medfast.models.swarm import minimize_pso

# A positive range whose ends are at least this factor apart is searched on a log scale.
LOG_RATIO = 100
# Each particle costs a cross-validation in every round.
MAX_PARTICLES = 10_000
PATIENCE = 5


class PSOSearchCV(GridSearchCV):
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
        self.estimator = estimator
        self.bounds = bounds
        self.n_particles = n_particles
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score

    @atomic_fit
    def fit(self, /, X: ArrayLike, y: ArrayLike | None = None, **params: Any) -> Self:
        """Run the search. `params`, such as `groups`, are passed on as GridSearchCV does."""
        if not isinstance(self.bounds, Mapping) or not self.bounds:
            raise ValueError("bounds must map at least one parameter's name to (low, high)")
        n_particles = check_int("n_particles", self.n_particles, 1, MAX_PARTICLES)
        scales = {name: _scale(name, ends) for name, ends in self.bounds.items()}
        # Drawn once, so that a shuffling splitter judges all moves alike.
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, params.pop("groups", None)))
        moves: list[GridSearchCV] = []

        def scores_of(settings: list[tuple[float, ...]]) -> Floats:
            grid = [{name: [v] for name, v in zip(scales, one, strict=True)} for one in settings]
            try:
                moves.append(self._grid_search(grid, folds).fit(X, y, **params))
            except ValueError:
                # scikit-learn gives up when a whole batch fails, but a move may hold a single
                # setting, such as C = 0 on a bound.
                if not moves or self.error_score == "raise":
                    raise
                return np.full(len(settings), np.nan)
            return moves[-1].cv_results_[f"mean_test_{self._followed(moves[-1])}"]

        # Particles meet in corners and as the swarm settles, and a setting is fitted only once.
        losses: dict[tuple[float, ...], float] = {}

        def loss(positions: Floats) -> list[float]:
            settings = [
                tuple(scale(part) for scale, part in zip(scales.values(), point, strict=True))
                for point in positions.tolist()
            ]
            if new := [setting for setting in dict.fromkeys(settings) if setting not in losses]:
                losses.update(zip(new, -scores_of(new), strict=True))
            return [losses[setting] for setting in settings]

        box, stop = [(0, 1)] * len(scales), (self.max_iter, self.tol)
        seed = self.random_state
        self.n_iter_ = minimize_pso(
            loss, box, n_particles, *stop, True, seed, patience=PATIENCE
        ).nit
        self._choose(moves)
        if self.refit:
            self._refit(X, y, params)
        return self

    def _grid_search(self, grid: list[dict[str, list[float]]], folds: list[Any]) -> GridSearchCV:
        """The cross-validation of one move's settings."""
        return GridSearchCV(
            self.estimator,
            grid,
            scoring=self.scoring,
            n_jobs=self.n_jobs,
            refit=False,
            cv=folds,
            verbose=self.verbose,
            pre_dispatch=self.pre_dispatch,
            error_score=self.error_score,
            return_train_score=self.return_train_score,
        )

    def _followed(self, move: GridSearchCV) -> str:
        """The name of the score that the swarm follows."""
        name = self.refit if move.multimetric_ else "score"
        if not isinstance(name, str) or f"mean_test_{name}" not in move.cv_results_:
            raise ValueError("With several metrics, refit must name the one to follow.")
        return name

    def _choose(self, moves: list[GridSearchCV]) -> None:
        first, name = moves[0], self._followed(moves[0])
        self.scorer_, self.multimetric_ = first.scorer_, first.multimetric_
        self.n_splits_ = first.n_splits_
        self.cv_results_ = results = _joined([move.cv_results_ for move in moves])
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            self.best_index_ = results[f"rank_test_{name}"].argmin()
            self.best_score_ = results[f"mean_test_{name}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def _refit(self, X: ArrayLike, y: ArrayLike | None, params: dict[str, Any]) -> None:
        start = time.perf_counter()
        self.best_estimator_ = clone(self.estimator).set_params(**self.best_params_)
        self.best_estimator_.fit(X, y, **params)
        self.refit_time_ = time.perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Several searches' `cv_results_` as one, ranked afresh."""
    results: dict[str, Any] = {"params": [one for part in parts for one in part["params"]]}
    for key in (key for key in parts[0] if key != "params"):
        join = np.ma.concatenate if key.startswith("param_") else np.concatenate
        results[key] = join([part[key] for part in parts])
    for key in (key for key in results if key.startswith("rank_")):
        means = np.nan_to_num(results[key.replace("rank_", "mean_", 1)], nan=-np.inf)
        results[key] = rankdata(-means, method="min").astype(np.int32)
    return results


def _scale(name: str, ends: Any) -> Callable[[float], float]:
    """The function from a fraction of the range, 0 to 1, to the parameter's value."""
    if np.shape(ends) != (2,):
        raise ValueError(f"The bounds of {name} must be (low, high), not {ends!r}")
    low = check_real(f"The lower bound of {name}", ends[0], -math.inf, ends="()")
    high = check_real(f"The upper bound of {name}", ends[1], low)
    is_log = low > 0 and high >= LOG_RATIO * low

    def value(fraction: float) -> float:
        point = (
            low ** (1 - fraction) * high**fraction
            if is_log
            else low * (1 - fraction) + high * fraction
        )
        return min(max(point, low), high)

    return value
