"""What the MLP and the rough net share: each is a single net."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import check_rows
from medfast.models.networks.engine import (
    Nets,
    Network,
    Neurons,
    WeightedRows,
    as_probabilities,
    check_loss,
)


class SingleNetwork(Network):
    """A classifier that is one net."""

    def _design(self, data: WeightedRows) -> list[int]:
        """Fit all that `_neurons` needs, and return the sizes of the hidden layers."""
        raise NotImplementedError

    def _neurons(self) -> Neurons:
        raise NotImplementedError

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the net from random weights. A fit that diverges raises ValueError."""
        data = self._weighted_rows(X, y, sample_weight)
        hidden_sizes = self._prepare(data)
        self._keep(self._train(data, hidden_sizes, self._neurons(), self._training(data)))
        return self

    def _prepare(self, data: WeightedRows) -> list[int]:
        self.loss_function_ = check_loss(self.loss, _core.NetworkLoss.cross_entropy).name
        return self._design(data)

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
