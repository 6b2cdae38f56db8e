"""A hidden Markov model that emits Gaussian vectors."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.models.checks import Seed, check_choice, check_real
from medfast.models.hmm.covariances import compact, count_free, expand
from medfast.models.hmm.markov_chain import HiddenMarkovModel
from medfast.models.hmm.parameters import (
    COVARIANCE_TYPES,
    Family,
    Priors,
    Shape,
    get_parameter,
    get_prior,
)


class GaussianStates(HiddenMarkovModel):
    """What a model with one Gaussian for each state shares with a mixture."""

    covariance_type: str
    min_covar: float

    def _covariance_type(self) -> str:
        return check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)

    def _form(self) -> tuple[int, int]:
        return self._FAMILY, COVARIANCE_TYPES.index(self._covariance_type())

    def _extra_variance(self) -> float:
        return check_real("min_covar", self.min_covar)

    def _emission_shapes(self, n_states: int, n_features: int) -> list[Shape]:
        """The means and the covariances. Those of a mixture have one more axis."""
        gaussians = self._gaussians(n_states)
        covariances = {
            "diag": (*gaussians, n_features),
            "spherical": gaussians,
            "full": (*gaussians, n_features, n_features),
            "tied": (*gaussians[:-1], n_features, n_features),
        }
        return [(*gaussians, n_features), covariances[self._covariance_type()]]

    def _gaussians(self, n_states: int) -> Shape:
        return (n_states,)

    def _count_emission_parameters(self, n_features: int) -> int:
        means, covariances = self._emission_shapes(self.n_components, n_features)[:2]
        return int(np.prod(means)) + count_free(covariances, self.covariance_type)


class GaussianHMM(GaussianStates):
    """A hidden Markov model whose states emit Gaussian vectors.

    It stands in for hmmlearn's class of this name. `X` is steps × dimensions. A NaN is left out of
    its step's emission, and the step's other dimensions still count.

    Parameters
    ----------
    covariance_type : {"diag", "spherical", "full", "tied"}
        Each state has a variance for each dimension, one variance, or a covariance matrix; or all
        states have the same matrix.
    min_covar : float
        Added to the variances that a fit starts from.
    means_prior, means_weight : float or array
        Each mean is pulled towards `means_prior` as by `means_weight` observations.
    covars_prior, covars_weight : float or array
        `covars_prior` is added to each sum of squares or products, and `covars_weight - 1` to its
        count (for a matrix, `covars_weight - n_features`) if that is positive. The default prior
        suits data whose variances are not far below 1.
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
    means_ : ndarray of shape (n_components, n_features)
    covars_ : ndarray of shape (n_components, n_features, n_features)
    variances_ : ndarray
        The free numbers of `covars_`: states × dimensions for "diag", one for each state for
        "spherical", the matrices for "full", and the one matrix for "tied".
    monitor_ : Monitor

    Examples
    --------
    >>> pulse = [[61], [59], [60], [np.nan], [121], [119], [120]]
    >>> model = GaussianHMM(n_components=2, random_state=0).fit(pulse)
    >>> sorted(model.means_.round().ravel().tolist())
    [60.0, 120.0]
    """

    _ATTRIBUTES: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "variances_"}
    _FAMILY = Family.GAUSSIAN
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
        """Each state's covariance matrix. Set it to such matrices, or to `variances_`'s form."""
        variances, kind = get_parameter(self, "variances_"), self._covariance_type()
        n_features = self._present_features() if kind == "spherical" else variances.shape[-1]
        return expand(variances, kind, self.n_components, n_features)

    @covars_.setter
    def covars_(self, covars: ArrayLike) -> None:
        self.variances_ = compact(covars, self._covariance_type())

    def _emission_priors(self, shapes: list[Shape]) -> Priors:
        means, covariances = shapes
        if self.covariance_type in ("full", "tied"):
            squares = get_prior(self, "covars_prior", covariances)
            count = np.maximum(get_prior(self, "covars_weight", covariances[:-2]) - means[-1], 0)
            weight = count + 1
        else:
            squares = get_prior(self, "covars_prior", means)
            weight = get_prior(self, "covars_weight", means)
        if self.covariance_type == "spherical":  # whose priors are given for each dimension
            squares = _pool(squares, means[-1])
            weight = _pool(np.maximum(weight - 1, 0), means[-1]) + 1
        return {
            "mean": get_prior(self, "means_prior", means),
            "mean_weight": get_prior(self, "means_weight", means),
            "variance": squares,
            "variance_weight": weight,
        }


def _pool(prior: Floats, n_features: int) -> Floats:
    return prior.sum(axis=1) if prior.ndim else prior * n_features
