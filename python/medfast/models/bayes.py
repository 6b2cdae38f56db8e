"""Naive Bayes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats, Mask
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    check_batch_labels,
    check_choice,
    check_int,
    check_real,
    check_sample_weight,
    or_empty,
    threads_of,
    weigh_rows,
)
from medfast.models.columns import MixedColumnsClassifier, column_names

DENSITIES = ("gaussian", "categorical", "kernel")
# Without smoothing, a row could be impossible in every class.
LEAST_ALPHA = 1e-10


class _Summary(NamedTuple):
    """What the rows so far have left, as the core's BayesBatch describes it."""

    gaussians: Floats
    categories: Floats
    kernels: Floats


class NaiveBayesClassifier(MixedColumnsClassifier):
    """Naive Bayes with a Gaussian, categorical or kernel density for each column.

    A missing value, or a category that training did not see, is skipped for that row. The result
    does not depend on a column's units unless `var_smoothing` or `min_bandwidth` is set.

    Parameters
    ----------
    density : {"gaussian", "categorical", "kernel"}, or one per column
        A single name applies to the numeric columns; text and `category` columns are categorical.
        "categorical" takes each distinct number as a category.
    priors : "uniform" or one probability per class, optional
        By default, the classes' proportions of the rows.
    var_smoothing : float
        This fraction of the largest Gaussian column's variance is added to every variance.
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
    epsilon_ : float
        What `var_smoothing` added.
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
        var_smoothing: float = 0.0,
        alpha: float = 1.0,
        n_kernels: int = 10,
        min_bandwidth: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.density = density
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.alpha = alpha
        self.n_kernels = n_kernels
        self.min_bandwidth = min_bandwidth
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate each class's density in each column. A weight is a number of rows."""
        rows, labels, weights = self._weigh_rows(*self._start(X, y), sample_weight)
        self.class_count_ = np.bincount(labels, weights, len(self.classes_))
        self._add_batch(rows, labels, weights, self._empty_summary())
        return self

    @atomic_fit
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows. The model is then the one that `fit` gives on all rows so far.

        The first call needs all the `classes`, and settles which columns hold categories. Later
        batches may bring new categories.
        """
        if hasattr(self, "classes_"):
            rows, labels, weights, summary = self._next_batch(X, y, classes, sample_weight)
        else:
            rows, _ = self._start(X, y)
            self.classes_, labels = check_batch_labels(y, len(rows), classes, None)
            rows, labels, weights = self._weigh_rows(rows, labels, sample_weight)
            summary = self._empty_summary()
        earlier = getattr(self, "class_count_", 0)
        self.class_count_ = earlier + np.bincount(labels, weights, len(self.classes_))
        self._add_batch(rows, labels, weights, summary)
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

    def _start(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Codes]:
        """Learn the kinds of the columns."""
        rows, labels = self._encode_training(X, y, lambda: self._asking_for("categorical"))
        if not isinstance(self.density, str):
            for column in (self.is_categorical_ & ~self._asking_for("categorical")).nonzero()[0]:
                name = column_names(self)[column]
                raise ValueError(
                    f"column {name!r} holds categories: its density must be 'categorical'"
                )
        self.kernel_columns_ = (~self.is_categorical_ & self._asking_for("kernel")).nonzero()[0]
        return rows, labels

    def _next_batch(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Codes, Floats | None, _Summary]:
        """The arguments of `_add_batch`, with room in the summary for new categories."""
        if not hasattr(self, "_summary"):
            raise ValueError("this model was saved without the sums that partial_fit adds to")
        rows = self._encode(X)
        _, labels = check_batch_labels(y, len(rows), classes, self.classes_)
        # Copies, so that a failure leaves the model as it was.
        summary = _Summary(*(part.copy() for part in self._summary))
        if self.categories_:
            was_known = self._learn_categories(X, check_sample_weight(sample_weight, len(rows)) > 0)
            if not was_known.all():
                counts = np.zeros((len(was_known), len(self.classes_)))
                counts[was_known] = summary.categories
                rows, summary = self._encode(X), summary._replace(categories=counts)
        return *weigh_rows(rows, labels, sample_weight), summary

    def _empty_summary(self) -> _Summary:
        n_classes, n_kernels = len(self.classes_), check_int("n_kernels", self.n_kernels, 1, 1000)
        return _Summary(
            np.zeros((n_classes, self.n_features_in_, 3)),
            np.zeros((sum(self._category_counts()), n_classes)),
            np.zeros((len(self.kernel_columns_), n_classes, n_kernels, 3)),
        )

    def _add_batch(
        self, rows: Floats, labels: Codes, weights: Floats | None, summary: _Summary
    ) -> None:
        """Add the rows to `summary`, in place, and take the densities from it."""
        alpha = max(check_real("alpha", self.alpha), LEAST_ALPHA)
        smoothing = check_real("var_smoothing", self.var_smoothing)
        bandwidth, threads = self.min_bandwidth, threads_of(self)
        if bandwidth is not None:
            bandwidth = check_real("min_bandwidth", bandwidth, ends="()")
        n_classes, n_kernels = summary.kernels.shape[1:3]
        table, row_weights = (rows, labels, n_classes), or_empty(weights)

        self.class_prior_ = self._priors()
        self.epsilon_ = 0.0
        gaussian = ~self.is_categorical_ & self._asking_for("gaussian")
        if n_gaussian := np.count_nonzero(gaussian):
            self.theta_, self.var_ = _core.bayes_fit_gaussians(
                *table, row_weights, summary.gaussians, threads
            )
            if n_gaussian < len(gaussian):
                self.theta_, self.var_ = self.theta_ * gaussian, self.var_ * gaussian
            if smoothing > 0:
                self._smooth(summary.gaussians, smoothing)
        else:
            self.theta_, self.var_ = np.zeros((2, n_classes, rows.shape[1]))
        self.category_log_prob_ = np.empty((0, n_classes))
        if self.categories_:
            columns, sizes = self.is_categorical_.nonzero()[0], self._category_counts()
            self.category_log_prob_ = _core.bayes_fit_categories(
                *table, columns, sizes, alpha, row_weights, summary.categories, threads
            ).reshape(-1, n_classes)
        self.kernels_ = np.empty((0, n_classes, n_kernels, 3))
        if len(columns := self.kernel_columns_):
            self.kernels_ = _core.bayes_fit_kernels(
                *table, columns, n_kernels, bandwidth, row_weights, summary.kernels, threads
            ).reshape(-1, n_classes, n_kernels, 3)
        self._summary = summary

    def _smooth(self, moments: Floats, smoothing: float) -> None:
        """As GaussianNB does. It takes the place of the core's rule for a class of equal values."""
        varying = self.var_.any(axis=0)
        counts, means, scatters = np.moveaxis(moments[:, varying], -1, 0)
        gaps = means - (counts * means).sum(axis=0) / counts.sum(axis=0)
        overall = (scatters + counts * gaps**2).sum(axis=0) / counts.sum(axis=0)
        self.epsilon_ = smoothing * overall.max(initial=0)
        own = np.divide(scatters.clip(0), counts, out=self.var_[:, varying], where=counts > 0)
        self.var_[:, varying] = own + self.epsilon_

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
