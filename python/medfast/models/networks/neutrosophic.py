"""The interval neutrosophic rough neural network, IN-RNN."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.base import atomic_fit
from medfast.models.checks import (
    ClassWeight,
    Seed,
    check_int,
    check_real,
    check_rows,
)
from medfast.models.networks.engine import LayerSizes, as_probabilities, check_loss
from medfast.models.networks.rough import RoughNetwork


class Memberships(NamedTuple):
    """How far each row is, may be, and is not of each class. Each is rows × classes, in [0, 1]."""

    truth: Floats
    indeterminacy: Floats
    falsity: Floats


class NeutrosophicRoughNetClassifier(RoughNetwork):
    """IN-RNN: rough nets that learn, independently, that a row is and that it is not of a class.

    A truth net learns the one-hot code word T of the class, and a falsity net its complement F.
    Where the two do not contradict each other clearly, the indeterminacy I = 1 − |T − F| is high.

    Parameters
    ----------
    n_pairs : int
        The pairs of nets. T and F are their means. The paper has one pair.
    loss : {"log_loss", "squared_error"}
        The loss of each class's sigmoid output.
    n_bins : int, "auto" or None
        As for `RoughNetClassifier`, but here the columns are binned by default.
    **others
        As for `RoughNetClassifier`.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        As for `RoughNetClassifier`, after two more axes: truth or falsity, and the pair.
    loss_curves_ : list of ndarray
        Each net's mean loss in each epoch, the truth nets first.

    Examples
    --------
    >>> X, y = [[0], [1], [1], [2]] * 25, ["low", "low", "high", "high"] * 25
    >>> model = NeutrosophicRoughNetClassifier(random_state=0).fit(X, y)
    >>> model.predict_or_abstain([[0], [1], [2]]).tolist()
    ['low', None, 'high']
    """

    _prior_strength = 1.0

    def __init__(
        self,
        hidden_layer_sizes: LayerSizes | str = "auto",
        *,
        n_pairs: int = 4,
        error_tolerance: float = 0.1,
        n_bins: int | str | None = "auto",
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
        self.n_pairs = n_pairs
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

    @atomic_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the nets from random weights. A fit that diverges raises ValueError."""
        data = self._weighted_rows(X, y, sample_weight)
        n_pairs = check_int("n_pairs", self.n_pairs, 1, 5000)
        hidden_sizes = self._design(data)
        self.loss_function_ = check_loss(self.loss, _core.NetworkLoss.binary_cross_entropy).name
        training = self._training(data)
        training.n_nets, training.n_complement_nets = 2 * n_pairs, n_pairs
        nets = self._train(data, hidden_sizes, self._neurons(), training)
        self.coefs_ = [layer.reshape(2, n_pairs, *layer.shape[1:]) for layer in nets.weights]
        self.intercepts_ = [layer.reshape(2, n_pairs, -1) for layer in nets.biases]
        self.loss_curves_ = [np.array(losses) for losses in nets.losses]
        return self

    def memberships(self, X: ArrayLike) -> Memberships:
        """Truth, indeterminacy and falsity, each rows × classes."""
        rows = check_rows(self, X)
        truth, falsity = (
            self._outputs(
                rows,
                self._neurons(),
                [layer[side] for layer in self.coefs_],
                [layer[side] for layer in self.intercepts_],
            )
            for side in (0, 1)
        )
        return Memberships(truth, 1 - np.abs(truth - falsity), falsity)

    def code_words(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Each row's code word, rows × classes: a bit is set where truth exceeds falsity.

        A single bit names the class. With none, the most indeterminate class wins; with several,
        the least indeterminate of those set. In each case that is the class with the largest
        T − F, which `predict` returns.
        """
        truth, _, falsity = self.memberships(X)
        return truth > falsity

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability: 1 + T − F, scaled so that a row sums to 1."""
        return _probabilities(self.memberships(X))

    def predict_or_abstain(
        self, X: ArrayLike, max_indeterminacy: float = 0.5
    ) -> np.ma.MaskedArray[Any, Any]:
        """As `predict`, but masked where the nets are unsure.

        That is where the indeterminacy of any class exceeds `max_indeterminacy`.
        """
        limit = check_real("max_indeterminacy", max_indeterminacy, 0, 1, "[]")
        memberships = self.memberships(X)
        labels = self.classes_[_probabilities(memberships).argmax(axis=1)]
        return np.ma.MaskedArray(labels, mask=memberships.indeterminacy.max(axis=1) > limit)


def _probabilities(memberships: Memberships) -> Floats:
    # In this order the sum stays positive: T never rounds to 0, though F may round to 1.
    return as_probabilities(memberships.truth + (1 - memberships.falsity))
