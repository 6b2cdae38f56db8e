"""A hidden Markov model that emits from mixtures of Gaussians."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from medfast.data.arrays import Floats
from medfast.models.checks import Seed, check_int
from medfast.models.hmm.gaussian import GaussianStates
from medfast.models.hmm.parameters import Family, Priors, Shape, get_prior


class GMMHMM(GaussianStates):
    """A hidden Markov model whose states each emit from a mixture of Gaussians.

    It stands in for hmmlearn's class of this name. `X` is steps × dimensions. A NaN is left out of
    its step's emission, and the step's other dimensions still count.

    Parameters
    ----------
    n_mix : int
        The Gaussians of each state.
    covariance_type : {"diag", "spherical", "full", "tied"}
        As for `GaussianHMM`, except that "tied" gives each state one matrix for all its Gaussians.
    min_covar, means_prior, means_weight
        As for `GaussianHMM`. `means_weight` has at most one number for each Gaussian.
    weights_prior : float or array
        A Dirichlet prior on `weights_`, at least 1.
    covars_prior, covars_weight : float or array, optional
        For matrices, the scale and degrees of freedom of an inverse Wishart prior. For variances,
        the shape and scale of an inverse gamma prior.
    params, init_params : str
        The parameters to learn, and those to start afresh even if they are set: "s" for
        `startprob_`, "t" for `transmat_`, "m" for `means_`, "c" for `covars_`, "w" for `weights_`.
    n_components, startprob_prior, transmat_prior, algorithm, random_state, n_iter, tol, verbose, \
implementation, n_init, n_threads
        As for `CategoricalHMM`.

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    weights_ : ndarray of shape (n_components, n_mix)
    means_ : ndarray of shape (n_components, n_mix, n_features)
    covars_ : ndarray
        Of shape (n_components, n_mix) for "spherical", with one more axis of n_features for "diag"
        and two for "full", and (n_components, n_features, n_features) for "tied".
    monitor_ : Monitor

    Examples
    --------
    >>> pulse = [[59], [71], [61], [69], [np.nan], [119], [141], [121], [139]]
    >>> model = GMMHMM(n_components=2, n_mix=2, n_iter=50, random_state=0).fit(pulse)
    >>> sorted((model.weights_ * model.means_[:, :, 0]).sum(axis=1).round().tolist())
    [65.0, 130.0]
    """

    _ATTRIBUTES: ClassVar = {
        "s": "startprob_",
        "t": "transmat_",
        "m": "means_",
        "c": "covars_",
        "w": "weights_",
    }
    _FAMILY = Family.MIXTURE
    means_: Floats
    covars_: Floats
    weights_: Floats

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 1e-3,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "scaling",
        *,
        n_init: int = 1,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_mix = n_mix
        self.min_covar = min_covar
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.weights_prior = weights_prior
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
        self.algorithm = algorithm
        self.covariance_type = covariance_type
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_init = n_init
        self.n_threads = n_threads

    def _n_mix(self) -> int:
        return check_int("n_mix", self.n_mix)

    def _gaussians(self, n_states: int) -> Shape:
        return n_states, self._n_mix()

    def _emission_shapes(self, n_states: int, n_features: int) -> list[Shape]:
        return [*super()._emission_shapes(n_states, n_features), self._gaussians(n_states)]

    def _emission_priors(self, shapes: list[Shape]) -> Priors:
        means, covariances, weights = shapes
        pull = get_prior(self, "means_weight", weights)
        squares, count = self._covariance_prior(covariances, means[-1])
        return {
            "weights": get_prior(self, "weights_prior", weights),
            "mean": get_prior(self, "means_prior", means),
            "mean_weight": np.broadcast_to(pull[..., None], means) if pull.ndim else pull,
            "variance": squares,
            "variance_weight": count + 1,
        }

    def _covariance_prior(self, shape: Shape, n_features: int) -> tuple[Floats, Floats]:
        """What is added to a covariance's squares and to its count, with hmmlearn's defaults."""
        kind = self.covariance_type
        if kind in ("full", "tied"):
            offset = (self.n_mix if kind == "tied" else 1) + n_features + 1
            freedom = get_prior(self, "covars_weight", shape[:-2], -offset)
            return get_prior(self, "covars_prior", shape, 0), freedom + offset
        n_pooled, default = (1, -1.5) if kind == "diag" else (n_features, -self.n_mix / 2 - 1)
        count = n_pooled + 2 * (get_prior(self, "covars_prior", shape, default) + 1)
        return 2 * get_prior(self, "covars_weight", shape, 0), count

    def _count_emission_parameters(self, n_features: int) -> int:
        # The weights are counted once, not for each state, so that aic and bic are hmmlearn's.
        return super()._count_emission_parameters(n_features) + self.n_mix - 1
