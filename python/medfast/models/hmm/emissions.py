"""Hidden Markov models that emit symbols or Gaussian vectors."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array

from medfast.data.arrays import Floats
from medfast.models.checks import Seed, check_int, check_real
from medfast.models.hmm.markov_chain import HiddenMarkovModel, Integers, whole_numbers

MISSING_SYMBOL = -1


def as_numbers(X: ArrayLike) -> NDArray[Any]:
    """`X` as a numeric array with NaN for what is missing."""
    if type(X) is np.ndarray and X.dtype.kind in "fiub":
        return X
    return check_array(X, ensure_2d=False, ensure_all_finite=False, input_name="X")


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
        `startprob_`, "t" for `transmat_`, "e" for `emissionprob_`.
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
    _PRIORS = ("startprob_prior", "transmat_prior", "emissionprob_prior")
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

    def _count_emission_parameters(self, n_features: int) -> int:
        return n_features - 1


def as_symbols(X: ArrayLike) -> Integers:
    """One column (or one row) of symbols, flat, with −1 for what is missing."""
    symbols = as_numbers(X)
    if symbols.ndim not in (1, 2) or symbols.size not in symbols.shape:
        raise ValueError(f"X must be one column of symbols, but it has shape {symbols.shape}")
    if symbols.dtype.kind == "f":
        symbols = np.where(np.isnan(symbols), MISSING_SYMBOL, symbols)
    return whole_numbers("Symbols", symbols.ravel())


class GaussianHMM(HiddenMarkovModel):
    """A hidden Markov model whose states emit Gaussian vectors with diagonal covariance.

    It stands in for hmmlearn's class of this name. `X` is steps × dimensions. A NaN is left out of
    its step's emission, and the step's other dimensions still count.

    Parameters
    ----------
    covariance_type : {"diag"}
    min_covar : float
        Added to the variances that a fit starts from.
    means_prior, means_weight : float or array
        Each mean is pulled towards `means_prior` as by `means_weight` observations.
    covars_prior, covars_weight : float or array
        `covars_prior` is added to each sum of squares, and `covars_weight - 1` to its count. The
        default prior suits data whose variances are not far below 1.
    params, init_params : str
        The parameters to learn, and those to start afresh even if they are set: "s" for
        `startprob_`, "t" for `transmat_`, "m" for `means_`, "c" for `covars_`.
    n_components, startprob_prior, transmat_prior, algorithm, random_state, n_iter, tol, verbose, \
implementation, n_init, n_threads
        As for `CategoricalHMM`.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    means_, variances_ : ndarray of shape (n_components, n_features)
    covars_ : ndarray of shape (n_components, n_features, n_features)
    monitor_ : Monitor

    Examples
    --------
    >>> pulse = [[61], [59], [60], [np.nan], [121], [119], [120]]
    >>> model = GaussianHMM(n_components=2, random_state=0).fit(pulse)
    >>> sorted(model.means_.round().ravel().tolist())
    [60.0, 120.0]
    """

    _ATTRIBUTES: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "variances_"}
    _PRIORS = (
        "startprob_prior",
        "transmat_prior",
        "means_prior",
        "means_weight",
        "covars_prior",
        "covars_weight",
    )
    means_: Floats
    variances_: Floats

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 1e-3,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 1e-2,
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "scaling",
        *,
        n_init: int = 1,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.min_covar = min_covar
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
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

    @property
    def covars_(self) -> Floats:
        """Each state's covariance matrix. Set it to such matrices, or to their diagonals."""
        variances = self._parameter("variances_")
        return variances[:, :, None] * np.eye(variances.shape[1])

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        self._check_covariance_type()
        variances = np.array(covars, dtype=np.float64)
        if variances.ndim == 3 and variances.shape[1] == variances.shape[2]:
            if variances[:, ~np.eye(variances.shape[1], dtype=bool)].any():
                raise ValueError("covars_ must be diagonal")
            variances = variances.diagonal(axis1=1, axis2=2).copy()
        if variances.ndim != 2 or not (variances > 0).all():
            raise ValueError("covars_ must be positive, with shape (n_components, n_features)")
        self.variances_ = variances

    def _check_covariance_type(self) -> None:
        if self.covariance_type != "diag":
            raise ValueError(
                f"covariance_type={self.covariance_type!r} is not supported; only 'diag' is"
            )

    def _shapes(self, n_features: int) -> list[tuple[int, ...]]:
        self._check_covariance_type()
        return super()._shapes(n_features)

    def _steps(self, X: ArrayLike) -> Floats:
        values = as_numbers(X)
        if values.ndim != 2:
            raise ValueError(
                f"X must be steps × dimensions, but it has shape {values.shape}. "
                "For a single signal, pass X.reshape(-1, 1)."
            )
        return np.ascontiguousarray(values, dtype=np.float64)

    def _count_features(self, steps: Floats) -> int:
        return int(steps.shape[1])

    def _count_emission_parameters(self, n_features: int) -> int:
        return 2 * n_features

    def _extra_variance(self) -> float:
        return check_real("min_covar", self.min_covar)
