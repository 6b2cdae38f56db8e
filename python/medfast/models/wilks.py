"""Forward stepwise selection on Wilks' lambda.

Wilks' lambda of a set of columns is det(within-class scatter) / det(total scatter). Adding a column
multiplies it by the ratio of that column's two scatters, once the chosen columns are regressed out
of each. So selection is two Cholesky factorisations that share their pivots, and it needs only the
chosen rows of the scatter matrices.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.models.checks import check_int, or_empty

F_TO_ENTER = 3.84
# A column with less than this fraction of its scatter left is a combination of the chosen ones.
COLLINEAR = 1e-9
# Ratios of scatter that are closer than this differ only by rounding.
ROUNDING = 1e-12
# Up to here, one product for the whole scatter matrix beats a pass over the rows at each step.
FEW_COLUMNS = 256
# A product over more rows would keep Ctrl-C waiting.
BLOCK_ROWS = 16_384


class Selection(NamedTuple):
    """The fitted attributes of `FisherSelector`, which describes them."""

    ranking: NDArray[np.intp]
    f_values: Floats
    wilks_lambda: Floats
    scores: Floats
    directions: Floats


def select_stepwise(
    rows: Floats,
    codes: Codes,
    n_features: int | None,
    limit: int | None = None,
    n_threads: int | None = None,
    weights: Floats | None = None,
) -> Selection:
    """Choose `n_features` columns or, without that number, up to `limit` by F-to-enter.

    A row counts as often as its weight, which is above 0, also in the degrees of freedom.
    """
    wanted = None if n_features is None else check_int("n_features", n_features)
    n_classes = int(codes.max()) + 1
    if n_classes < 2:
        raise ValueError("Selection needs two classes or more, but y has only one class")
    scatter = _Scatter(rows, codes, n_classes, weights, n_threads)
    freedom = scatter.n_rows - n_classes
    n_steps = min(wanted or limit or rows.shape[1], rows.shape[1], max(round(freedom), 1))
    within = _Residuals(scatter.within_diagonal, n_steps)
    total = _Residuals(scatter.within_diagonal + (scatter.between**2).sum(axis=0), n_steps)
    alone = _partial_lambdas(within, total)
    scores = _f_value(alone, max(freedom, 1), n_classes)

    chosen: list[int] = []
    lambdas, f_values = [], []
    while len(chosen) < n_steps:
        usable = np.flatnonzero(total.left > COLLINEAR * total.initial)
        if not len(usable):
            break
        partial = _partial_lambdas(within, total)[usable]
        # Once the classes are fully separated all columns tie, and their own lambda decides.
        tied = partial <= partial.min() + ROUNDING
        best = (tied & (alone[usable] <= alone[usable][tied].min() + ROUNDING)).argmax()
        f_value = _f_value(partial[best], max(freedom - len(chosen), 1), n_classes)
        if wanted is None and chosen and f_value < F_TO_ENTER:
            break
        column = int(usable[best])
        chosen.append(column)
        lambdas.append(partial[best])
        f_values.append(f_value)
        products = scatter.within_row(column)
        within.regress_out(column, products)
        total.regress_out(column, products + scatter.between[:, column] @ scatter.between)

    ranking = np.array(chosen, dtype=np.intp)
    directions = _directions(scatter, total, ranking)
    return Selection(ranking, np.array(f_values), np.cumprod(lambdas), scores, directions)


class _Scatter:
    """Within-class scatter by rows, and a factor of between-class scatter, in units of `spans`."""

    def __init__(
        self,
        rows: Floats,
        codes: Codes,
        n_classes: int,
        weights: Floats | None,
        n_threads: int | None,
    ) -> None:
        self.spans, means, deviations = _core.fisher_centre(
            rows, codes, n_classes, or_empty(weights), n_threads
        )
        self.means, sizes = means.reshape(n_classes, -1), np.bincount(codes, weights)
        self.n_rows = float(sizes.sum())
        self.between = np.sqrt(sizes)[:, None] * (self.means - sizes @ self.means / self.n_rows)
        self._deviations, self._within = deviations, None
        if rows.shape[1] > FEW_COLUMNS:
            self.within_diagonal = np.einsum("ij,ij->j", deviations, deviations)
            return
        self._within = np.zeros((rows.shape[1], rows.shape[1]))
        for first in range(0, len(rows), BLOCK_ROWS):
            block = deviations[first : first + BLOCK_ROWS]
            self._within += block.T @ block
        self.within_diagonal = self._within.diagonal()

    def within_row(self, column: int) -> Floats:
        if self._within is not None:
            return self._within[column]
        return self._deviations[:, column].copy() @ self._deviations


class _Residuals:
    """A growing Cholesky factor of a scatter matrix, and the diagonal that it leaves."""

    def __init__(self, diagonal: Floats, n_steps: int) -> None:
        self.initial = diagonal
        self.left = diagonal.copy()
        self._room = np.empty((n_steps, len(diagonal)))
        self.factor = self._room[:0]

    def regress_out(self, column: int, products: Floats) -> None:
        if self.left[column] <= ROUNDING * self.initial[column]:
            return  # within the classes this column is constant, so it explains nothing there
        row = (products - self.factor[:, column] @ self.factor) / np.sqrt(self.left[column])
        self.factor = self._room[: len(self.factor) + 1]
        self.factor[-1] = row
        self.left = np.maximum(self.left - row**2, 0)
        self.left[column] = 0


def _partial_lambdas(within: _Residuals, total: _Residuals) -> Floats:
    """The factor by which each column would multiply Wilks' lambda."""
    ratio = np.divide(within.left, total.left, out=np.ones_like(total.left), where=total.left > 0)
    return np.minimum(ratio, 1)


def _f_value(partial_lambda: Floats, freedom: float, n_classes: int) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return (1 / partial_lambda - 1) * freedom / (n_classes - 1)


def _directions(scatter: _Scatter, total: _Residuals, chosen: NDArray[np.intp]) -> Floats:
    """Eigenvectors of between against total scatter, which unlike within is never singular."""
    directions = np.zeros((min(len(scatter.means) - 1, len(chosen)), len(scatter.spans)))
    if len(chosen):
        # SciPy's triangular solver would wake a second BLAS's threads to fight NumPy's.
        factor = np.triu(total.factor[:, chosen])
        whitened = np.linalg.solve(factor.T, scatter.between[:, chosen].T)
        axes = np.linalg.svd(whitened, full_matrices=False).U[:, : len(directions)]
        vectors = np.linalg.solve(factor, axes).T
        rise = vectors @ (scatter.means[-1] - scatter.means[0])[chosen]
        spans = scatter.spans[chosen]
        directions[:, chosen] = np.where(rise[:, None] < 0, -vectors, vectors) * (
            spans.min() / spans
        )
        directions /= np.hypot.reduce(directions, axis=1, keepdims=True, initial=0)
    return directions
