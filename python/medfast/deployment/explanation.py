"""A model's reasons for its predictions, as columns of a table."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from medfast.data.arrays import Floats, Mask, Rows
from medfast.deployment.intake import model_errors
from medfast.deployment.trained import TrainedModel
from medfast.pipeline.explain.attribution import Attribution
from medfast.pipeline.explain.explainers import explainer
from medfast.tables.formats.raw import unique_names

_BATCH_CELLS = 2**20


class Reasons:
    """Explains any number of runs of rows, each row by itself."""

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        with model_errors():
            self._explain = explainer(model.pipeline, model.columns)

    @cached_property
    def names(self) -> list[str]:
        """A column that is itself called "base" gives way."""
        columns = ["base", *self.model.pipeline.schema.names]
        return unique_names([f"contribution_{name}" for name in columns])

    def of_all_classes(self, rows: Floats) -> Attribution:
        with model_errors():
            return self._explain(np.ascontiguousarray(rows))

    def explained_classes(self, predicted: Rows) -> Rows:
        """The positive class, or else each row's predicted one."""
        positive = self.model.positive
        if positive is None:
            return predicted
        return np.full_like(predicted, self.model.classes.index(positive))

    def columns(self, rows: Floats, predicted: Rows, is_refused: Mask) -> dict[str, pa.Array]:
        """The base and each column's contribution, blank where there is no prediction."""
        classes, n_classes = self.explained_classes(predicted), len(self.model.classes)
        table, wanted = np.zeros((len(self.names), len(rows))), np.flatnonzero(~is_refused)
        step = max(_BATCH_CELLS // ((len(table) + n_classes) * n_classes), 1)
        for start in range(0, len(wanted), step):
            batch = wanted[start : start + step]
            odds = self.of_all_classes(rows[batch])
            table[0, batch] = odds.base[classes[batch]]
            table[1:, batch] = odds.parts[np.arange(len(batch)), :, classes[batch]].T
        table += 0.0  # or -0 would be written
        mask = is_refused if is_refused.any() else None
        return {name: pa.array(own, mask=mask) for name, own in zip(self.names, table, strict=True)}
