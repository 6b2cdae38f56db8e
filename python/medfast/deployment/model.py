"""A trained model, and the ways to use it."""

import os
from dataclasses import fields

import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.file.storage import read_model, write_model
from medfast.deployment.prediction import predict_file, predict_frame, predict_probabilities
from medfast.deployment.trained import TrainedModel
from medfast.deployment.validation import Validation, validate
from medfast.options import Missing, Names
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
        return predict_frame(self, data, keep=keep, drop=drop, missing=missing, sheet=sheet)

    def predict_proba(self, data: Source) -> Floats:
        """The probabilities of `predict`, as rows × classes."""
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
    ) -> Validation:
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
        return validate(self, data, target, positive, group, drop, missing, sheet, seed, report)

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
