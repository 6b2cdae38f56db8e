"""What the rough net and IN-RNN share: the size of their layers and how columns enter them."""

import numpy as np

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.checks import as_counts, check_choice, check_flag, check_int, check_real
from medfast.models.networks.engine import (
    LayerSizes,
    Lessons,
    Network,
    Neurons,
    check_layer_sizes,
)

# For scaling and binning, so many rows are as good as all.
SAMPLE_ROWS = 10_000


class RoughNetwork(Network):
    """A classifier made of rough nets. `RoughNetClassifier` describes the options."""

    hidden_layer_sizes: LayerSizes | str
    error_tolerance: float
    n_bins: int | str | None
    standardize: bool
    loss_function_: str

    def _design(self, lessons: Lessons) -> list[int]:
        """Fit the bins or the scaling, and return the sizes of the hidden layers."""
        n_rows, n_columns = round(lessons.size), lessons.rows.shape[1]
        self.n_knots_, self.knots_ = np.empty(0, np.int32), np.empty(0)
        self.centers_, self.scales_ = np.empty(0), np.empty(0)
        standardize = check_flag("standardize", self.standardize)
        if self.n_bins is not None:
            self.n_knots_, self.knots_ = _knots(lessons, _n_bins(self.n_bins, n_rows, n_columns))
        elif standardize:
            self.centers_, self.scales_ = _moments(lessons)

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


def _n_bins(n_bins: object, n_rows: int, n_columns: int) -> int:
    if not isinstance(n_bins, str):
        return check_int("n_bins", n_bins, 1, 1024)
    check_choice("n_bins", n_bins, ("auto",))
    return max(min(n_rows // 8, 128, 2048 // n_columns), 2)


def _sample_columns(lessons: Lessons) -> Floats:
    """A new array of columns × rows, in which each row comes about as often as its weight says."""
    rows, counts = lessons.rows, as_counts(lessons.weights)
    n_rows = round(min(lessons.size, 2**53))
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


def _knots(lessons: Lessons, n_bins: int) -> tuple[Codes, Floats]:
    """How many distinct quantiles each column has, and all of them, column after column."""
    columns = _sample_columns(lessons)
    columns.sort()
    knots = columns[:, np.linspace(0, columns.shape[1] - 1, n_bins + 1).round().astype(np.intp)]
    # The sample may have missed a rare value.
    knots[:, 0], knots[:, -1] = lessons.rows.min(axis=0), lessons.rows.max(axis=0)
    distinct = np.ones(knots.shape, bool)
    distinct[:, 1:] = knots[:, 1:] > knots[:, :-1]
    return distinct.sum(axis=1, dtype=np.int32), knots[distinct]


def _moments(lessons: Lessons) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, which is 1 for a constant column."""
    columns = _sample_columns(lessons)
    # In units of the largest value nothing overflows, and a constant column stays exactly constant.
    units = np.maximum(np.maximum(columns.max(axis=1), -columns.min(axis=1)), 1e-300)
    columns /= units[:, None]
    means = columns.mean(axis=1)
    columns -= means[:, None]
    scales = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1]) * units
    return means * units, np.where(scales > 0, scales, 1)
