"""A classifier that is one net, and the rough neural network."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import ClassWeight, Seed, check_rows
from medfast.models.networks.engine import (
    LayerSizes,
    Lessons,
    Nets,
    Network,
    Neurons,
    as_probabilities,
    check_loss,
)
from medfast.models.networks.rough import RoughNetwork


class SingleNetwork(Network):
    """A classifier that is one net."""

    def _design(self, lessons: Lessons) -> list[int]:
        """Fit all that `_neurons` needs, and return the sizes of the hidden layers."""
        raise NotImplementedError

    def _neurons(self) -> Neurons:
        raise NotImplementedError

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the net from random weights. A fit that diverges raises ValueError."""
        lessons = self._lessons(X, y, sample_weight)
        hidden_sizes = self._prepare(lessons)
        self._keep(self._train(lessons, hidden_sizes, self._neurons(), self._training(lessons)))
        return self

    def _prepare(self, lessons: Lessons) -> list[int]:
        self.loss_function_ = check_loss(self.loss, _core.NetworkLoss.cross_entropy).name
        return self._design(lessons)

    def _keep(self, nets: Nets, goes_on: bool = False) -> None:
        """Take the trained net. If it `goes_on` from the last one, so do the curves."""
        self.coefs_ = [layer[0] for layer in nets.weights]
        self.intercepts_ = [layer[0] for layer in nets.biases]
        self.loss_curve_: Floats = np.append(self.loss_curve_ if goes_on else (), nets.losses[0])
        self.validation_loss_curve_: Floats = np.append(
            self.validation_loss_curve_ if goes_on else (), nets.validation_losses[0]
        )
        self.loss_ = nets.losses[0][-1]

    def _history(self) -> Iterator[str]:
        numbered = list(enumerate(self.loss_curve_, 1))[-max(self.n_iter_, 1) :]
        return (f"Iteration {number}, loss = {loss:.8f}" for number, loss in numbered)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability: the softmax, or the sigmoid outputs scaled to sum to 1."""
        rows = check_rows(self, X, scan=False)
        outputs = self._outputs(rows, self._neurons(), self.coefs_, self.intercepts_)
        return as_probabilities(outputs) if self.loss_function_ == "squared_error" else outputs


class RoughNetClassifier(RoughNetwork, SingleNetwork):
    """A network whose hidden neurons are rough.

    A rough neuron has two weighted sums. The larger of their sigmoids is its upper output and the
    smaller its lower; it passes on (upper − lower) / mean(upper, lower).

    Parameters
    ----------
    hidden_layer_sizes : int, sequence of int, "auto" or "baum-haussler"
        The rough neurons in each hidden layer. "auto" is one layer of four per class, from 16 to
        64; "baum-haussler" is one of rows × `error_tolerance` / (columns + classes).
    error_tolerance : float
        The tolerated error in the Baum–Haussler rule.
    n_bins : int, "auto" or None
        Cut each column at its quantiles into at most this many bins, and learn a slope for each.
        "auto" suits the number to the table. That finds thresholds better, but takes longer.
    standardize : bool
        Without bins, whether to turn the columns into z-scores, or take them as they are.
    **others
        As for `MLPClassifier`.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. A rough layer has two columns per neuron: all the first
        sums, then all the second. With bins, the first layer has a row per knot.
    knots_, n_knots_ : ndarray
        The edges of the bins, column after column, and how many each column has.
    centers_, scales_ : ndarray
        What `standardize` subtracts and divides by.

    Examples
    --------
    >>> X, y = [[60], [70], [130], [140], [190], [200]] * 20, [1, 1, 0, 0, 1, 1] * 20
    >>> RoughNetClassifier(random_state=0).fit(X, y).predict([[65], [135], [195]])
    array([1, 0, 1])
    """

    _prior_strength = 1.2

    def __init__(
        self,
        hidden_layer_sizes: LayerSizes | str = (32,),
        *,
        error_tolerance: float = 0.1,
        n_bins: int | str | None = None,
        standardize: bool = True,
        solver: str = "adam",
        loss: str = "log_loss",
        alpha: float | None = None,
        l1_ratio: float = 1.0,
        dropout: float = 0.2,
        batch_size: int | str | None = None,
        learning_rate: str = "linear",
        learning_rate_init: float = 0.015,
        momentum: float = 0.9,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        max_iter: int | None = None,
        shuffle: bool = True,
        tol: float | None = None,
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.error_tolerance = error_tolerance
        self.n_bins = n_bins
        self.standardize = standardize
        self.solver = solver
        self.loss = loss
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dropout = dropout
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_threads = n_threads
