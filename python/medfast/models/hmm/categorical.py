"""A hidden Markov model that emits symbols."""

from typing import ClassVar

from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.models.checks import Seed, check_int
from medfast.models.hmm.markov_chain import HiddenMarkovModel
from medfast.models.hmm.observations import Integers, as_symbols
from medfast.models.hmm.parameters import Family, Priors, Shape, get_prior


class CategoricalHMM(HiddenMarkovModel):
    """A hidden Markov model whose states emit symbols 0, 1, 2, …; −1 or NaN is a missing one.

    It stands in for hmmlearn's class of this name. `X` is one column of symbols.

    Parameters
    ----------
    n_components : int
        The number of hidden states.
    startprob_prior, transmat_prior, emissionprob_prior : float or array
        Dirichlet priors, at least 1. `prior - 1` is added to the count of each non-zero entry.
    n_features : int, optional
        The size of the alphabet. By default `fit` sets it from the largest symbol.
    algorithm : {"viterbi", "map"}
        How `decode` and `predict` choose states.
    random_state : int, optional
        The seed of the random starts and of `sample`.
    n_iter, tol : int, float
        Stop after `n_iter` iterations, or once the objective rises by less than `tol`.
    verbose : bool
        Print the objective of each iteration to standard error when the fit ends.
    params, init_params : str
        The parameters to learn, and those to start at random even if they are set: "s" for
        `startprob_`, "t" for `transmat_`, "e" for `emissionprob_`. Other letters are ignored.
    implementation : {"scaling", "log"}
        Both give the log-space answer. "scaling" is faster, since it takes logarithms only for
        sequences where underflow could matter.
    n_init : int
        The number of random starts. The fit with the highest objective is kept.
    n_threads : int, optional
        By default, all that the process may use.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    emissionprob_ : ndarray of shape (n_components, n_features)
    monitor_ : Monitor

    Examples
    --------
    >>> model = CategoricalHMM(n_components=2)
    >>> model.startprob_ = [0.5, 0.5]
    >>> model.transmat_ = [[0.9, 0.1], [0.1, 0.9]]
    >>> model.emissionprob_ = [[0.8, 0.2], [0.1, 0.9]]
    >>> model.predict([[0], [0], [-1], [0], [1], [1]]).tolist()
    [0, 0, 0, 0, 1, 1]
    """

    _ATTRIBUTES: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    _FAMILY = Family.CATEGORICAL
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "scaling",
        n_init: int = 1,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features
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

    def _steps(self, X: ArrayLike) -> Integers:
        return as_symbols(X)

    def _count_features(self, steps: Integers) -> int:
        if self.n_features is not None:
            return check_int("n_features", self.n_features)
        if self._keeps("e", "emissionprob_"):
            return self._present_features()
        return int(steps.max(initial=0)) + 1

    def _emission_priors(self, shapes: list[Shape]) -> Priors:
        return {"emission": get_prior(self, "emissionprob_prior", shapes[0])}

    def _count_emission_parameters(self, n_features: int) -> int:
        return self.n_components * (n_features - 1)
