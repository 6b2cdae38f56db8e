"""A trained model, and the ways to use it."""

import os
from dataclasses import fields, replace
from typing import Unpack

import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.file.storage import read_model, write_model
from medfast.deployment.prediction import predict_file, predict_frame, predict_probabilities
from medfast.deployment.trained import TrainedModel
from medfast.deployment.validation import Validation, validate
from medfast.options import Missing, Names, PredictKeywords, PredictOptions, TableOptions
from medfast.tables.reading import Source


class Model(TrainedModel):
    """What `train` and `load` return. `TrainedModel` lists the attributes.

    Examples
    --------
    >>> import medfast
    >>> model = medfast.train(model="logistic")
    >>> model.predict(medfast.inspect().frame.head(2)).iloc[:, :3].round(2)
      prediction  probability_benign  probability_malignant
    0  malignant                 0.0                    1.0
    1  malignant                 0.0                    1.0
    """

    def predict(self, data: Source, **options: Unpack[PredictKeywords]) -> pd.DataFrame:
        """A row for each row of `data`, whose columns are matched by name.

        Parameters
        ----------
        data, missing, sheet, encoding
            As for `read_table`.
        keep : str or list of str, optional
            Columns to carry through, besides the identifiers.
        drop : str or list of str, optional
            Features to take as missing in every row. The table need not have them.
        extrapolate : bool
            Predict though a column lies almost wholly outside its training range. By default that
            is an `InputError`, since its unit has most likely changed.

        Returns
        -------
        DataFrame
            The identifiers, `prediction`, a `probability_<class>` for each class, for IN-RNN
            `truth_`, `indeterminacy_` and `falsity_<class>`, and `warning`, which names the
            columns that were filled in, are outside the training range or hold an unseen category.
            A row that lacks most features has no prediction, and NaN for its probabilities.
        """
        return predict_frame(self, data, PredictOptions(**options))

    def predict_proba(self, data: Source, **options: Unpack[PredictKeywords]) -> Floats:
        """The probabilities of `predict`, as rows × classes."""
        return predict_probabilities(self, data, PredictOptions(**options))

    def predict_file(
        self,
        data: Source,
        output: str | os.PathLike[str] | None = None,
        **options: Unpack[PredictKeywords],
    ) -> list[Finding]:
        """Stream `predict` to standard output or a file, and return what was noticed.

        The file's name gives its format: .csv, .tsv, either with .gz, or .parquet.
        """
        return predict_file(self, data, output, PredictOptions(**options))

    def validate(
        self,
        data: Source,
        target: str | None = None,
        *,
        positive: Names = None,
        negative: Names = None,
        group: str | None = None,
        time: str | None = None,
        horizon: float | None = None,
        censored: Names = None,
        drop: Names = None,
        missing: Missing = None,
        sheet: str | None = None,
        encoding: str | None = None,
        seed: int = 0,
        report: str | os.PathLike[str] | None = None,
    ) -> Validation:
        """Score the model, unchanged, on another table, and measure each column's shift.

        Parameters
        ----------
        data, drop, missing, sheet, encoding
            As for `predict`.
        target, group, time : str, optional
            These columns, if their names are not those of the training table.
        positive, negative : label or list of labels, optional
            The labels that mean disease and health here, if they are not those of training.
        horizon, censored : optional
            As for `inspect`, where this table's unit of time or labels are not those of training.
            With `time`, they also score a model that has no horizon against follow-up.
        seed : int
            The seed of the intervals' resamples.
        report : path, optional
            Where to write the HTML report.
        """
        options = TableOptions(
            target, positive, group, drop, missing=missing, sheet=sheet, encoding=encoding
        )
        options = replace(options, time=time, horizon=horizon, censored=censored)
        return validate(self, data, options, negative, seed, report)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` reads, whole or not at all."""
        write_model(self, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `train` or `Model.save` wrote.

    The file holds only JSON and arrays. One that is cut short, altered or of a newer format
    raises `InputError`.

    Examples
    --------
    >>> import pathlib, tempfile, medfast
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cancer.medfast")
    ...     medfast.train(model="logistic").save(path)
    ...     load(path).classes
    ['benign', 'malignant']
    """
    model = read_model(path)
    return Model(**{field.name: getattr(model, field.name) for field in fields(model)})
