"""The rough neural network, and what IN-RNN takes from it: the layers' sizes and their inputs."""

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.checks import (
    ClassWeight,
    Seed,
    as_counts,
    check_choice,
    check_flag,
    check_int,
    check_real,
)
from medfast.models.networks.engine import (
    LayerSizes,
    Network,
    Neurons,
    WeightedRows,
    check_layer_sizes,
)
from medfast.models.networks.single import SingleNetwork

# For scaling and binning, so many rows are as good as all.
SAMPLE_ROWS = 10_000


class RoughNetwork(Network):
    """A classifier made of rough nets. `RoughNetClassifier` describes the options."""

    hidden_layer_sizes: LayerSizes | str
    error_tolerance: float
    n_bins: int | str | None
    standardize: bool
    loss_function_: str

    def _design(self, data: WeightedRows) -> list[int]:
        """Fit the bins or the scaling, and return the sizes of the hidden layers."""
        n_rows, n_columns = round(data.size), data.rows.shape[1]
        self.n_knots_, self.knots_ = np.empty(0, np.int32), np.empty(0)
        self.centers_, self.scales_ = np.empty(0), np.empty(0)
        standardize = check_flag("standardize", self.standardize)
        if self.n_bins is not None:
            self.n_knots_, self.knots_ = _knots(data, _n_bins(self.n_bins, n_rows, n_columns))
        elif standardize:
            self.centers_, self.scales_ = _moments(data)

        if isinstance(self.hidden_layer_sizes, str):
            rules = ("auto", "baum-haussler")
            if check_choice("hidden_layer_sizes", self.hidden_layer_sizes, rules) == "auto":
                return [min(max(4 * len(self.classes_), 16), 64)]
            tolerance = check_real("error_tolerance", self.error_tolerance, 0, 1, "(]")
            return [max(round(n_rows * tolerance / (n_columns + len(self.classes_))), 1)]
        if sizes := check_layer_sizes(self.hidden_layer_sizes):
            return sizes
        raise ValueError("a rough net needs a hidden layer, but hidden_layer_sizes is empty")

    def _neurons(self) -> Neurons:
        kinds = _core.NetworkActivation.rough, _core.NetworkLoss[self.loss_function_]
        return Neurons(*kinds, self.n_knots_, self.knots_, self.centers_, self.scales_)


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


def _n_bins(n_bins: object, n_rows: int, n_columns: int) -> int:
    if not isinstance(n_bins, str):
        return check_int("n_bins", n_bins, 1, 1024)
    check_choice("n_bins", n_bins, ("auto",))
    return max(min(n_rows // 8, 128, 2048 // n_columns), 2)


def _sample_columns(data: WeightedRows) -> Floats:
    """A new array of columns × rows, in which each row comes about as often as its weight says."""
    rows, counts = data.rows, as_counts(data.weights)
    n_rows = round(min(data.size, 2**53))
    if n_rows > SAMPLE_ROWS:  # rows at equal steps could follow a pattern in their order
        chosen = np.random.default_rng(0).integers(n_rows, size=SAMPLE_ROWS)
    elif counts is None:
        return rows.T.copy()
    else:
        chosen = np.arange(n_rows)
    if counts is not None:
        reached = counts.cumsum()
        chosen = reached[:-1].searchsorted((chosen + 0.5) * (reached[-1] / n_rows))
    return rows.take(chosen, axis=0).T.copy()


def _knots(data: WeightedRows, n_bins: int) -> tuple[Codes, Floats]:
    """How many distinct quantiles each column has, and all of them, column after column."""
    columns = _sample_columns(data)
    columns.sort()
    knots = columns[:, np.linspace(0, columns.shape[1] - 1, n_bins + 1).round().astype(np.intp)]
    # The sample may have missed a rare value.
    knots[:, 0], knots[:, -1] = data.rows.min(axis=0), data.rows.max(axis=0)
    distinct = np.ones(knots.shape, bool)
    distinct[:, 1:] = knots[:, 1:] > knots[:, :-1]
    return distinct.sum(axis=1, dtype=np.int32), knots[distinct]


def _moments(data: WeightedRows) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, which is 1 for a constant column."""
    columns = _sample_columns(data)
    # In units of the largest value nothing overflows, and a constant column stays exactly constant.
    units = np.maximum(np.maximum(columns.max(axis=1), -columns.min(axis=1)), 1e-300)
    columns /= units[:, None]
    means = columns.mean(axis=1)
    columns -= means[:, None]
    scales = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1]) * units
    return means * units, np.where(scales > 0, scales, 1)
