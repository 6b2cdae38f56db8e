"""What the hidden Markov models share, under hmmlearn's names for methods and attributes."""

import logging
import math
from collections import deque
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    Seed,
    check_choice,
    check_int,
    check_real,
    check_seed,
    check_threads,
)
from medfast.models.hmm.monitor import Monitor
from medfast.models.hmm.observations import Integers, as_repeats, as_values, whole_numbers
from medfast.models.hmm.parameters import (
    Family,
    Priors,
    Shape,
    get_parameter,
    get_prior,
    public_name,
)

# The most numbers, states and observations together, that `sample` returns.
MAX_SAMPLED = 500_000_000


class HiddenMarkovModel(BaseEstimator):
    """A Markov chain of hidden states, each of which emits observations.

    Every method takes sequences laid end to end in `X`, and their `lengths`; without those, `X` is
    one sequence.
    """

    # Each parameter's letter in `params` and `init_params`, and its attribute, in the core's order.
    _ATTRIBUTES: ClassVar[dict[str, str]]
    _FAMILY: ClassVar[Family]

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
        return as_values(X)

    def _count_features(self, steps: NDArray[Any]) -> int:
        """The number of symbols or dimensions of a model that is fitted to `steps`."""
        return int(steps.shape[1])

    def _form(self) -> tuple[int, int]:
        """The core's numbers for the family and the covariance type."""
        return self._FAMILY, 0

    def _emission_shapes(self, n_states: int, n_features: int) -> list[Shape]:
        return [(n_states, n_features)]

    def _emission_priors(self, shapes: list[Shape]) -> Priors:
        return {}

    def _count_emission_parameters(self, n_features: int) -> int:
        """The free parameters of all states' emissions."""
        raise NotImplementedError

    def _record_training(self, steps: NDArray[Any]) -> None:
        """Check and keep what a model needs of its training steps beyond its parameters."""

    def _extra_variance(self) -> float:
        return 0.0

    def _n_mix(self) -> int:
        return 1

    def _trials_to_sample(self) -> int:
        return 1

    @atomic_fit
    def fit(
        self, X: ArrayLike, lengths: ArrayLike | None = None, *, repeats: ArrayLike | None = None
    ) -> Self:
        """Estimate the parameters by Baum–Welch. `repeats` says how often each sequence counts."""
        steps, lengths = self._sequences(X, lengths)
        self.n_features = n_features = self._count_features(steps)
        shapes = self._shapes(n_features)
        priors = self._emission_priors(shapes[2:]) | {
            "start": get_prior(self, "startprob_prior", shapes[0]),
            "transition": get_prior(self, "transmat_prior", shapes[1]),
        }
        learn = "".join(letter for letter in self._ATTRIBUTES if letter in self._letters("params"))
        model, history, converged = _core.hmm_fit(
            self._starts(steps, lengths, n_features),
            self._form(),
            steps,
            lengths,
            as_repeats(repeats),
            learn,
            priors,
            check_int("n_iter", self.n_iter, 0),
            check_real("tol", self.tol, -math.inf, math.inf, "[]"),
            self._in_logs(),
            check_threads(self.n_threads),
        )
        self._record_training(steps)
        self._set_fit(model, n_features, history, converged)
        if self.verbose:
            self.monitor_.print_history()
        return self

    @property
    def monitor_(self) -> Monitor:
        """The last fit's `history`, its number of iterations `iter`, and whether it `converged`."""
        history = deque(np.asarray(getattr(self, "history_", [])).tolist())
        converged = bool(getattr(self, "converged_", False))
        return Monitor(history, len(history), converged, self.tol, self.n_iter)

    @monitor_.setter
    def monitor_(self, _: object) -> None:
        raise AttributeError("monitor_ cannot be replaced. Set the model's tol, n_iter or verbose.")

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
            self._form(),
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
            self._model(), self._form(), *self._sequences(X, lengths), check_threads(self.n_threads)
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
        n_dimensions = 1 if self._FAMILY is Family.CATEGORICAL else self._present_features()
        n_samples = check_int("n_samples", n_samples, 1, MAX_SAMPLED // (n_dimensions + 1))
        steps, states = _core.hmm_sample(
            model, self._form(), n_samples, currstate, self._trials_to_sample(), seed
        )
        are_counts = self._FAMILY in (Family.POISSON, Family.MULTINOMIAL)
        return steps.astype(np.int64) if are_counts else steps, states

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self._count_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._count_parameters() * math.log(len(self._steps(X))) - 2 * self.score(X, lengths)

    def get_stationary_distribution(self) -> Floats:
        """The fraction of time that a long run spends in each state."""
        n_states = check_int("n_components", self.n_components)
        transition = get_parameter(self, "transmat_", (n_states, n_states))
        # Inverse iteration from the even distribution. The leak keeps the matrix regular, also if
        # the chain falls into parts that never meet.
        outflow = np.diag(transition.sum(axis=1) + 1e-12) - transition
        factors, probabilities = scipy.linalg.lu_factor(outflow.T), np.ones(n_states)
        for _ in range(3):
            probabilities = scipy.linalg.lu_solve(factors, probabilities)
        return probabilities / probabilities.sum()

    def _score(self, steps: NDArray[Any], lengths: Integers, n_threads: int | None) -> Floats:
        return _core.hmm_score(
            self._model(), self._form(), steps, lengths, self._in_logs(), n_threads
        )

    def _count_parameters(self) -> int:
        n_states = len(self._model()[0])
        return n_states**2 - 1 + self._count_emission_parameters(self._present_features())

    def _sequences(self, X: ArrayLike, lengths: ArrayLike | None) -> tuple[NDArray[Any], Integers]:
        steps = self._steps(X)
        lengths = whole_numbers("lengths", [len(steps)] if lengths is None else lengths)
        return steps, lengths

    def _in_logs(self) -> bool:
        return check_choice("implementation", self.implementation, ("scaling", "log")) == "log"

    def _letters(self, name: str) -> str:
        """`params` or `init_params`, which may hold other models' letters."""
        try:
            return "".join(getattr(self, name))
        except TypeError:
            raise ValueError(f"{name} must be letters, not {getattr(self, name)!r}") from None

    def _keeps(self, letter: str, name: str) -> bool:
        """Whether `fit` starts from the present value of this attribute."""
        return letter not in self._letters("init_params") and hasattr(self, name)

    def _starts(
        self, steps: NDArray[Any], lengths: Integers, n_features: int
    ) -> list[list[Floats]]:
        """The models to start from, which have the parameters that are kept in common."""
        n_starts, seed = check_int("n_init", self.n_init), check_seed(self.random_state)
        shapes, kept = self._shapes(n_features), {}
        for index, (letter, name) in enumerate(self._ATTRIBUTES.items()):
            if self._keeps(letter, name):
                kept[index] = get_parameter(self, name, shapes[index])
            elif hasattr(self, name) and not hasattr(self, "history_"):  # so it was set by hand
                logging.getLogger(__name__).warning(
                    "The %s that you set will be overwritten. To start from it, take %r out of "
                    "init_params.",
                    public_name(name),
                    letter,
                )
        if len(kept) == len(shapes):
            return [list(kept.values())]
        sizes = self.n_components, n_features, self._n_mix()
        extra, n_threads = self._extra_variance(), check_threads(self.n_threads)
        drawn = _core.hmm_random_starts(
            steps, lengths, self._form(), *sizes, extra, n_starts, seed, n_threads
        )
        return [[kept.get(*entry) for entry in enumerate(start)] for start in drawn]

    def _set_fit(
        self, model: list[Floats], n_features: int, history: Floats, converged: bool
    ) -> None:
        shapes = self._shapes(n_features)
        for name, values, shape in zip(self._ATTRIBUTES.values(), model, shapes, strict=True):
            setattr(self, name, values.reshape(shape))
        self.history_, self.converged_ = history, converged
        self.n_features_in_ = 1 if self._FAMILY is Family.CATEGORICAL else n_features

    def _shapes(self, n_features: int) -> list[Shape]:
        n_states = check_int("n_components", self.n_components)
        return [(n_states,), (n_states, n_states), *self._emission_shapes(n_states, n_features)]

    def _present_features(self) -> int:
        """The number of symbols or dimensions that the emission parameters have now."""
        emissions = get_parameter(self, list(self._ATTRIBUTES.values())[2])
        return emissions.shape[-1] if emissions.ndim else 1

    def _model(self) -> list[Floats]:
        shapes = self._shapes(self._present_features())
        return list(map(get_parameter, repeat(self), self._ATTRIBUTES.values(), shapes))


def score_by_model(
    models: list[HiddenMarkovModel], X: ArrayLike, lengths: ArrayLike | None, n_threads: int | None
) -> Floats:
    """Each sequence's log-likelihood under each of some models of one kind: sequences × models."""
    sequences = models[0]._sequences(X, lengths)
    return np.array([model._score(*sequences, n_threads) for model in models]).T
