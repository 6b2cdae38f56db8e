"""Naive Bayes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import check_choice, check_int, check_real, threads_of
from medfast.models.columns import Mask, MixedColumnsClassifier, column_names

DENSITIES = ("gaussian", "categorical", "kernel")
# Without smoothing, a row could be impossible in every class.
LEAST_ALPHA = 1e-10


class NaiveBayesClassifier(MixedColumnsClassifier):
    """Naive Bayes with a Gaussian, categorical or kernel density for each column.

    A missing value, or a category that training did not see, is skipped for that row. The result
    does not depend on a column's units unless `min_bandwidth` is set.

    Parameters
    ----------
    density : {"gaussian", "categorical", "kernel"}, or one per column
        A single name applies to the numeric columns; text and `category` columns are categorical.
        "categorical" takes each distinct number as a category.
    priors : "uniform" or one probability per class, optional
        By default, the classes' proportions of the rows.
    alpha : float
        Added to each category's count.
    n_kernels : int
        The most kernels per class and column.
    min_bandwidth : float, optional
        A kernel's least width, in the column's units. By default it follows the column's spread.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    class_count_, class_prior_ : ndarray
    theta_, var_ : ndarray, classes × columns
        Means and variances. The variance is 0 in a column that is constant or not Gaussian.
    category_log_prob_ : ndarray, categories × classes
        For each categorical column in turn, in the order of `categories_`.
    kernel_columns_ : ndarray
    kernels_ : ndarray, kernel columns × classes × kernels × (weight, mean, width)

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 40, 60, 70], "smokes": ["no", "no", "no", "yes"]})
    >>> model = NaiveBayesClassifier().fit(X, ["well", "well", "ill", "ill"])
    >>> model.predict_proba(pd.DataFrame({"age": [None], "smokes": ["yes"]})).round(2)
    array([[0.67, 0.33]])
    """

    def __init__(
        self,
        density: str | Sequence[str] = "gaussian",
        priors: ArrayLike | None = None,
        *,
        alpha: float = 1.0,
        n_kernels: int = 10,
        min_bandwidth: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.density = density
        self.priors = priors
        self.alpha = alpha
        self.n_kernels = n_kernels
        self.min_bandwidth = min_bandwidth
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate each class's density in each column."""
        alpha = max(check_real("alpha", self.alpha), LEAST_ALPHA)
        n_kernels = check_int("n_kernels", self.n_kernels, 1, 1000)
        bandwidth, threads = self.min_bandwidth, threads_of(self)
        if bandwidth is not None:
            bandwidth = check_real("min_bandwidth", bandwidth, ends="()")
        rows, labels = self._encode_training(X, y, lambda: self._asking_for("categorical"))
        n_classes, numeric = len(self.classes_), ~self.is_categorical_
        if not isinstance(self.density, str):
            for column in (~numeric & ~self._asking_for("categorical")).nonzero()[0]:
                name = column_names(self)[column]
                raise ValueError(
                    f"column {name!r} holds categories: its density must be 'categorical'"
                )

        self.class_count_ = np.bincount(labels)
        self.class_prior_ = self._priors()
        self.theta_, self.var_ = np.zeros((2, n_classes, rows.shape[1]))
        if (gaussian := numeric & self._asking_for("gaussian")).any():
            means, variances = _core.bayes_fit_gaussians(rows, labels, n_classes, threads)
            self.theta_, self.var_ = means * gaussian, variances * gaussian
        self.category_log_prob_ = np.empty((0, n_classes))
        if self.categories_:
            columns, sizes = self.is_categorical_.nonzero()[0], self._category_counts()
            self.category_log_prob_ = _core.bayes_fit_categories(
                rows, labels, n_classes, columns, sizes, alpha, threads
            ).reshape(-1, n_classes)
        self.kernel_columns_ = (numeric & self._asking_for("kernel")).nonzero()[0]
        self.kernels_ = np.empty((0, n_classes, n_kernels, 3))
        if len(self.kernel_columns_):
            self.kernels_ = _core.bayes_fit_kernels(
                rows, labels, n_classes, self.kernel_columns_, n_kernels, bandwidth, threads
            ).reshape(-1, n_classes, n_kernels, 3)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each row."""
        rows, threads = self._encode(X), threads_of(self)
        return self.classes_.take(_core.bayes_classes(self._arrays(), rows, threads))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return self._posteriors(X, as_logarithms=False)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The probabilities' logarithms, also where the probabilities underflow."""
        return self._posteriors(X, as_logarithms=True)

    def _posteriors(self, X: ArrayLike, as_logarithms: bool) -> Floats:
        rows, threads = self._encode(X), threads_of(self)
        return _core.bayes_posteriors(self._arrays(), rows, as_logarithms, threads)

    def _arrays(self) -> tuple[ArrayLike, ...]:
        """The fitted state, in the order of the core's NaiveBayesModel."""
        return (
            self.class_prior_,
            self.theta_,
            self.var_,
            self.is_categorical_.nonzero()[0],
            self._category_counts(),
            self.category_log_prob_,
            self.kernel_columns_,
            self.kernels_,
        )

    def _asking_for(self, density: str) -> Mask:
        """The columns for which `self.density` names this density."""
        n_columns = self.n_features_in_
        if isinstance(self.density, str):
            return np.full(n_columns, check_choice("density", self.density, DENSITIES) == density)
        if np.shape(self.density) != (n_columns,):
            raise ValueError(f"density must be one name, or a list of {n_columns}: one per column")
        return np.array(
            [check_choice("density", name, DENSITIES) == density for name in self.density]
        )

    def _priors(self) -> Floats:
        n_classes = len(self.classes_)
        if self.priors is None:
            return self.class_count_ / self.class_count_.sum()
        if isinstance(self.priors, str):
            check_choice("priors", self.priors, ("uniform",))
            return np.full(n_classes, 1 / n_classes)
        priors = np.array(self.priors, dtype=np.float64)
        if priors.shape != (n_classes,) or priors.min() < 0 or not np.isclose(priors.sum(), 1):
            raise ValueError(
                f"priors must be {n_classes} probabilities that sum to 1, one per class"
            )
        return priors
