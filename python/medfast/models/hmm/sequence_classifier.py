"""Classifying whole sequences, with one hidden Markov model for each class."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from medfast.data.arrays import Codes, Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    Seed,
    check_choice,
    check_fitted,
    check_labels,
    check_seed,
    threads_of,
    weigh_rows,
)
from medfast.models.hmm.categorical import CategoricalHMM
from medfast.models.hmm.gaussian import GaussianHMM
from medfast.models.hmm.markov_chain import score_by_model
from medfast.models.hmm.matching import MatchingClassifier, check_counts, check_smoothing
from medfast.models.hmm.observations import MISSING_SYMBOL, Integers, as_numbers, as_symbols
from medfast.models.hmm.parameters import COVARIANCE_TYPES

# Below this a dimension counts as constant.
LEAST_VARIANCE = 1e-250
# Joining more sequences in one call would keep Ctrl-C waiting.
JOINED_AT_ONCE = 100_000


class HMMClassifier(MatchingClassifier):
    """Classify sequences, such as visits or signals, by the class whose HMM matches best.

    `X` is a list of sequences of any lengths. Each is an array of symbols 0, 1, 2, … with −1 where
    one is missing, or of values (steps, or steps × dimensions) with NaN where one is missing.

    Parameters
    ----------
    n_components : int
        The hidden states of each class's model.
    emission : {"auto", "categorical", "gaussian"}
        "auto" takes one column of an integer type for symbols, and anything else for values.
    covariance_type : {"diag", "spherical", "full", "tied"}
        As for `GaussianHMM`. "spherical" is so in units of each dimension's spread over all steps,
        and its models are given back in the data's units, as "diag".
    n_features : int, optional
        The size of the alphabet. By default it ends at the largest symbol in training.
    smoothing : float
        A count added to every start, transition and symbol, so that every sequence has a finite
        score. A Gaussian state gets this many observations with the mean and variance of all steps.
    priors : {None, "uniform"}
        The classes' proportions in training, or equal ones, with which the highest score wins.
    n_iter, tol, n_init, random_state, n_threads
        As for `CategoricalHMM`.
    n_jobs : int, optional
        scikit-learn's name for `n_threads`.
    verbose : int
        Print the progress of `fit`, and how each class's model ended.

    Attributes
    ----------
    models_ : list of CategoricalHMM or GaussianHMM
        One for each of `classes_`.
    class_prior_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> visits = [[0, 0, 0, 1, 1], [1, 1, 1, 0, 0, 0], [0, 1, 0, 1], [1, 0, 1, 0, 1]]
    >>> course = ["steady", "steady", "relapsing", "relapsing"]
    >>> model = HMMClassifier(random_state=0).fit(visits, course)
    >>> model.predict([[0, 1, 0, 1, 0, 1], [1, 1, -1, 1]]).tolist()
    ['relapsing', 'steady']
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        emission: str = "auto",
        covariance_type: str = "diag",
        n_features: int | None = None,
        smoothing: float = 0.05,
        priors: str | None = None,
        n_iter: int = 100,
        tol: float = 1e-2,
        n_init: int = 4,
        random_state: Seed = None,
        n_threads: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.emission = emission
        self.covariance_type = covariance_type
        self.n_features = n_features
        self.smoothing = smoothing
        self.priors = priors
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.random_state = random_state
        self.n_threads = n_threads
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(
        self, X: Iterable[ArrayLike], y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit each class's model to its sequences, each of which counts as often as its weight."""
        steps, lengths = _end_to_end(X)
        self.classes_, codes = check_labels(y)
        if len(codes) != len(lengths):
            raise ValueError(f"There are {len(lengths)} sequences but {len(codes)} labels")
        kept, codes, weights = weigh_rows(np.arange(len(codes)), codes, sample_weight)
        if len(kept) < len(lengths):
            steps, lengths = _take(steps, lengths, kept)
        weights = check_counts(weights)
        self._set_prior(codes, weights)
        self.n_features_in_ = steps.shape[1]

        count = check_smoothing(self.smoothing)
        emission = check_choice("emission", self.emission, ("auto", "categorical", "gaussian"))
        options = {name: getattr(self, name) for name in ("n_iter", "tol", "n_init")}
        options |= {"startprob_prior": 1 + count, "transmat_prior": 1 + count}
        options |= {"random_state": check_seed(self.random_state), "n_threads": threads_of(self)}
        kind = check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        if emission == "categorical" or (emission == "auto" and _holds_symbols(steps)):
            steps = as_symbols(steps)
            n_symbols = (
                int(steps.max(initial=0)) + 1 if self.n_features is None else self.n_features
            )
            options |= {"n_features": n_symbols, "emissionprob_prior": 1 + count}
            self.models_ = [
                CategoricalHMM(self.n_components, **options).fit(*own, repeats=repeats)
                for own, repeats in self._by_class(steps, lengths, codes, weights, MISSING_SYMBOL)
            ]
        elif self.n_features not in (None, steps.shape[1]):
            raise ValueError(
                f"n_features={self.n_features}, but the sequences hold values of dimension "
                f"{steps.shape[1]}. If they are symbols, pass emission='categorical'."
            )
        else:
            # With one state, one update gives the moments of all steps.
            pooled = GaussianHMM(n_iter=1, min_covar=0, covars_prior=0, random_state=0)
            pooled.fit(steps, lengths, repeats=weights)
            self.models_ = [
                _fit_standardised(
                    GaussianHMM(self.n_components, kind, min_covar=0, **options),
                    *own,
                    repeats,
                    pooled,
                    count,
                )
                for own, repeats in self._by_class(steps, lengths, codes, weights, np.nan)
            ]
        return self

    def matching_scores(self, X: Iterable[ArrayLike]) -> Floats:
        """The log-likelihood under each class's model: sequences × classes."""
        check_fitted(self)
        steps, lengths = _end_to_end(X)
        if steps.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {steps.shape[1]} dimensions, but training had {self.n_features_in_}"
            )
        return score_by_model(self.models_, steps, lengths, threads_of(self))

    def _by_class(
        self,
        steps: NDArray[Any],
        lengths: Integers,
        codes: Codes,
        weights: Floats | None,
        missing: float,
    ) -> Iterator[tuple[tuple[NDArray[Any], Integers], Floats | None]]:
        """Each class's steps and lengths, and its weights. With none, it has one missing step."""
        for code in range(len(self.classes_)):
            own = np.flatnonzero(codes == code)
            if len(own):
                yield _take(steps, lengths, own), None if weights is None else weights[own]
            else:
                yield (np.full(steps[:1].shape, missing), np.array([1])), None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.input_tags.two_d_array = False  # a row is a sequence, and may have any length
        return tags


def _end_to_end(X: Any) -> tuple[NDArray[Any], Integers]:
    """All steps × dimensions, and each sequence's length."""
    if isinstance(X, pd.DataFrame):
        X = as_numbers(X)
    if isinstance(X, np.ndarray) and X.ndim in (2, 3) and X.size:
        return as_numbers(X.reshape(len(X) * X.shape[1], -1)), np.full(len(X), X.shape[1])
    sequences = [np.asarray(sequence) for sequence in X]
    if not sequences:
        raise ValueError("X holds no sequences")
    first_shape = sequences[0].shape
    for index, sequence in enumerate(sequences):
        if sequence.ndim not in (1, 2) or not sequence.size:
            raise ValueError(
                f"X must be a list of sequences that are not empty, but item {index} has shape "
                f"{sequence.shape}"
            )
        if sequence.shape[1:] != first_shape[1:]:
            raise ValueError(
                f"Sequence {index} has shape {sequence.shape}, but the first has "
                f"{first_shape}: only their lengths may differ"
            )
    firsts = range(0, len(sequences), JOINED_AT_ONCE)
    parts = [np.concatenate(sequences[first : first + JOINED_AT_ONCE]) for first in firsts]
    steps = as_numbers(np.concatenate(parts))
    return steps.reshape(len(steps), -1), np.array([len(sequence) for sequence in sequences])


def _holds_symbols(steps: NDArray[Any]) -> bool:
    return steps.shape[1] == 1 and steps.dtype.kind in "iub" and steps.min() >= MISSING_SYMBOL


def _take(
    steps: NDArray[Any], lengths: Integers, chosen: NDArray[Any]
) -> tuple[NDArray[Any], Integers]:
    """The steps and lengths of the sequences with these indices."""
    own = lengths[chosen]
    indices = (lengths.cumsum()[chosen] - own.cumsum()).repeat(own)
    indices += np.arange(len(indices))
    return steps.take(indices, axis=0), own


def _fit_standardised(
    model: GaussianHMM,
    steps: NDArray[Any],
    lengths: Integers,
    repeats: Floats | None,
    pooled: GaussianHMM,
    count: float,
) -> GaussianHMM:
    """Fit in the units of all classes' spread, so that a dimension's own change no probability.

    Each state gets `count` more observations of the standard normal.
    """
    centre, variance = pooled.means_[0], pooled.variances_[0]
    # A constant dimension is made missing. Every state keeps the same prior for it, which cancels.
    varies = variance > LEAST_VARIANCE
    spread = np.sqrt(np.where(varies, variance, 1))
    has_matrices = model.covariance_type in ("full", "tied")
    model.means_weight = count
    if has_matrices:
        model.covars_prior, model.covars_weight = count * np.eye(len(spread)), len(spread) + count
    else:
        counts = count * varies if model.covariance_type == "spherical" else count
        model.covars_prior, model.covars_weight = counts, 1 + counts
    model.fit((steps - centre) / np.where(varies, spread, np.nan), lengths, repeats=repeats)

    if model.covariance_type == "spherical":
        model.covariance_type = "diag"
        model.variances_ = np.where(varies, model.variances_[:, None], 1)
    model.means_ = model.means_ * spread + centre
    model.variances_ = model.variances_ * (np.outer(spread, spread) if has_matrices else spread**2)
    return model
