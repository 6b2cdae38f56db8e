"""The multilayer perceptron."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    ClassWeight,
    Seed,
    check_batch_labels,
    check_choice,
    check_flag,
    check_int,
    check_real,
    check_rows,
    check_seed,
    check_training,
    threads_of,
    weigh_rows,
)
from medfast.models.networks import lbfgs
from medfast.models.networks.engine import (
    LayerSizes,
    Nets,
    Neurons,
    WeightedRows,
    check_layer_sizes,
)
from medfast.models.networks.single import SingleNetwork


class MLPClassifier(SingleNetwork):
    """A multilayer perceptron. Scale the columns first, as for scikit-learn's.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The neurons in each hidden layer.
    activation : {"relu", "logistic", "tanh"}
        The hidden neurons' function.
    solver : {"adam", "sgd", "lbfgs"}
        "sgd" is gradient descent with classical momentum. "lbfgs" is SciPy's, on all rows at once:
        it has no batches, rates or early stopping, and refuses `dropout` and `l1_ratio`.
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
    beta_1, beta_2, epsilon : float
        Adam's two rates of forgetting, and what it adds to the root of the mean squared gradient.
    max_iter : int or None
        The most epochs. None falls with the size of the table, from 120 to 5; "lbfgs" has 200.
    max_fun : int
        The most evaluations of the loss by "lbfgs".
    warm_start : bool
        Whether `fit` goes on from the last fit's weights.
    shuffle : bool
        Whether each epoch takes the rows in a new order.
    tol : float or None
        Stop once the loss has failed to fall by this much for more than `n_iter_no_change` epochs,
        and warn if that never happens. None runs every epoch, unless `early_stopping` is set.
        For "lbfgs" it is the largest gradient at which to stop, and None is 0.0001.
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
        The epochs of the last call.
    t_ : float
        The rows that the solver has seen, counted again in each epoch.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, [0, 1, 1, 0] * 25
    >>> MLPClassifier(random_state=0).fit(X, y).predict([[0, 1], [1, 1]])
    array([1, 0])
    """

    _prior_strength = 4.0
    _solvers = ("adam", "sgd", "lbfgs")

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
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        max_iter: int | None = None,
        max_fun: int = 15_000,
        warm_start: bool = False,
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
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.max_fun = max_fun
        self.warm_start = warm_start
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

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the net from random weights or, with `warm_start`, from the last ones.

        A fit that diverges raises ValueError.
        """
        goes_on = check_flag("warm_start", self.warm_start) and hasattr(self, "coefs_")
        if goes_on:
            data = self._batch(X, y, sample_weight, None)
        else:
            data = self._weighted_rows(X, y, sample_weight)
        sizes = self._prepare(data)
        start = self._parameters(sizes) if goes_on else ()
        if isinstance(self.solver, str) and self.solver == "lbfgs":
            nets = self._minimise(data, sizes, start)
        else:
            nets = self._train(data, sizes, self._neurons(), self._training(data), start)
        self._keep(nets, goes_on)
        self.t_: float = (getattr(self, "t_", 0) if goes_on else 0) + self.n_iter_ * data.size
        self._solver_states: dict[str, Floats] = {}
        return self

    @available_if(lambda self: self.solver != "lbfgs")  # type: ignore[untyped-decorator]
    @atomic_fit
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """One epoch over these rows, at `learning_rate_init`. The first call needs all `classes`.

        The solver's momentum carries over from call to call.
        """
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        goes_on = hasattr(self, "coefs_")
        data = self._batch(X, y, sample_weight, classes)
        sizes, n_earlier = self._prepare(data), getattr(self, "t_", 0)
        training = self._training(data, n_earlier)
        training.max_epochs, training.falling_rate, training.tolerance = 1, False, None
        if goes_on:
            training.seed += len(self.loss_curve_)  # for another order of rows, and other dropout
        start = self._parameters(sizes) if goes_on else ()
        state = getattr(self, "_solver_states", {}).get(self.solver, ())
        nets = self._train(data, sizes, self._neurons(), training, start, state)
        self._keep(nets, goes_on)
        self.t_, self._solver_states = n_earlier + data.size, {self.solver: nets.solver_state}
        return self

    def _batch(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, classes: ArrayLike | None
    ) -> WeightedRows:
        """Rows that need not hold every class, with the columns of any earlier fit."""
        earlier = getattr(self, "classes_", None)
        rows = check_training(self, X, y)[0] if earlier is None else check_rows(self, X)
        self.classes_, codes = check_batch_labels(y, len(rows), classes, earlier)
        return WeightedRows(*weigh_rows(rows, codes, sample_weight))

    def _parameters(self, hidden_sizes: list[int]) -> Floats:
        """The fitted weights, to go on from."""
        if [len(layer) for layer in self.intercepts_[:-1]] != hidden_sizes:
            raise ValueError("hidden_layer_sizes has changed, so the earlier fit cannot go on")
        return lbfgs.flatten(self.coefs_, self.intercepts_)

    def _minimise(self, data: WeightedRows, hidden_sizes: list[int], start: ArrayLike) -> Nets:
        if self.dropout != 0 or self.l1_ratio != 0:
            raise ValueError('solver="lbfgs" needs a smooth loss: dropout and l1_ratio must be 0')
        untrained = _core.NetworkTraining()
        untrained.max_epochs, untrained.seed = 0, check_seed(self.random_state)
        first = self._train(data, hidden_sizes, self._neurons(), untrained, start)
        n_rows, n_classes = len(data.rows), len(self.classes_)
        problem = data.rows, data.codes, hidden_sizes, n_classes, self._neurons()
        weights, threads = (self._class_weights(data), data.factors), threads_of(self)
        nets, self.n_iter_ = lbfgs.minimise(
            lambda parameters: _core.network_gradient(*problem, *weights, parameters, threads),
            first,
            n_rows,
            self._alpha(data, n_rows),
            max_iter=200 if self.max_iter is None else check_int("max_iter", self.max_iter),
            max_fun=check_int("max_fun", self.max_fun),
            tol=1e-4 if self.tol is None else check_real("tol", self.tol),
        )
        return nets

    def _design(self, data: WeightedRows) -> list[int]:
        self.activation_ = check_choice("activation", self.activation, ("relu", "logistic", "tanh"))
        return check_layer_sizes(self.hidden_layer_sizes)

    def _neurons(self) -> Neurons:
        return Neurons(
            _core.NetworkActivation[self.activation_], _core.NetworkLoss[self.loss_function_]
        )
