"""A trained model: all that is needed to use it on another table, and to judge the result."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.columns import Ranges, TrainingColumn
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.intervals import Estimate
from medfast.evaluation.pipeline import Pipeline
from medfast.options import Missing, Names
from medfast.tables.reading import Source

if TYPE_CHECKING:
    from medfast.deployment.validation import Validation


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` and `load` return.

    Attributes
    ----------
    pipeline
        The preprocessing, the estimator, the calibration and the threshold.
    target, positive, group
        As in the training table's `Cohort`.
    class_counts
        The training rows of each class, in the order of the probabilities.
    class_of
        The class of each label in the target column.
    columns
        The features that the model reads, with their training ranges or categories.
    table_columns, identifiers
        All columns of the training table, and those that predictions carry through.
    missing_codes
        The values that training was told mean missing, by column. They do in new tables too.
    metrics
        The cross-validated scores, corrected for the choice if `train` chose the model.
    version
        The release of medfast that trained it.

    Examples
    --------
    >>> import medfast
    >>> model = medfast.train(model="logistic")
    >>> model.predict(medfast.inspect().frame.head(2)).iloc[:, :3].round(2)
      prediction  probability_benign  probability_malignant
    0  malignant                 0.0                    1.0
    1  malignant                 0.0                    1.0
    """

    pipeline: Pipeline
    target: str
    positive: str | None
    group: str | None
    class_counts: dict[str, int]
    class_of: dict[str, str]
    columns: list[TrainingColumn]
    table_columns: list[str]
    identifiers: list[str]
    missing_codes: dict[str, list[str]]
    metrics: dict[str, Estimate]
    version: str

    @property
    def name(self) -> str:
        """The kind of model, as `--model` names it."""
        return self.pipeline.model

    @property
    def classes(self) -> list[str]:
        """The classes, in the order of the probabilities."""
        return list(self.class_counts)

    @property
    def threshold(self) -> float | None:
        """The least probability at which the positive class is predicted, if one was set."""
        return self.pipeline.threshold

    @property
    def n_patient_rows(self) -> int:
        """How many training rows the model contains, as k-NN and the SVMs do."""
        state = vars(self.pipeline.estimator)
        return len(state.get("rows_", state.get("support_vectors_", ())))

    @cached_property
    def ranges(self) -> Ranges:
        """The ranges of `columns`, as arrays."""
        return Ranges.of(self.columns)

    def predict(
        self,
        data: Source,
        *,
        keep: Names = None,
        drop: Names = None,
        missing: Missing = None,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """A row for each row of `data`, whose columns are matched by name.

        Parameters
        ----------
        data, missing, sheet
            As for `read_table`.
        keep : str or list of str, optional
            Columns to carry through, besides the identifiers.
        drop : str or list of str, optional
            Features to take as missing in every row. The table need not have them.

        Returns
        -------
        DataFrame
            The identifiers, `prediction`, a `probability_<class>` for each class, for IN-RNN
            `truth_`, `indeterminacy_` and `falsity_<class>`, and `warning`, which names the
            columns that are outside the training range or hold an unseen category.
        """
        from medfast.deployment.prediction import predict_frame

        return predict_frame(self, data, keep=keep, drop=drop, missing=missing, sheet=sheet)

    def predict_proba(self, data: Source) -> Floats:
        """The probabilities of `predict`, as rows × classes."""
        from medfast.deployment.prediction import predict_probabilities

        return predict_probabilities(self, data)

    def predict_file(
        self,
        data: Source,
        output: str | os.PathLike[str] | None = None,
        *,
        keep: Names = None,
        drop: Names = None,
        missing: Missing = None,
        sheet: str | None = None,
    ) -> list[Finding]:
        """Stream `predict` to a CSV file or to standard output, and return what was noticed."""
        from medfast.deployment.prediction import predict_file

        return predict_file(self, data, output, keep=keep, drop=drop, missing=missing, sheet=sheet)

    def validate(
        self,
        data: Source,
        target: str | None = None,
        *,
        positive: Names = None,
        group: str | None = None,
        drop: Names = None,
        missing: Missing = None,
        sheet: str | None = None,
        seed: int = 0,
        report: str | os.PathLike[str] | None = None,
    ) -> "Validation":
        """Score the model, unchanged, on another table, and measure each column's shift.

        Parameters
        ----------
        data, drop, missing, sheet
            As for `predict`.
        target, group : str, optional
            These columns, if their names are not those of the training table.
        positive : label or list of labels, optional
            The labels that mean disease here, if they are not those of the training table.
        seed : int
            The seed of the intervals' resamples.
        report : path, optional
            Where to write the HTML report.
        """
        from medfast.deployment.validation import validate

        return validate(self, data, target, positive, group, drop, missing, sheet, seed, report)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` reads, whole or not at all."""
        from medfast.deployment.storage import save

        save(self, path)

    def check(self) -> None:
        """Raise an exception unless the parts fit each other and give probabilities."""
        pipeline, classes = self.pipeline, self.classes
        schema = dict(zip(pipeline.schema.columns, pipeline.schema.categories, strict=True))
        if not (
            pipeline.n_classes == len(classes) >= 2
            and pipeline.positive
            == (None if self.positive is None else classes.index(self.positive))
            and set(self.class_of.values()) == set(classes)
            and [column.name for column in self.columns] == pipeline.columns == list(schema)
            and all(column.categories == schema[column.name] for column in self.columns)
            and all(len(column.counts) == len(column.categories or ()) for column in self.columns)
        ):
            raise ValueError("its parts do not fit each other")
        with np.errstate(all="ignore"):
            shares = pipeline.predict_proba(np.full((1, len(schema)), np.nan))
        if shares.shape != (1, len(classes)) or not np.isclose(shares.sum(), 1):
            raise ValueError("it gives no probabilities")

    def __repr__(self) -> str:
        n_rows, auc = sum(self.class_counts.values()), self.metrics.get("auc")
        return (
            f"{MODELS[self.name].title} ({self.name}) for {self.target}, trained on {n_rows:,} "
            f"rows of {len(self.columns):,} columns"
            + (f"; cross-validated AUC {auc.value:.3f}" if auc else "")
            + (f"; contains {self.n_patient_rows:,} patients' rows" if self.n_patient_rows else "")
        )
