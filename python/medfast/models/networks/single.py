"""The multilayer perceptron and the rough neural network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import Seed, check_choice, check_rows, check_training
from medfast.models.networks.engine import (
    ClassWeight,
    LayerSizes,
    Network,
    Neurons,
    as_probabilities,
    check_layer_sizes,
    check_loss,
)
from medfast.models.networks.rough import RoughNetwork


class SingleNetwork(Network):
    """A classifier that is one net."""

    def _design(self, rows: Floats) -> list[int]:
        """Fit all that `_neurons` needs, and return the sizes of the hidden layers."""
        raise NotImplementedError

    def _neurons(self) -> Neurons:
        raise NotImplementedError

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the net from random weights. A fit that diverges raises ValueError."""
        rows, codes = check_training(self, X, y)
        hidden_sizes = self._design(rows)
        self.loss_function_ = check_loss(self.loss, _core.NetworkLoss.cross_entropy).name
        nets = self._train(rows, codes, hidden_sizes, self._neurons())
        self.coefs_ = [layer[0] for layer in nets.weights]
        self.intercepts_ = [layer[0] for layer in nets.biases]
        self.loss_curve_ = np.array(nets.losses[0])
        self.validation_loss_curve_ = np.array(nets.validation_losses[0])
        self.loss_ = nets.losses[0][-1]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability: the softmax, or the sigmoid outputs scaled to sum to 1."""
        rows = check_rows(self, X, scan=False)
        outputs = self._outputs(rows, self._neurons(), self.coefs_, self.intercepts_)
        return as_probabilities(outputs) if self.loss_function_ == "squared_error" else outputs


class MLPClassifier(SingleNetwork):
    """A multilayer perceptron. Scale the columns first, as for scikit-learn's.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The neurons in each hidden layer.
    activation : {"relu", "logistic", "tanh"}
        The hidden neurons' function.
    solver : {"adam", "sgd"}
        "sgd" is gradient descent with classical momentum.
    loss : {"log_loss", "squared_error"}
        Cross-entropy on a softmax, or half the squared error on a sigmoid per class.
    alpha : float or None
        Weight decay: a batch's summed loss gains alpha / 2 times the squared weights. None sets it
        from the batch's fraction of the rows, so that it weighs more on small tables.
    l1_ratio : float
        The fraction of `alpha` that goes instead on the first layer's absolute weights, which makes
        the net ignore inputs that do not help.
    dropout : float
        The chance that a hidden neuron is silenced for one training row.
    batch_size : int, "auto" or None
        Rows per step; 1 is online learning. "auto" is 200. None is 16 to 256, by table size.
    learning_rate : {"linear", "constant"}
        "linear" falls from `learning_rate_init` to zero over `max_iter` epochs.
    learning_rate_init : float
        The first step size.
    momentum : float
        The fraction of the last step that "sgd" repeats.
    max_iter : int or None
        The most epochs. None falls with the size of the table, from 120 to 5.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    tol : float or None
        Stop once the loss has failed to fall by this much for more than `n_iter_no_change` epochs,
        and warn if that never happens. None runs every epoch, unless `early_stopping` is set.
    n_iter_no_change : int
        See `tol`.
    early_stopping : bool
        Hold out rows, stop when their loss no longer falls, and keep the best epoch's weights.
    validation_fraction : float
        The fraction of each class that `early_stopping` holds out.
    class_weight : dict, "balanced" or None
        Each class's weight in the loss.
    random_state : int, NumPy generator or None
        The seed.
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int or None
        None is all that the process may use. The result does not depend on it.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, inputs × neurons, and biases. Every class has an output neuron.
    loss_curve_, validation_loss_curve_ : ndarray
        The mean loss of the training rows, and of any held-out rows, in each epoch.
    n_iter_ : int
        The epochs that were run.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, [0, 1, 1, 0] * 25
    >>> MLPClassifier(random_state=0).fit(X, y).predict([[0, 1], [1, 1]])
    array([1, 0])
    """

    _prior_strength = 4.0

    def __init__(
        self,
        hidden_layer_sizes: LayerSizes = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        loss: str = "log_loss",
        alpha: float | None = None,
        l1_ratio: float = 0.0,
        dropout: float = 0.0,
        batch_size: int | str | None = None,
        learning_rate: str = "linear",
        learning_rate_init: float = 0.01,
        momentum: float = 0.9,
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
        self.activation = activation
        self.solver = solver
        self.loss = loss
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dropout = dropout
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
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

    def _design(self, rows: Floats) -> list[int]:
        self.activation_ = check_choice("activation", self.activation, ("relu", "logistic", "tanh"))
        return check_layer_sizes(self.hidden_layer_sizes)

    def _neurons(self) -> Neurons:
        return Neurons(
            _core.NetworkActivation[self.activation_], _core.NetworkLoss[self.loss_function_]
        )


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
