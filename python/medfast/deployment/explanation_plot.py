"""The plot of a model's reasons for a table that passes by in runs of rows."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from medfast.data.arrays import Floats, Mask
from medfast.deployment.explanation import Reasons
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.files import atomic_write
from medfast.report.canvas import to_file
from medfast.report.contribution_plots import swarm, waterfall
from medfast.tables.wording import counted, number_text

PICTURES = (".png", ".pdf")
_MOST_ROWS = 1000
_MOST_PANELS = 4
# Its multiples' fractions are spread evenly, and follow no period that a table's rows may have.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class ContributionPlot:
    """Keeps the one `row` that is asked for, or else rows from all over, and then draws them."""

    def __init__(self, model: TrainedModel, row: int | None = None) -> None:
        if row is not None and not (isinstance(row, int | np.integer) and row >= 0):
            raise InputError(f"row must be a position in the table, from 0, and not {row!r}")
        self.model, self.row = model, row
        self._n_rows = 0
        self._places, self._kept = np.empty(0, np.intp), np.empty((0, len(model.columns)))

    def add(self, rows: Floats) -> None:
        """The table's next rows."""
        places = self._n_rows + np.flatnonzero(~self.model.lacks_too_much(rows))
        kept = np.vstack([self._kept, rows[places - self._n_rows]])
        places = np.append(self._places, places)
        self._n_rows += len(rows)
        if self.row is None:
            wanted = np.argsort(places * _GOLDEN_RATIO % 1)[:_MOST_ROWS]
        else:
            wanted = np.flatnonzero(places == self.row)
        self._places, self._kept = places[wanted], kept[wanted]

    def figure(self) -> Figure:
        """A waterfall for one row, and a swarm for several."""
        if self.row is not None and self.row >= self._n_rows:
            raise InputError(f"there is no row {self.row} among {counted(self._n_rows, 'row')}")
        if not len(self._kept):
            raise InputError("nothing to plot: a row that lacks most predictors has no prediction")
        reasons = Reasons(self.model)
        return self._waterfall(reasons) if len(self._kept) == 1 else self._swarm(reasons)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a PDF file if the name says so, and else as a PNG file."""
        content = to_file(self.figure(), "pdf" if Path(path).suffix.lower() == ".pdf" else "png")
        with atomic_write(path) as file:
            file.write(content)

    def _waterfall(self, reasons: Reasons) -> Figure:
        pipeline, odds = self.model.pipeline, reasons.of_all_classes(self._kept)
        (label,) = reasons.explained_classes(pipeline.decide(pipeline.predict_proba(self._kept)))
        values = [self._in_words(at, value) for at, value in enumerate(self._kept[0])]
        return waterfall(odds.base[label], odds.parts[0, :, label], values, self._outcome(label))

    def _swarm(self, reasons: Reasons) -> Figure:
        model, n_shown = self.model, len(self._kept)
        if model.positive is not None or len(model.classes) == 2:
            labels = [model.classes.index(model.positive or model.classes[1])]
        else:
            counts = np.array([*model.class_counts.values()])
            labels = sorted(np.argsort(-counts, kind="stable")[:_MOST_PANELS])
        rows = f"{n_shown:,} of " * (n_shown < self._n_rows) + counted(self._n_rows, "row")
        return swarm(
            reasons.of_all_classes(self._kept).parts[:, :, labels],
            self._ranks(),
            [self._levels(at) for at in range(len(model.columns))],
            [self._with_higher_level(at) for at in range(len(model.columns))],
            [*map(self._outcome, labels)],
            f"Contributions to the log-odds in {rows}",
        )

    def _ranks(self) -> Floats:
        """Of each value among its column's distinct ones, from 0 to 1. Categories have no order."""
        ranks = pd.DataFrame(self._kept).rank(method="dense") - 1
        shares = (ranks / ranks.max().clip(lower=1)).to_numpy(copy=True)
        for at, column in enumerate(self.model.columns):
            if column.categories is not None:
                shares[:, at] = self._kept[:, at] if len(column.categories) == 2 else np.nan
        return shares

    def _levels(self, at: int) -> dict[str, Mask]:
        """The rows of each category, in a column of more than two."""
        column, codes = self.model.columns[at], self._kept[:, at]
        if column.categories is None or len(column.categories) <= 2:
            return {}
        return {
            self.model.codebook.level(column.name, column.categories[int(code)]): codes == code
            for code in np.unique(codes[~np.isnan(codes)])
        }

    def _with_higher_level(self, at: int) -> str:
        """A column of two categories is named with the one that is drawn as high."""
        column = self.model.columns[at]
        if len(column.categories or ()) == 2:
            return self._in_words(at, 1)
        return self.model.codebook.title(column.name)

    def _in_words(self, at: int, value: float) -> str:
        column, codebook = self.model.columns[at], self.model.codebook
        if np.isnan(value):
            return f"{codebook.title(column.name)}: unknown"
        if column.categories is not None:
            return codebook.value(column.name, column.categories[int(value)])
        return codebook.value(column.name, number_text(float(f"{value:.6g}")))

    def _outcome(self, label: int) -> str:
        model = self.model
        outcome = model.codebook.value(model.target, model.classes[label])
        return f"{outcome} {model.endpoint}" if model.endpoint else outcome
