"""What the three networks share: their training options, and the calls into the one engine."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier
from medfast.models.checks import (
    ClassWeight,
    Seed,
    as_counts,
    check_choice,
    check_class_weight,
    check_flag,
    check_int,
    check_real,
    check_seed,
    check_training,
    or_empty,
    threads_of,
    weigh_rows,
)

LayerSizes: TypeAlias = int | Sequence[int]


class Neurons(NamedTuple):
    """What, beside the weights, fixes the function that a net computes."""

    activation: _core.NetworkActivation
    loss: _core.NetworkLoss
    n_knots: ArrayLike = ()
    knots: ArrayLike = ()
    centers: ArrayLike = ()
    scales: ArrayLike = ()


#: Up to so many rows, chance batches would make a weight differ most from as many copies.
_HANDFUL = 64


class WeightedRows(NamedTuple):
    """The rows that a net learns from, with their classes and any weights."""

    rows: Floats
    codes: Codes
    weights: Floats | None

    @property
    def size(self) -> float:
        """The number of rows that they stand for."""
        counts = as_counts(self.weights)
        return len(self.rows) if counts is None else counts.sum()

    def merged(self) -> "WeightedRows":
        """If rows repeat or have weights: each distinct row once, sorted, with its total weight."""
        table = np.column_stack([self.rows, self.codes])
        _, firsts, copies = np.unique(table, return_index=True, return_inverse=True, axis=0)
        if self.weights is None and len(firsts) == len(table):
            return self
        totals = np.bincount(copies.ravel(), self.weights).astype(float)
        return WeightedRows(self.rows[firsts], self.codes[firsts], totals)

    @property
    def mean_weight(self) -> float:
        return 1 if self.weights is None else self.weights.mean()

    @property
    def factors(self) -> ArrayLike:
        """The weights with a mean of 1, which keeps the meaning of the learning rate."""
        return or_empty(None if self.weights is None else self.weights / self.mean_weight)


class Nets(NamedTuple):
    """Trained nets. A layer's weights are nets × inputs × sums, and its biases nets × sums."""

    weights: list[Floats]
    biases: list[Floats]
    losses: list[list[float]]
    validation_losses: list[list[float]]
    solver_state: Floats


class Network(Classifier):
    """A classifier trained by backpropagation. `MLPClassifier` describes the options."""

    solver: str
    loss: str
    alpha: float | None
    l1_ratio: float
    dropout: float
    batch_size: int | str | None
    learning_rate: str
    learning_rate_init: float
    momentum: float
    beta_1: float
    beta_2: float
    epsilon: float
    max_iter: int | None
    shuffle: bool
    tol: float | None
    n_iter_no_change: int
    early_stopping: bool
    validation_fraction: float
    class_weight: ClassWeight
    random_state: Seed
    n_threads: int | None

    # With alpha=None, the penalty's weight against the summed loss of a table with 20 columns.
    _prior_strength: float
    _solvers: tuple[str, ...] = ("adam", "sgd")

    def _weighted_rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> WeightedRows:
        data = WeightedRows(*weigh_rows(*check_training(self, X, y), sample_weight))
        is_order_free = self.batch_size is None and self.shuffle is True
        return data.merged() if is_order_free and data.size <= _HANDFUL else data

    def _train(
        self,
        data: WeightedRows,
        hidden_sizes: list[int],
        neurons: Neurons,
        training: _core.NetworkTraining,
        start: ArrayLike = (),
        solver_state: ArrayLike | None = None,
    ) -> Nets:
        """`start` and `solver_state` are as in the core's NetworkTraining."""
        weights, biases, histories, state = _core.network_train(
            data.rows,
            data.codes,
            hidden_sizes,
            len(self.classes_),
            neurons,
            training,
            self._class_weights(data),
            data.factors,
            start,
            solver_state,
            threads_of(self),
        )
        losses, validation_losses, converged = map(list, zip(*histories, strict=True))
        if self.tol is not None and training.tolerance is not None and not all(converged):
            message = f"the loss had not settled within tol after {training.max_epochs} epochs"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.n_iter_ = max(map(len, losses))
        n_nets = training.n_nets
        biases = [layer.reshape(n_nets, -1) for layer in biases]
        weights = [w.reshape(n_nets, -1, b.shape[1]) for w, b in zip(weights, biases, strict=True)]
        return Nets(weights, biases, losses, validation_losses, state)

    def _outputs(
        self, rows: Floats, neurons: Neurons, weights: list[Floats], biases: list[Floats]
    ) -> Floats:
        """The output neurons' values, averaged over the nets."""
        sums_per_neuron = 2 if neurons.activation is _core.NetworkActivation.rough else 1
        hidden_sizes = [np.shape(layer)[-1] // sums_per_neuron for layer in biases[:-1]]
        n_threads = threads_of(self)
        return _core.network_outputs(
            rows, hidden_sizes, len(self.classes_), neurons, weights, biases, n_threads
        )

    def _training(self, data: WeightedRows, n_earlier: float = 0) -> _core.NetworkTraining:
        training, n_rows = _core.NetworkTraining(), len(data.rows)
        training.solver = _core.NetworkSolver[check_choice("solver", self.solver, self._solvers)]
        training.batch_size = min(_batch_size(self.batch_size, n_rows), n_rows)
        training.max_epochs = (
            _default_epochs(n_rows)
            if self.max_iter is None
            else check_int("max_iter", self.max_iter)
        )
        training.learning_rate = check_real(
            "learning_rate_init", self.learning_rate_init, ends="()"
        )
        schedule = check_choice("learning_rate", self.learning_rate, ("linear", "constant"))
        training.falling_rate = schedule == "linear"
        training.momentum = check_real("momentum", self.momentum, 0, 1, "[]")
        training.beta_1 = check_real("beta_1", self.beta_1, 0, 1)
        training.beta_2 = check_real("beta_2", self.beta_2, 0, 1)
        training.epsilon = check_real("epsilon", self.epsilon, 0, 1e10, "()")
        alpha = self._alpha(data, training.batch_size, n_earlier)
        l1_ratio = check_real("l1_ratio", self.l1_ratio, 0, 1, "[]")
        training.l1, training.l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        training.dropout = check_real("dropout", self.dropout, 0, 1)
        training.shuffle = check_flag("shuffle", self.shuffle)
        training.patience = check_int("n_iter_no_change", self.n_iter_no_change)
        if check_flag("early_stopping", self.early_stopping):
            fraction = check_real("validation_fraction", self.validation_fraction, 0, 1, "()")
            training.validation_fraction, training.tolerance = fraction, 0
        if self.tol is not None:
            training.tolerance = check_real("tol", self.tol)
        training.seed = check_seed(self.random_state)
        return training

    def _alpha(self, data: WeightedRows, batch_size: int, n_earlier: float = 0) -> float:
        """The penalty's weight against a batch's summed loss, in which the mean row weighs 1."""
        if self.alpha is not None:
            return check_real("alpha", self.alpha) / data.mean_weight
        n_rows, n_columns = n_earlier + data.size, data.rows.shape[1]
        return self._prior_strength * _penalty_per_batch(batch_size, n_rows, n_columns)

    def _class_weights(self, data: WeightedRows) -> ArrayLike:
        """Scaled so that the mean row weighs 1, which keeps the meaning of the rate and alpha."""
        if self.class_weight is None:
            return ()
        _, codes, weights = data
        factors = check_class_weight(self.class_weight, self.classes_, codes, weights)
        if not factors[codes].any():
            raise ValueError("class_weight leaves no row with any weight")
        return factors / np.average(factors[codes], weights=weights)


def check_layer_sizes(sizes: object) -> list[int]:
    """`hidden_layer_sizes` as a list."""
    listed = sizes if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    return [check_int("each of hidden_layer_sizes", size) for size in listed]


def check_loss(loss: object, log_loss: _core.NetworkLoss) -> _core.NetworkLoss:
    """The engine's loss, where "log_loss" stands for `log_loss`."""
    name = check_choice("loss", loss, ("log_loss", "squared_error"))
    return log_loss if name == "log_loss" else _core.NetworkLoss.squared_error


def as_probabilities(outputs: Floats) -> Floats:
    """Positive outputs, scaled in place so that each row sums to 1."""
    outputs /= np.einsum("ij->i", outputs)[:, None]
    return outputs


def _batch_size(batch_size: object, n_rows: int) -> int:
    if batch_size is None:
        return min(max(round(3 * math.sqrt(n_rows) / 16), 1), 16) * 16
    if isinstance(batch_size, str) and batch_size == "auto":
        return 200
    return check_int("batch_size", batch_size)


def _penalty_per_batch(batch_size: int, n_rows: float, n_columns: int) -> float:
    """A batch's part of a penalty that, like a prior, counts once for the whole table.

    It grows with the columns, which give more ways to fit noise. It fades on a handful of rows,
    where it would leave nothing learnt.
    """
    return math.sqrt(min(n_columns, 80) / 20) * batch_size / (n_rows + 25)


def _default_epochs(n_rows: int) -> int:
    return min(max(round(5000 / math.sqrt(n_rows)), 5), 120)
