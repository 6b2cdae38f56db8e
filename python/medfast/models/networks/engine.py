"""What the three networks share: their training options, and the calls into the one engine."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.base import Classifier
from medfast.models.checks import (
    Seed,
    check_choice,
    check_flag,
    check_int,
    check_real,
    check_seed,
    threads_of,
)

LayerSizes: TypeAlias = int | Sequence[int]
ClassWeight: TypeAlias = Mapping[Any, float] | str | None


class Neurons(NamedTuple):
    """What, beside the weights, fixes the function that a net computes."""

    activation: _core.NetworkActivation
    loss: _core.NetworkLoss
    n_knots: ArrayLike = ()
    knots: ArrayLike = ()
    centers: ArrayLike = ()
    scales: ArrayLike = ()


class Nets(NamedTuple):
    """Trained nets. A layer's weights are nets × inputs × sums, and its biases nets × sums."""

    weights: list[Floats]
    biases: list[Floats]
    losses: list[list[float]]
    validation_losses: list[list[float]]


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

    def _train(
        self,
        rows: Floats,
        codes: Codes,
        hidden_sizes: list[int],
        neurons: Neurons,
        n_nets: int = 1,
        n_complement_nets: int = 0,
    ) -> Nets:
        training = self._training(*rows.shape)
        training.n_nets, training.n_complement_nets = n_nets, n_complement_nets
        weights, biases, histories = _core.network_train(
            rows,
            codes,
            hidden_sizes,
            len(self.classes_),
            neurons,
            training,
            self._class_weights(codes),
            threads_of(self),
        )
        losses, validation_losses, converged = map(list, zip(*histories, strict=True))
        if self.tol is not None and not all(converged):
            message = f"the loss had not settled within tol after {training.max_epochs} epochs"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.n_iter_ = max(map(len, losses))
        biases = [layer.reshape(n_nets, -1) for layer in biases]
        weights = [w.reshape(n_nets, -1, b.shape[1]) for w, b in zip(weights, biases, strict=True)]
        return Nets(weights, biases, losses, validation_losses)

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

    def _training(self, n_rows: int, n_columns: int) -> _core.NetworkTraining:
        training = _core.NetworkTraining()
        training.solver = _core.NetworkSolver[check_choice("solver", self.solver, ("adam", "sgd"))]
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
        alpha = (
            self._prior_strength * _penalty_per_batch(training.batch_size, n_rows, n_columns)
            if self.alpha is None
            else check_real("alpha", self.alpha)
        )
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

    def _class_weights(self, codes: Codes) -> ArrayLike:
        """Scaled so that the mean row weighs 1, which keeps the meaning of the rate and alpha."""
        if self.class_weight is None:
            return ()
        labels = self.classes_[codes]
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
            raise ValueError("class_weight must be finite and not negative, and not all zero")
        return weights / weights[codes].mean()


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


def _penalty_per_batch(batch_size: int, n_rows: int, n_columns: int) -> float:
    """A batch's part of a penalty that, like a prior, counts once for the whole table.

    It grows with the columns, which give more ways to fit noise. It fades on a handful of rows,
    where it would leave nothing learnt.
    """
    return math.sqrt(min(n_columns, 80) / 20) * batch_size / (n_rows + 25)


def _default_epochs(n_rows: int) -> int:
    return min(max(round(5000 / math.sqrt(n_rows)), 5), 120)
