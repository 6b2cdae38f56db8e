"""Additive logistic regression."""

from typing import Self

from numpy.typing import ArrayLike

from medfast import _core
from medfast.models.base import atomic_fit
from medfast.models.checks import ClassWeight, threads_of
from medfast.models.linear.curve_classifier import KnotClassifier


class AdditiveClassifier(KnotClassifier):
    """Logistic regression with a smooth curve for each measurement.

    A curve bends as far as the data give evidence for, and otherwise shrinks towards a line. Each
    level of a category has an effect, and so has a missing value. Nothing needs tuning or scaling,
    and nothing in the fit is random.

    Parameters
    ----------
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    class_weight : dict, "balanced" or None
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    intercept_, knot_starts_, knots_, values_, missing_values_ : ndarray
        The arrays of `curves_`. A categorical column's knots are places in `categories_`.
    n_iter_ : int

    Examples
    --------
    >>> import numpy as np
    >>> sodium = np.linspace(120, 160, 200)[:, None]
    >>> model = AdditiveClassifier().fit(sodium, abs(sodium[:, 0] - 140) > 10)
    >>> model.predict([[122], [140], [158]])
    array([ True, False,  True])
    >>> knots, log_odds = model.curves_.curve(0)
    """

    def __init__(
        self,
        *,
        categorical_features: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.categorical_features = categorical_features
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
        """Fit. `groups` names each row's patient, so that repeated rows are not taken as evidence.

        Without `groups`, a row of weight 3 counts as three patients.
        """
        threads = threads_of(self)
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        training = self._training(labels, sample_weight, groups)
        fitted = _core.linear_fit_additive(rows, self._n_levels(), training, threads)
        self._keep_curves(fitted)
        self._note_convergence(fitted)
        return self
