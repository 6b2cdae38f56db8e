"""Hidden Markov models that emit counts."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast.data.arrays import Floats
from medfast.models.checks import MAX_INT, Seed, check_int
from medfast.models.hmm.markov_chain import HiddenMarkovModel
from medfast.models.hmm.observations import as_values, whole_numbers
from medfast.models.hmm.parameters import Family, Priors, Shape, get_prior


class PoissonHMM(HiddenMarkovModel):
    """A hidden Markov model whose states emit independent Poisson counts, such as seizures a week.

    It stands in for hmmlearn's class of this name. `X` is steps × dimensions. A NaN is left out of
    its step's emission, and the step's other dimensions still count.

    Parameters
    ----------
    lambdas_prior, lambdas_weight : float or array
        A gamma prior: each rate is fitted as if its state had `lambdas_weight` more steps, with
        `lambdas_prior` events in all.
    params, init_params : str
        The parameters to learn, and those to start afresh even if they are set: "s" for
        `startprob_`, "t" for `transmat_`, "l" for `lambdas_`.
    n_components, startprob_prior, transmat_prior, algorithm, random_state, n_iter, tol, verbose, \
implementation, n_init, n_threads
        As for `CategoricalHMM`.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    lambdas_ : ndarray of shape (n_components, n_features)
    monitor_ : Monitor

    Examples
    --------
    >>> seizures = [[1], [0], [2], [np.nan], [1], [19], [22], [19]]
    >>> model = PoissonHMM(n_components=2, random_state=0).fit(seizures)
    >>> sorted(model.lambdas_.round().ravel().tolist())
    [1.0, 20.0]
    """

    _ATTRIBUTES: ClassVar = {"s": "startprob_", "t": "transmat_", "l": "lambdas_"}
    _FAMILY = Family.POISSON
    lambdas_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "scaling",
        *,
        n_init: int = 1,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.lambdas_prior = lambdas_prior
        self.lambdas_weight = lambdas_weight
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_init = n_init
        self.n_threads = n_threads

    def _emission_priors(self, shapes: list[Shape]) -> Priors:
        return {
            "rate": get_prior(self, "lambdas_prior", shapes[0]),
            "rate_weight": get_prior(self, "lambdas_weight", shapes[0]),
        }

    def _count_emission_parameters(self, n_features: int) -> int:
        return self.n_components * n_features


class MultinomialHMM(HiddenMarkovModel):
    """A hidden Markov model whose states each share a number of trials among some categories.

    It stands in for hmmlearn's class of this name. `X` is steps × categories, and holds counts; for
    one symbol a step, use `CategoricalHMM`. A step with a NaN is a multinomial on its other
    categories, given their total.

    Parameters
    ----------
    n_trials : int or array of shape (n_steps,), optional
        The total of each step, which `fit` checks and `sample` needs. By default totals may vary.
    params, init_params : str
        The parameters to learn, and those to start afresh even if they are set: "s" for
        `startprob_`, "t" for `transmat_`, "e" for `emissionprob_`.
    n_components, startprob_prior, transmat_prior, algorithm, random_state, n_iter, tol, verbose, \
implementation, n_init, n_threads
        As for `CategoricalHMM`.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    emissionprob_ : ndarray of shape (n_components, n_features)
    n_trials_ : int or None
        The total of the complete training steps, if all had the same.
    monitor_ : Monitor

    Examples
    --------
    >>> doses = [[7, 0], [6, 1], [7, 0], [2, 5], [1, 6], [1, 6]]  # taken and missed, each week
    >>> model = MultinomialHMM(n_components=2, random_state=0).fit(doses)
    >>> sorted(model.emissionprob_[:, 0].round(2).tolist())
    [0.19, 0.95]
    """

    _ATTRIBUTES: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    _FAMILY = Family.MULTINOMIAL
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "scaling",
        *,
        n_init: int = 1,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_trials = n_trials
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_init = n_init
        self.n_threads = n_threads

    def _steps(self, X: ArrayLike) -> Floats:
        counts = as_values(X)
        if counts.shape[1] == 1:
            raise ValueError(
                "X has one column, but MultinomialHMM needs a column of counts for each category. "
                "For a column of symbols, use CategoricalHMM."
            )
        return counts

    def _record_training(self, steps: NDArray[Any]) -> None:
        totals = np.einsum("ij->i", steps)  # which is quicker than `sum` along short rows
        is_complete = ~np.isnan(totals)
        if self.n_trials is not None:
            expected = whole_numbers("n_trials", self.n_trials, MAX_INT)
            if expected.shape not in ((), (1,), totals.shape):
                raise ValueError("n_trials must be one number, or one for each step")
            if (wrong := is_complete & (totals != expected)).any():
                step = wrong.argmax()
                raise ValueError(
                    f"The counts of step {step} add up to {totals[step]:.0f}, not to n_trials. "
                    "With n_trials=None, totals may vary."
                )
        totals = totals[is_complete]
        self.n_trials_ = int(totals[0]) if totals.size and (totals == totals[0]).all() else None

    def _trials_to_sample(self) -> int:
        given = getattr(self, "n_trials_", None) if self.n_trials is None else self.n_trials
        totals = np.unique(whole_numbers("n_trials", [] if given is None else given))
        if len(totals) != 1:
            raise ValueError("To sample, set n_trials to a single number")
        return check_int("n_trials", totals[0], 0)

    def _count_emission_parameters(self, n_features: int) -> int:
        return self.n_components * (n_features - 1)
