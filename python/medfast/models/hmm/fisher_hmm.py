"""Wang and Chen's method: indicators, Fisher selection, and one hidden Markov model per class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Floats, Mask
from medfast.data.labels import encode_labels
from medfast.models.base import atomic_fit
from medfast.models.checks import Seed, check_int, check_seed, threads_of
from medfast.models.columns import MixedColumnsClassifier, column_names
from medfast.models.hmm.categorical import CategoricalHMM
from medfast.models.hmm.indicators import Conditions, given_indicators, learn_indicators
from medfast.models.hmm.markov_chain import HiddenMarkovModel, score_by_model
from medfast.models.hmm.matching import MatchingClassifier, check_counts, check_smoothing
from medfast.models.hmm.observations import MISSING_SYMBOL, Integers
from medfast.models.wilks import select_stepwise

MAX_DEFAULT_STEPS = 10
# Per row, so that a large table takes no more iterations than a small one.
TOLERANCE = 1e-4


class FisherHMMClassifier(MatchingClassifier, MixedColumnsClassifier):
    """Turn each row into a short sequence of findings, and classify it with an HMM per class.

    Columns become yes-or-no indicators, which are ranked as by `FisherSelector`. Step i of a row's
    sequence is the symbol 2i + 1 if the i-th best indicator holds, 2i if not, and −1 if the value
    is missing.

    Parameters
    ----------
    n_features : int, optional
        The most indicators to select. By default those that pass F-to-enter 3.84, up to 10.
    n_components : int or list of int, optional
        The number of hidden states, all connected and started at random, as in the paper. Of
        several numbers, the one with the best training accuracy is taken. By default each step has
        states of its own, one to three as BIC chooses for each class.
    indicators : list or dict of (column, operator, value), optional
        Such as `("Age", ">", 40)`, `("Sex", "==", "F")` or `("Pulse", "between", (60, 100))`; a
        dict's keys name them. By default each numeric column gets the cut that separates the
        classes best, and each category an indicator.
    smoothing : float
        A count added to each start, transition and symbol that is possible.
    priors : {None, "uniform"}
        The classes' proportions in training, or equal ones as in the paper.
    n_iter, n_init, random_state, n_threads
        As for `CategoricalHMM`.
    n_jobs : int, optional
        scikit-learn's name for `n_threads`.
    verbose : int
        Print the progress of `fit`, and how each class's model ended.

    Attributes
    ----------
    indicator_names_ : ndarray of str
        All the indicators, which are the selector's input columns.
    indicator_columns_, indicator_bounds_ : ndarray
        Each one's column, and the closed interval of values or category codes in which it holds.
    ranking_ : ndarray
        The selected indicators, best first.
    f_values_, wilks_lambda_, directions_ : ndarray
        As for `FisherSelector`.
    models_ : list of CategoricalHMM
        One for each of `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = FisherHMMClassifier(n_features=3, random_state=0).fit(X[:400], y[:400])
    >>> model.indicator_names_[model.ranking_[0]]
    'worst perimeter > 105.15'
    >>> model.score(X[400:], y[400:]) > 0.85
    True
    """

    def __init__(
        self,
        n_features: int | None = None,
        n_components: int | Sequence[int] | None = None,
        *,
        indicators: Conditions | None = None,
        smoothing: float = 0.1,
        priors: str | None = None,
        n_iter: int = 100,
        n_init: int = 3,
        random_state: Seed = None,
        n_threads: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_features = n_features
        self.n_components = n_components
        self.indicators = indicators
        self.smoothing = smoothing
        self.priors = priors
        self.n_iter = n_iter
        self.n_init = n_init
        self.random_state = random_state
        self.n_threads = n_threads
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Make the indicators, select among them, and fit each class's model."""
        rows, codes = self._encode_training(X, y)
        rows, codes, weights = self._weigh_rows(rows, codes, sample_weight)
        weights = check_counts(weights)
        self._set_prior(codes, weights)
        threads = threads_of(self)
        names, categories = column_names(self), self._categories_by_column()
        if self.indicators is None:
            indicators = learn_indicators(rows, codes, weights, names, categories, threads)
        else:
            indicators = given_indicators(self.indicators, names, categories)
        self.indicator_names_ = np.array([one.name for one in indicators], dtype=object)
        self.indicator_columns_ = np.array([one.column for one in indicators])
        self.indicator_bounds_ = np.array([(one.low, one.high) for one in indicators], dtype=float)

        holds, missing = self._indicate(rows, slice(None))
        filled = np.where(missing, _prevalences(holds, ~missing, weights), holds)
        # Selection knows only the classes that have any weight.
        groups = codes if self.class_prior_.all() else encode_labels(codes)[1]
        selection = select_stepwise(
            filled, groups, self.n_features, MAX_DEFAULT_STEPS, threads, weights
        )
        self.ranking_, self.f_values_, self.wilks_lambda_, _, self.directions_ = selection

        patterns, indices = _merge_equal(self._sequences(rows))
        n_classes = len(self.classes_)
        counts = np.bincount(codes * len(patterns) + indices, weights, n_classes * len(patterns))
        self.models_ = self._fit_models(patterns, counts.reshape(n_classes, -1).astype(float))
        return self

    def indicate(self, X: ArrayLike) -> Floats:
        """Every indicator as 1 or 0, or NaN where its value is missing: rows × indicators."""
        holds, missing = self._indicate(self._encode(X), slice(None))
        return np.where(missing, np.nan, holds)

    def sequences(self, X: ArrayLike) -> Integers:
        """The symbols that the models see: rows × selected indicators."""
        return self._sequences(self._encode(X))

    def matching_scores(self, X: ArrayLike) -> Floats:
        """The log-likelihood of each row's sequence under each class's model: rows × classes."""
        patterns, indices = _merge_equal(self.sequences(X))
        return self._score(self.models_, patterns)[indices]

    def _indicate(self, rows: Floats, which: Any) -> tuple[Mask, Mask]:
        values = rows.take(self.indicator_columns_[which], axis=1)
        low, high = self.indicator_bounds_[which].T
        return (values >= low) & (values <= high), np.isnan(values)

    def _sequences(self, rows: Floats) -> Integers:
        if not len(self.ranking_):  # every indicator was constant, so there is nothing to observe
            return np.full((len(rows), 1), MISSING_SYMBOL)
        holds, missing = self._indicate(rows, self.ranking_)
        return np.where(missing, MISSING_SYMBOL, 2 * np.arange(len(self.ranking_)) + holds)

    def _score(self, models: list[HiddenMarkovModel], patterns: Integers) -> Floats:
        return score_by_model(models, *_end_to_end(patterns), threads_of(self))

    def _fit_models(self, patterns: Integers, counts: Floats) -> list[HiddenMarkovModel]:
        """`counts` is the weight of each class's rows that have each pattern."""
        seed, n_steps = check_seed(self.random_state), patterns.shape[1]
        by_class = [_seen(patterns, repeats) for repeats in counts]
        if self.n_components is None:
            return [self._fit_layered(*own, seed) for own in by_class]
        sizes = [check_int("n_components", size) for size in np.ravel(self.n_components).tolist()]
        if not sizes:
            raise ValueError("n_components must hold at least one number of states")

        def n_right(models: list[HiddenMarkovModel]) -> float:
            best = (self._score(models, patterns) + self._log_prior()).argmax(axis=1)
            return float(counts[best, np.arange(len(patterns))].sum())

        candidates = (
            [_fit(self._new_model(size, n_steps, seed), *own) for own in by_class]
            for size in sorted(sizes)
        )
        return max(candidates, key=n_right)

    def _fit_layered(self, patterns: Integers, repeats: Floats, seed: int) -> HiddenMarkovModel:
        """A model whose states each serve one step, with as many per step as BIC allows.

        A model with free states spends much of its likelihood on guessing which step comes next.
        How well it guesses is luck, differs between the classes, and blurs their scores.
        """
        tolerance = TOLERANCE * float(repeats.sum())
        parameters, history, converged = _core.hmm_fit_layered(
            patterns,
            repeats,
            check_smoothing(self.smoothing),
            check_int("n_iter", self.n_iter),
            tolerance,
            check_int("n_init", self.n_init),
            seed,
            threads_of(self),
        )
        model = self._new_model(len(parameters[0]), patterns.shape[1], seed)
        model._set_fit(parameters, 2 * patterns.shape[1], history, converged)
        model.tol = tolerance
        return model

    def _new_model(self, n_states: int, n_steps: int, seed: int) -> CategoricalHMM:
        prior = 1 + check_smoothing(self.smoothing)
        return CategoricalHMM(
            n_states,
            prior,
            prior,
            emissionprob_prior=prior,
            n_features=2 * n_steps,
            n_iter=check_int("n_iter", self.n_iter),
            n_init=self.n_init,
            random_state=seed,
            n_threads=threads_of(self),
        )


def _prevalences(holds: Mask, known: Mask, weights: Floats | None) -> Floats:
    """How often each indicator holds where it is known, or 0 if it never is."""
    n_holding, n_known = (
        (flags if weights is None else flags * weights[:, None]).sum(axis=0)
        for flags in (holds, known)
    )
    return n_holding / np.where(n_known > 0, n_known, 1)


def _seen(patterns: Integers, repeats: Floats) -> tuple[Integers, Floats]:
    """The patterns that a class has, and how often. With none, it has one that is all missing."""
    if not repeats.any():
        return np.full_like(patterns[:1], MISSING_SYMBOL), np.ones(1)
    return patterns[repeats > 0], repeats[repeats > 0]


def _fit(model: CategoricalHMM, patterns: Integers, repeats: Floats) -> HiddenMarkovModel:
    model.tol = TOLERANCE * float(repeats.sum())
    return model.fit(*_end_to_end(patterns), repeats=repeats)


def _end_to_end(patterns: Integers) -> tuple[Integers, Integers]:
    return patterns.ravel(), np.full(len(patterns), patterns.shape[1])


def _merge_equal(sequences: Integers) -> tuple[Integers, NDArray[np.intp]]:
    """The distinct sequences in sorted order, and each row's index among them."""
    indices = np.zeros(len(sequences), dtype=np.intp)
    digits = np.where(sequences < 0, 2, sequences & 1)
    for first in range(0, digits.shape[1], 16):  # as many base-3 digits as fit beside an index
        block = digits[:, first : first + 16]
        keys = indices * 3**16 + block @ 3 ** np.arange(block.shape[1])
        indices = pd.factorize(keys, sort=True)[0]
    patterns = np.empty((indices.max() + 1, sequences.shape[1]), dtype=np.int64)
    patterns[indices] = sequences
    return patterns, indices
