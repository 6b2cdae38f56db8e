"""Penalised logistic regression."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    WHOLE,
    ClassWeight,
    check_int,
    check_rows,
    check_training,
    threads_of,
)
from medfast.models.linear.curve_classifier import CurveClassifier
from medfast.models.linear.curves import Curves
from medfast.models.linear.penalty import ElasticNetMixin

MAX_FOLDS = 1000


class LogisticClassifier(ElasticNetMixin, CurveClassifier):
    """Logistic regression with a ridge, lasso or elastic net penalty; multinomial if need be.

    It minimises the sum of the rows' weighted log losses plus, for each coefficient b,
    ``alpha * ((1 - l1_ratio) * b**2 / 2 + l1_ratio * abs(b))``. So ``alpha`` is scikit-learn's
    ``1 / C``. Nothing in the fit is random.

    Parameters
    ----------
    alpha : float, list of float, or None
        The penalty's strength; 0 for none. Of a list, or with None of a fine path, the one is
        chosen that gives left-out patients the least deviance.
    l1_ratio : float
        0 is ridge, 1 is the lasso, and between them is the elastic net.
    standardize : bool or "auto"
        Whether to penalise a coefficient per standard deviation of its column (per step, if that
        has two values), so that the fit does not depend on units. "auto" does so if `alpha` is
        None, and otherwise penalises the coefficients as they are, like scikit-learn.
    penalty_factor : one float per column, optional
        Multiplies that column's penalty. 0 leaves it unpenalised.
    cv : int, a scikit-learn splitter or a list of splits, optional
        Folds in which to choose `alpha`. By default each patient is left out in turn.
    class_weight : dict, "balanced" or None
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    coef_, intercept_ : ndarray
        In the columns' own units, and shaped as in scikit-learn.
    alpha_ : float
        If `alpha` is None, the same fit is ``LogisticClassifier(alpha_, standardize=True)``.
    alphas_, deviances_ : ndarray
        The strengths that were compared, and twice the mean log loss of left-out rows at each.
    n_iter_ : int
        The steps of the final fit.

    Examples
    --------
    >>> smokes, ill = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> np.exp(LogisticClassifier(alpha=0).fit(smokes, ill).coef_).round(6)
    array([[9.]])
    """

    def __init__(
        self,
        alpha: float | ArrayLike | None = None,
        l1_ratio: float = 0,
        *,
        standardize: bool | Literal["auto"] = "auto",
        penalty_factor: ArrayLike | None = None,
        cv: Any = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.cv = cv
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit. `groups` names each row's patient, whose rows are then left out together.

        Without `groups`, a row of weight 3 counts as three patients.
        """
        alphas, threads = self._alphas(), threads_of(self)
        rows, labels = check_training(self, X, y)
        folds = {} if len(alphas) == 1 else self._folds(rows, labels, groups)
        training = self._training(labels, sample_weight, groups, alphas=alphas, **folds)
        fitted = _core.linear_fit_logistic(rows, training, n_threads=threads, **self._penalty())
        curves = Curves.from_core(fitted)
        self.coef_, self.intercept_ = curves.slopes, curves.intercepts
        self.alpha_, self.alphas_ = fitted["alpha"], fitted["alphas"]
        self.deviances_ = fitted["deviances"]
        self._note_convergence(fitted)
        if fitted["is_separated"]:
            warnings.warn(
                "Unpenalised columns separate the classes, so some coefficients have no finite "
                "optimum, and their size means nothing. A penalty on every column gives them one.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    @property
    def curves_(self) -> Curves:
        """The fitted model in the form that it shares with `AdditiveClassifier`."""
        return Curves(self.intercept_, self.coef_)

    def _rows(self, X: ArrayLike) -> Floats:
        return check_rows(self, X, scan=False)

    def _folds(self, rows: Floats, labels: Codes, groups: ArrayLike | None) -> dict[str, Any]:
        """How `cv` is put to the core."""
        if self.cv is None:
            return {}
        if isinstance(self.cv, WHOLE):
            return {"n_folds": check_int("cv", self.cv, 2, MAX_FOLDS)}
        folds = np.full(len(rows), -1, dtype=np.int32)
        for fold, (train, test) in enumerate(check_cv(self.cv).split(rows, labels, groups)):
            is_reused = (folds[test] >= 0).any()
            folds[test] = fold
            trains_on_rest = len(train) == np.count_nonzero(folds != fold)
            if is_reused or not trains_on_rest or (folds[train] == fold).any() or fold >= MAX_FOLDS:
                raise ValueError(
                    f"cv must make at most {MAX_FOLDS} folds that share no row, each of which "
                    "trains on all the other rows"
                )
        if folds.max() < 0:
            raise ValueError("cv leaves no row out")
        return {"folds": folds}
