"""The support vector classifier."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier, atomic_fit
from medfast.models.checks import (
    Seed,
    check_choice,
    check_class_weight,
    check_fitted,
    check_int,
    check_real,
    check_rows,
    check_sample_weight,
    check_training,
    threads_of,
)
from medfast.models.swarm import INERTIA, PULL, Inertia, swarm_options

# In the order of the core's enumerations.
_KERNELS = ("linear", "poly", "rbf")
_DECISIONS, _VOTES, _PROBABILITIES = range(3)

_TOLERANCES = {"smo": 0.001, "pso": 0.01}


class SVMClassifier(Classifier):
    """A C-support vector classifier, with one machine for each pair of classes.

    Columns are not rescaled, and an SVM needs them on like scales.

    Parameters
    ----------
    C : float
        The cost of a row on the wrong side of its margin.
    kernel : {"rbf", "linear", "poly"}
    gamma : float, "scale" or "auto"
        "scale" is 1 / (columns × the variance of X), and "auto" is 1 / columns.
    class_weight : dict, "balanced" or None
        Multiplies C for each class. The probabilities still follow the classes' real proportions.
    probability : bool
        Whether to calibrate probabilities, on five inner folds. `predict` is then their argmax,
        unless `class_weight` favours a class.
    solver : {"smo", "pso"}
        "pso" lets a particle swarm search the dual, without the constraint on the sum of alpha y.
    degree, coef0 : int, float
        The polynomial kernel is ``(gamma * x @ z + coef0) ** degree``.
    tol : float or None
        The largest violation of the optimality conditions (None is 0.001), or the swarm's
        relative duality gap (None is 0.01).
    max_iter : int
        The most SMO steps or swarm runs for each pair. -1 sets a limit that grows with the rows.
    cache_size : float
        The most megabytes for kernel values, over all threads.
    shrinking : bool
        Whether SMO sets aside the rows that look settled.
    decision_function_shape : {"ovr", "ovo"}
        With several classes, a column for each class or for each pair.
    block_size : int or None
        How many dual variables a swarm run moves. With None a single run moves them all.
    n_particles, n_generations, inertia, cognitive, social
        The settings of one swarm run, as in `minimize_pso`.
    random_state : int, Generator or None
        The seed of the swarm. Nothing else is random.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int or None

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, class_weight_, n_iter_
        As in scikit-learn's SVC.
    gamma_ : float
    sigmoids_ : array of pairs × 2
        The slope and offset that turn a pair's decision value into log-odds; empty without
        `probability`.
    dual_objective_, duality_gap_ : float
        Summed over the pairs. The optimum is at most the gap above the objective.
    converged_ : bool

    Examples
    --------
    >>> model = SVMClassifier(kernel="linear").fit([[0], [1], [3], [4]], ["no", "no", "yes", "yes"])
    >>> model.decision_function([[1], [2.5]])
    array([-1. ,  0.5])
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        solver: str = "smo",
        *,
        degree: int = 3,
        coef0: float = 0.0,
        tol: float | None = None,
        max_iter: int = -1,
        cache_size: float = 200,
        shrinking: bool = True,
        decision_function_shape: str = "ovr",
        block_size: int | None = 8,
        n_particles: int = 16,
        n_generations: int = 15,
        inertia: Inertia = INERTIA,
        cognitive: float = PULL,
        social: float = PULL,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.class_weight = class_weight
        self.probability = probability
        self.solver = solver
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.shrinking = shrinking
        self.decision_function_shape = decision_function_shape
        self.block_size = block_size
        self.n_particles = n_particles
        self.n_generations = n_generations
        self.inertia = inertia
        self.cognitive = cognitive
        self.social = social
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the machines. A row's weight multiplies C, and a weight of 0 removes the row."""
        settings = self._solver_settings()
        rows, labels = check_training(self, X, y)
        weights = check_sample_weight(sample_weight, len(rows))
        self.gamma_ = self._choose_gamma(rows, weights)
        labels, weights = self._weigh_classes(labels, weights)
        costs = check_real("C", self.C, ends="()") * weights
        n_classes = len(self.classes_)
        fit = _core.svm_fit(
            rows, labels, n_classes, costs, self.class_weight_, self._kernel(), **settings
        )

        self.support_, self.n_support_ = fit["support"], fit["n_support"]
        self.support_vectors_ = rows[self.support_]
        self.dual_coef_ = self._sign * fit["coefficients"].reshape(n_classes - 1, -1)
        self.intercept_ = self._sign * fit["intercepts"]
        self.sigmoids_ = fit["sigmoids"].reshape(-1, 2) * (1, self._sign)
        self.n_iter_ = fit["n_iterations"]
        self.dual_objective_: float = fit["dual"]
        self.duality_gap_: float = max(fit["primal"] - fit["dual"], 0.0)
        self.converged_: bool = fit["converged"]
        if not self.converged_:
            warnings.warn(
                f"The SVM's {'swarm' if self.solver == 'pso' else 'solver'} did not converge: its "
                f"dual objective is {self.dual_objective_:.4g}, and the optimum may be as high as "
                f"{fit['primal']:.4g}. Scale the columns, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The decision value for the second of two classes, or a column for each class or pair."""
        check_fitted(self)
        if len(self.classes_) == 2:
            return self._predict(X, _DECISIONS)[:, 0]
        return self._predict(X, _DECISIONS if self.decision_function_shape == "ovo" else _VOTES)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class that wins most pairs or, with probabilities, the most probable one.

        Under `class_weight` it is always the first, since the probabilities leave that out.
        """
        check_fitted(self)
        if self.probability and np.ptp(self.class_weight_) == 0:
            return super().predict(X)
        best = self._predict(X, _VOTES)[:, :: self._sign].argmax(axis=1)
        return self.classes_[best]

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes. Needs ``probability=True``."""
        return np.ascontiguousarray(self._predict(X, _PROBABILITIES)[:, :: self._sign])

    @property
    def coef_(self) -> Floats:
        """The normal vector of each pair's plane, for a linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only there for a linear kernel")
        normals = self.directions()
        normals.flags.writeable = False  # since writing to it would not change the model
        return normals

    def directions(self) -> Floats:
        """The sum of alpha y x over each pair's support vectors, pairs × columns."""
        check_fitted(self)
        return _core.svm_directions(self._model()).reshape(len(self.intercept_), -1)

    @property
    def _sign(self) -> int:
        """In the core a positive value speaks for a pair's first class. scikit-learn turns that
        round where there are only two, and so the core's columns then come in reverse."""
        return -1 if len(self.classes_) == 2 else 1

    def _kernel(self) -> tuple[int, float, float, int]:
        kind = _KERNELS.index(check_choice("kernel", self.kernel, _KERNELS))
        coef0 = check_real("coef0", self.coef0, -math.inf, ends="()")
        return kind, self.gamma_, coef0, check_int("degree", self.degree, 0)

    def _model(self) -> tuple[Any, Floats, Codes, Floats, Floats, Floats]:
        vectors = self.support_vectors_, self.n_support_
        return self._kernel(), *vectors, self.dual_coef_, self.intercept_, self.sigmoids_

    def _predict(self, X: ArrayLike, output: int) -> Floats:
        rows = check_rows(self, X)
        return _core.svm_predict(self._model(), rows, output, threads_of(self))

    def _solver_settings(self) -> dict[str, Any]:
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        swarm = None
        if check_choice("solver", self.solver, _TOLERANCES) == "pso":
            size = self.n_particles, check_int("n_generations", self.n_generations)
            pulls = self.cognitive, self.social
            swarm = swarm_options(*size, self.inertia, *pulls, self.random_state)
        tol = _TOLERANCES[self.solver] if self.tol is None else self.tol
        max_iter = check_int("max_iter", self.max_iter, -1, 2**53)
        block_size = 0 if self.block_size is None else check_int("block_size", self.block_size)
        return {
            "tolerance": check_real("tol", tol, ends="()"),
            "max_iterations": None if max_iter == -1 else max_iter,
            "cache_bytes": check_real("cache_size", self.cache_size, ends="()") * 2**20,
            "shrinking": bool(self.shrinking),
            "probability": bool(self.probability),
            "swarm": swarm,
            "block_size": block_size,
            "n_threads": threads_of(self),
        }

    def _choose_gamma(self, rows: Floats, weights: Floats) -> float:
        if not isinstance(self.gamma, str):
            return check_real("gamma", self.gamma, ends="()")
        if (
            check_choice("gamma", self.gamma, ("scale", "auto")) == "auto"
            or self.kernel == "linear"
        ):
            return 1 / rows.shape[1]
        # Whole-number weights are counts of rows, and must give the model of those rows.
        counts = weights if (weights == np.rint(weights)).all() else 1.0 * (weights > 0)
        return _core.svm_scale_gamma(rows, counts)

    def _weigh_classes(self, labels: Codes, weights: Floats) -> tuple[Codes, Floats]:
        """Apply `class_weight`, and take the classes that have no weight out of `classes_`."""
        factors = check_class_weight(self.class_weight, self.classes_, labels, weights)
        weights = weights * factors[labels]
        present = np.bincount(labels, weights) > 0
        if present.sum() < 2:
            raise ValueError(
                f"An SVM needs rows of two classes or more, but there is {present.sum()} class "
                "with a positive sample_weight and class_weight."
            )
        self.classes_, self.class_weight_ = self.classes_[present], factors[present]
        return (present.cumsum(dtype=np.int32) - 1).clip(0)[labels], weights
