"""What the hidden Markov models share, under hmmlearn's names for methods and attributes."""

import math
import sys
from collections import deque
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    MAX_INT,
    Seed,
    check_choice,
    check_int,
    check_real,
    check_seed,
    check_threads,
)

Integers: TypeAlias = NDArray[np.int64]

# The most numbers, states and observations together, that `sample` returns.
MAX_SAMPLED = 500_000_000


@dataclass(frozen=True)
class Monitor:
    """How a fit went. `history` is the log-likelihood plus the log prior before each update."""

    history: deque[float]
    iter: int
    converged: bool
    tol: float
    n_iter: int


def whole_numbers(name: str, values: ArrayLike, high: int = 2**63 - 1) -> Integers:
    """`values` as int64, which must not change them."""
    array = np.asarray(values)
    if array.dtype == np.int64 and high == 2**63 - 1:
        return array
    if array.dtype.kind not in "iubf" or (
        array.dtype.kind == "f" and (array != np.rint(array)).any()
    ):
        raise ValueError(f"{name} must be integers")
    if array.size and max(array.max().item(), -array.min().item()) > high:
        raise ValueError(f"{name} must be integers no larger than {high}")
    return array.astype(np.int64)


class HiddenMarkovModel(BaseEstimator):
    """A Markov chain of hidden states, each of which emits observations.

    Every method takes sequences laid end to end in `X`, and their `lengths`; without those, `X` is
    one sequence.
    """

    # Each parameter's letter in `params` and `init_params`, and its attribute, in the core's order.
    _ATTRIBUTES: ClassVar[dict[str, str]]
    _PRIORS: ClassVar[tuple[str, ...]]

    n_components: int
    algorithm: str
    random_state: Seed
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str
    n_init: int
    n_threads: int | None
    n_features: int | None
    startprob_: Floats
    transmat_: Floats

    def _steps(self, X: ArrayLike) -> NDArray[Any]:
        """`X` as the core takes it."""
        raise NotImplementedError

    def _count_features(self, steps: NDArray[Any]) -> int:
        """The number of symbols or dimensions of a model that is fitted to `steps`."""
        raise NotImplementedError

    def _count_emission_parameters(self, n_features: int) -> int:
        """The free parameters of one state's emissions."""
        raise NotImplementedError

    def _extra_variance(self) -> float:
        return 0.0

    @atomic_fit
    def fit(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, repeats: ArrayLike | None = None
    ) -> Self:
        """Estimate the parameters by Baum–Welch. `repeats` says how often each sequence counts."""
        steps, lengths = self._sequences(X, lengths)
        n_states = check_int("n_components", self.n_components)
        self.n_features = n_features = self._count_features(steps)
        shapes = self._shapes(n_features)
        priors = [
            self._prior(name, shapes[min(index, 2)]) for index, name in enumerate(self._PRIORS)
        ]
        learn = self._letters("params")
        n_iter = check_int("n_iter", self.n_iter, 0)
        tol = check_real("tol", self.tol, -math.inf, math.inf, "[]")
        n_starts, n_threads = check_int("n_init", self.n_init), check_threads(self.n_threads)
        seed = check_seed(self.random_state)

        kept = {
            index: self._parameter(name, shapes[index])
            for index, (letter, name) in enumerate(self._ATTRIBUTES.items())
            if self._keeps(letter, name)
        }
        starts = [list(kept.values())]
        if len(kept) < len(shapes):
            drawn = _core.hmm_random_starts(
                steps,
                lengths,
                n_states,
                n_features,
                self._extra_variance(),
                n_starts,
                seed,
                n_threads,
            )
            starts = [[kept.get(*entry) for entry in enumerate(start)] for start in drawn]
        repeats = whole_numbers("repeats", [] if repeats is None else repeats, MAX_INT)
        model, self.history_, self.converged_ = _core.hmm_fit(
            starts, steps, lengths, repeats, learn, priors, n_iter, tol, self._in_logs(), n_threads
        )
        for name, values in zip(self._ATTRIBUTES.values(), model, strict=True):
            setattr(self, name, values)
        self.n_features_in_ = 1 if steps.ndim == 1 else n_features
        if self.verbose:
            gains = np.diff(self.history_, prepend=np.nan)
            for number, (value, gain) in enumerate(zip(self.history_, gains, strict=True), 1):
                print(f"{number:10} {value:16.8f} {gain:+16.8f}", file=sys.stderr)
        return self

    @property
    def monitor_(self) -> Monitor:
        """The last fit's `history`, its number of iterations `iter`, and whether it `converged`."""
        history = deque(np.asarray(getattr(self, "history_", [])).tolist())
        converged = bool(getattr(self, "converged_", False))
        return Monitor(history, len(history), converged, self.tol, self.n_iter)

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences together."""
        return float(self.score_sequences(X, lengths).sum())

    def score_sequences(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """The log-likelihood of each sequence: −inf for one that the model cannot emit."""
        return self._score(*self._sequences(X, lengths), check_threads(self.n_threads))

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and each state's probability at each step."""
        scores, posteriors = _core.hmm_posteriors(
            self._model(),
            *self._sequences(X, lengths),
            self._in_logs(),
            check_threads(self.n_threads),
        )
        return float(scores.sum()), posteriors

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Each state's probability at each step, given the whole of its sequence."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, Integers]:
        """A score, and a state for each step.

        "viterbi" gives the most probable path and its log-probability. "map" gives each step's most
        probable state and, as hmmlearn does, the sum of those probabilities.
        """
        if check_choice("algorithm", algorithm or self.algorithm, ("viterbi", "map")) == "map":
            posteriors = self.predict_proba(X, lengths)
            return float(posteriors.max(axis=1).sum()), posteriors.argmax(axis=1)
        scores, states = _core.hmm_viterbi(
            self._model(), *self._sequences(X, lengths), check_threads(self.n_threads)
        )
        return float(scores.sum()), states

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Integers:
        """The states that `decode` gives."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], Integers]:
        """Draw the observations and states of a sequence, which starts in `currstate` if given."""
        model = self._model()
        if currstate is not None:
            currstate = check_int("currstate", currstate, 0, self.n_components - 1)
        seed = check_seed(self.random_state if random_state is None else random_state)
        n_dimensions = model[2].shape[1] if "m" in self._ATTRIBUTES else 1
        n_samples = check_int("n_samples", n_samples, 1, MAX_SAMPLED // (n_dimensions + 1))
        return _core.hmm_sample(model, n_samples, currstate, seed)

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self._count_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._count_parameters() * math.log(len(self._steps(X))) - 2 * self.score(X, lengths)

    def get_stationary_distribution(self) -> Floats:
        """The fraction of time that a long run spends in each state."""
        n_states = check_int("n_components", self.n_components)
        transition = self._parameter("transmat_", (n_states, n_states))
        # Inverse iteration from the even distribution. The leak keeps the matrix regular, also if
        # the chain falls into parts that never meet.
        outflow = np.diag(transition.sum(axis=1) + 1e-12) - transition
        factors, probabilities = scipy.linalg.lu_factor(outflow.T), np.ones(n_states)
        for _ in range(3):
            probabilities = scipy.linalg.lu_solve(factors, probabilities)
        return probabilities / probabilities.sum()

    def _score(self, steps: NDArray[Any], lengths: Integers, n_threads: int | None) -> Floats:
        return _core.hmm_score(self._model(), steps, lengths, self._in_logs(), n_threads)

    def _count_parameters(self) -> int:
        n_states, n_features = self._model()[2].shape
        return n_states**2 - 1 + n_states * self._count_emission_parameters(n_features)

    def _sequences(self, X: ArrayLike, lengths: ArrayLike | None) -> tuple[NDArray[Any], Integers]:
        steps = self._steps(X)
        lengths = whole_numbers("lengths", [len(steps)] if lengths is None else lengths)
        return steps, lengths

    def _in_logs(self) -> bool:
        return check_choice("implementation", self.implementation, ("scaling", "log")) == "log"

    def _letters(self, name: str) -> str:
        letters = getattr(self, name)
        if not set(letters) <= set(self._ATTRIBUTES):
            allowed = "".join(self._ATTRIBUTES)
            raise ValueError(f"{name} must hold only letters of {allowed!r}, not {letters!r}")
        return "".join(letters)

    def _keeps(self, letter: str, name: str) -> bool:
        """Whether `fit` starts from the present value of this attribute."""
        return letter not in self._letters("init_params") and hasattr(self, name)

    def _shapes(self, n_features: int) -> list[tuple[int, ...]]:
        n_states = check_int("n_components", self.n_components)
        emissions = [(n_states, n_features)] * (len(self._ATTRIBUTES) - 2)
        return [(n_states,), (n_states, n_states), *emissions]

    def _prior(self, name: str, shape: tuple[int, ...]) -> Floats:
        prior = np.asarray(getattr(self, name), dtype=np.float64)
        try:
            return np.broadcast_to(prior, shape) if prior.ndim else prior
        except ValueError:
            raise ValueError(
                f"{name} has shape {prior.shape}, which does not fit {shape}"
            ) from None

    def _parameter(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        """An attribute as an array. The core checks its values."""
        shown = "covars_" if name == "variances_" else name
        if not hasattr(self, name):
            raise NotFittedError(f"This {type(self).__name__} has no {shown}. Set it or call fit.")
        values = np.asarray(getattr(self, name), np.float64)
        if shape != values.shape and shape is not None:
            raise ValueError(f"{shown} must have shape {shape}, not {values.shape}")
        return values

    def _present_features(self) -> int:
        """The number of symbols or dimensions that the emission parameters have now."""
        emissions = self._parameter(list(self._ATTRIBUTES.values())[2])
        return emissions.shape[-1] if emissions.ndim else 1

    def _model(self) -> list[Floats]:
        shapes = self._shapes(self._present_features())
        return list(map(self._parameter, self._ATTRIBUTES.values(), shapes))


def score_by_model(
    models: list[HiddenMarkovModel], X: ArrayLike, lengths: ArrayLike | None, n_threads: int | None
) -> Floats:
    """Each sequence's log-likelihood under each of some models of one kind: sequences × models."""
    sequences, n_threads = models[0]._sequences(X, lengths), check_threads(n_threads)
    return np.array([model._score(*sequences, n_threads) for model in models]).T
