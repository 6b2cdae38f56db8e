"""A trained model, and the ways to use it."""

import os
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Self, Unpack

import pandas as pd

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.deployment.file.storage import check_model_name, read_model, write_model
from medfast.deployment.prediction import (
    plot_contributions,
    predict_file,
    predict_frame,
    predict_probabilities,
)
from medfast.deployment.trained import TrainedModel
from medfast.deployment.units import refuse_changed_units
from medfast.files import HTML, check_output
from medfast.options import (
    CompareOptions,
    Names,
    PredictKeywords,
    PredictOptions,
    UpdateKeywords,
    ValidateKeywords,
    split_options,
)
from medfast.tables.reading import Source

# All but prediction is imported on first use, since scikit-learn alone takes longer than that.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from medfast.deployment.estimator import ModelClassifier
    from medfast.deployment.showing import ModelDescription
    from medfast.deployment.validation import Validation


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
            As for `read_table`. `data` may also be one patient's dictionary, or a list of them.
        keep : str or list of str, optional
            Columns to carry through, besides the identifiers.
        drop : str or list of str, optional
            Features to take as missing in every row. The table need not have them.
        extrapolate : bool
            Predict though a column lies almost wholly outside its training range. By default that
            is an `InputError`, since its unit has most likely changed.
        explain : bool
            Add the columns that `explain` describes.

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

    def explain(self, data: Source, **options: Unpack[PredictKeywords]) -> pd.DataFrame:
        """What `predict` gives, and then `contribution_base` and a `contribution_<column>` each.

        They add up to the log-odds of the positive class's probability, or else of the predicted
        class's. They are exact for additive models, TreeSHAP for trees, and otherwise sampled.

        Examples
        --------
        >>> import medfast
        >>> table = medfast.train(model="logistic").explain(medfast.inspect().frame[18:21])
        >>> odds = 2.718281828 ** table.filter(like="contribution_").sum(axis=1)
        >>> bool(abs(odds / (1 + odds) - table["probability_malignant"]).max() < 1e-6)
        True
        """
        return predict_frame(self, data, replace(PredictOptions(**options), explain=True))

    def plot_contributions(
        self, data: Source, row: int | None = None, **options: Unpack[PredictKeywords]
    ) -> "Figure":
        """The contributions of one `row`, counted from 0, as a waterfall; or of all, as a swarm."""
        return plot_contributions(self, data, row, PredictOptions(**options))

    def predict_file(
        self,
        data: Source,
        output: str | os.PathLike[str] | None = None,
        *,
        plot: str | os.PathLike[str] | None = None,
        **options: Unpack[PredictKeywords],
    ) -> list[Finding]:
        """Stream `predict` to standard output or a file, and return what was noticed.

        The file's name gives its format: .csv, .tsv, either with .gz, or .parquet. `plot` names a
        .png or .pdf file for `plot_contributions`.
        """
        return predict_file(self, data, output, PredictOptions(**options), plot)

    def validate(
        self,
        data: Source,
        target: str | None = None,
        *,
        negative: Names = None,
        drop: Names = None,
        report: str | os.PathLike[str] | None = None,
        **options: Unpack[ValidateKeywords],
    ) -> "Validation":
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
        threshold : float, optional
            Call a row positive from this probability, in place of the model's own rule.
        prevalence : float, optional
            Also give PPV and NPV at this prevalence.
        subgroup : list of str, optional
            Also score each level of these columns.
        site : str, optional
            Also score each value of this column, and pool those scores.
        seed : int
            The seed of the intervals' resamples.
        report : path, optional
            Where to write the HTML report.
        """
        from medfast.deployment.site_table import read_site_table
        from medfast.deployment.validation import validate
        from medfast.study.protocol import checked

        reading, asked = split_options(CompareOptions, target, options, ValidateKeywords)
        reading, asked = replace(reading, drop=drop), checked(asked)
        check_output(report, data, suffixes=HTML)
        table = read_site_table(self, data, reading, negative, asked.subgroup)
        result = validate(self, table, asked)
        if report is not None:
            result.save_report(report)
        return result

    def update(
        self,
        data: Source,
        target: str | None = None,
        *,
        negative: Names = None,
        drop: Names = None,
        extrapolate: bool = False,
        output: str | os.PathLike[str] | None = None,
        on_validation: Callable[["Validation"], object] | None = None,
        **options: Unpack[UpdateKeywords],
    ) -> Self:
        """A new model, whose probabilities are recalibrated to this table's site.

        It ranks patients as this one does. Its `metrics` are cross-validated on the table, and its
        `recalibration` holds the slope, the offsets and the scores from before.

        Parameters
        ----------
        data, target, positive, negative, group, time, horizon, censored, drop, missing, sheet
            As for `validate`.
        extrapolate : bool
            As for `predict`.
        folds, repeats, seed, sensitivity, threshold
            As for `train`. By default a threshold that was set for a sensitivity is set again for
            it, and one that was given stays.
        output : path, optional
            Where to save the new model.
        on_validation : callable, optional
            Called with this model's `Validation` on the table, and so with what was noticed in it.

        Examples
        --------
        >>> import medfast
        >>> table = medfast.inspect().frame
        >>> model = medfast.train(table[::2], model="naive-bayes").update(table[1::2])
        >>> round(model.metrics["observed_expected"].value, 1)
        1.0
        """
        from medfast.deployment.site_table import read_site_table
        from medfast.deployment.updating import recalibrate
        from medfast.deployment.validation import validate
        from medfast.study.protocol import checked

        reading, asked = split_options(CompareOptions, target, options, UpdateKeywords)
        reading, asked = replace(reading, drop=drop), checked(asked)
        check_output(output, data)
        check_model_name(output)
        table = read_site_table(self, data, reading, negative, None)
        if not extrapolate:
            refuse_changed_units(table.findings)
        before = validate(self, table, asked)
        if on_validation:
            on_validation(before)
        updated = recalibrate(self, table.data, before, asked)
        if output is not None:
            updated.save(output)
        return updated

    def as_estimator(self) -> "ModelClassifier":
        """The model as a fitted scikit-learn classifier, for that library's scorers and displays.

        Examples
        --------
        >>> import medfast
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> medfast.train(X, y, model="logistic").as_estimator().predict(X[::50])
        array([0, 1, 2])
        """
        from medfast.deployment.estimator import ModelClassifier

        return ModelClassifier(self)

    def show(self) -> "ModelDescription":
        """The model for people to read: its inputs, its equation or rules, and an example.

        The result prints as text, and has `to_dict`, `to_html` and `save_report`.

        Examples
        --------
        >>> import medfast
        >>> term = medfast.train(model="logistic", select=3).show().to_dict()["terms"][0]
        >>> term["odds_ratio"]["low"] < term["odds_ratio"]["high"]
        True
        """
        from medfast.deployment.showing import ModelDescription

        return ModelDescription.of(self)

    def export(self, path: str | os.PathLike[str]) -> list[Finding]:
        """Write the model in a form that needs no Python, and return what to know before sharing.

        A name that ends in .html gives a calculator: one offline page, for an additive model. One
        that ends in .onnx gives an ONNX file of an additive model, trees or the blend.
        """
        from medfast.deployment.exports import export_model

        return export_model(self, path)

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
