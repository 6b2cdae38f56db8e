"""`compare`, and the study that it returns."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from medfast.files import HTML, check_output, write_html
from medfast.options import CompareKeywords, CompareOptions, Target, split_options
from medfast.report.export import check_export, export_page
from medfast.report.terminal import summary_lines
from medfast.study.assessment import assess
from medfast.study.baseline import baseline_dataset
from medfast.study.cross_validation import Progress
from medfast.study.protocol import checked, dataset_of, learners_of, scheme_of
from medfast.study.results import StudyResult
from medfast.study.run import run
from medfast.study.sites import site_keys
from medfast.study.subgroups import subgroup_levels
from medfast.tables.audit.adequacy import Adequacy
from medfast.tables.audit.inspection import read_cohort
from medfast.tables.names import find_columns
from medfast.tables.reading import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study(StudyResult):
    """What `compare` found. `StudyResult` lists the attributes; this adds the ways to show them."""

    def to_frame(self) -> pd.DataFrame:
        """A row per model, best first: each metric with `_low` and `_high`, or else an `error`."""
        rows: dict[str, dict[str, Any]] = {}
        for name, model in self.models.items():
            estimates = model.scores.metrics | {"difference": model.difference}
            rows[name] = {
                metric + suffix: number
                for metric, estimate in estimates.items()
                for suffix, number in zip(
                    ("", "_low", "_high"), vars(estimate).values(), strict=True
                )
            } | {"seconds": model.seconds, "error": None}
        rows |= {name: {"error": reason} for name, reason in self.unfinished.items()}
        return pd.DataFrame(rows.values(), pd.Index(rows, name="model"))

    def to_dict(self) -> dict[str, Any]:
        """What `medfast compare --json` prints."""
        models = {
            name: model.scores.to_dict()
            | {
                "difference": model.difference.to_dict(),
                "settings": model.settings,
                "seconds": model.seconds,
            }
            for name, model in self.models.items()
        }
        best, recommended = self.best_scores.to_dict(), self.recommended_scores.to_dict()
        threshold, at = self.threshold, self.at_prevalence
        return self.cohort.to_dict() | {
            "metric": self.options.metric,
            "scheme": self.design.scheme.description,
            "folds": len(self.design.first_repeat),
            "repeats": len(self.folds),
            "tested_rows": len(self.design.tested),
            "seed": self.options.seed,
            "models": models | {name: {"error": why} for name, why in self.unfinished.items()},
            "best": self.best,
            "best_metrics": best["metrics"],
            "best_per_class": best["per_class"],
            "recommended": self.recommended,
            "recommended_metrics": recommended["metrics"],
            "recommended_per_class": recommended["per_class"],
            "outcome": self.outcome,
            "verdict": self.verdict,
            "caveats": self.caveats,
            "tied": self.tied,
            "threshold": threshold and threshold.to_dict(),
            "at_prevalence": at and at.to_dict(),
            "subgroups": [subgroup.to_dict() for subgroup in self.subgroups],
            "sample_size": Adequacy.of(self.cohort).to_dict(),
            **self.comparisons(),
            "risk_groups": [group.to_dict() for group in self.risk_groups],
            "selection": self.selection,
            "notes": self.notes,
            "versions": self.versions,
            "interrupted": self.interrupted,
        }

    def comparisons(self) -> dict[str, Any]:
        """The keys `sites`, `pooled` and `baseline` of `to_dict`."""
        return site_keys(self.by_site) | {"baseline": self.baseline and self.baseline.to_dict()}

    def to_html(self) -> str:
        """The report: one page that works offline and holds no patient's row."""
        from medfast.report.study_page import study_page

        return study_page(self).html

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to an HTML file."""
        write_html(path, self.to_html())

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the report's figures as PDF and PNG, and the whole of it as a Word file.

        This needs the extra `word`, and overwrites nothing. It returns the files' paths.
        """
        from medfast.report.study_page import study_page

        check_export(folder)
        return export_page(study_page(self), folder)

    def plot_flow(self) -> "Figure":
        """The flow diagram of the rows."""
        return self._plot("flow")

    def plot_ranking(self) -> "Figure":
        """Each model's ranking metric, with its interval."""
        return self._plot("ranking")

    def plot_roc(self) -> "Figure":
        """ROC curves."""
        return self._plot("roc")

    def plot_precision_recall(self) -> "Figure":
        """Precision against recall."""
        return self._plot("precision_recall")

    def plot_calibration(self) -> "Figure":
        """Observed against predicted probabilities."""
        return self._plot("calibration")

    def plot_decision_curve(self) -> "Figure":
        """Net benefit against the threshold probability."""
        return self._plot("decision_curve")

    def plot_risk_groups(self) -> "Figure":
        """With a horizon, the cumulative incidence in groups by predicted risk."""
        return self._plot("risk_groups")

    def plot_confusion(self) -> "Figure":
        """Confusion matrices."""
        return self._plot("confusion")

    def plot_sites(self) -> "Figure":
        """The forest plot of a study by site."""
        return self._plot("sites")

    def plot_importance(self) -> "Figure":
        """The recommended model's `importance`."""
        return self._plot("importance")

    def _plot(self, name: str) -> "Figure":
        from medfast.report import plots

        return getattr(plots, name)(self)

    def _repr_html_(self) -> str:
        from medfast.report.page import in_frame

        return in_frame(self.to_html())

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self))


def compare(
    data: Source | None = None,
    target: Target = None,
    *,
    report: str | os.PathLike[str] | None = None,
    export: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[CompareKeywords],
) -> Study:
    """Cross-validate models on a table, and rank them with 95% intervals.

    Imputation, scaling, selection, tuning, calibration and thresholds are learned inside each
    training fold. After Ctrl-C the study holds the models that had finished.

    Parameters
    ----------
    data : path, data frame or array, optional
        By default, the breast-cancer table that scikit-learn bundles. `compare(X, y)` works too.
    target, positive, group, drop, keep, missing, sheet
        As for `inspect`, which has further options.
    models : list of str, or dict, optional
        The models to run beside `majority` and `logistic`. By default, all that suit the table.
        A dictionary, alone or in the list, names scikit-learn classifiers of your own.
    folds, repeats, seed : int, by default 5, 1 and 0
        Stratified folds that keep a patient's rows together, and how often they are drawn.
    site : str, optional
        In place of folds, leave out each value of this column in turn. It is no predictor.
    split_at : str, optional
        In place of folds, `"COL=VALUE"` trains on the rows before that date or number, and tests
        on the rest.
    baseline : list of str, optional
        Give the recommended model's gain over the same kind of model on these columns alone.
    metric : str
        What models are tuned and ranked by: "auc", "accuracy", "balanced_accuracy", "f1", "brier",
        "log_loss", "sensitivity", "specificity" or, with a horizon, "c_index".
    select : int, optional
        Keep this many columns, chosen by `ConsensusSelector`.
    sensitivity : float, optional
        Score the recommended model at a threshold that is set to reach this sensitivity.
    threshold : float, optional
        Or score it when a row is called positive from this probability.
    prevalence : float, optional
        Also give PPV and NPV at this prevalence.
    subgroup : list of str, optional
        Also score the recommended model on each level of these columns.
    time_limit : float, optional
        Stop a model once its folds have taken this many seconds in all.
    report : path, optional
        Where to write the HTML report.
    export : path, optional
        A folder for the report's figures as PDF and PNG, and its text and tables as a Word file.
    scheduler : str, optional
        The address of a Dask scheduler to run the fits on.
    n_threads : int, optional
        By default, all that the process may use. Results do not depend on it.
    progress : callable, optional
        Called with the fraction of the fits that is done, and the model that is being fitted.

    Examples
    --------
    >>> study = compare(models=["knn"])
    >>> study.best, round(study.best_scores.metrics["auc"].value, 2)
    ('logistic', 0.99)
    """
    table_options, study_options = split_options(CompareOptions, target, options)
    study_options = checked(study_options)
    learners = learners_of(study_options, has_times=table_options.time is not None)
    check_output(report, data, table_options.labels, suffixes=HTML)
    check_export(export)
    cohort = read_cohort(data, table_options, study_options.folds)
    columns = find_columns(study_options.subgroup, list(cohort.frame), "--subgroup")
    levels = list(subgroup_levels(cohort.frame, columns))
    dataset, baseline = dataset_of(cohort), baseline_dataset(cohort, study_options)
    scheme = scheme_of(study_options, dataset)
    ranked = run(dataset, scheme, learners, study_options, progress, baseline=baseline)
    study = Study(**vars(assess(cohort, ranked, study_options, levels)))
    if report is not None:
        study.save_report(report)
    if export is not None:
        study.export(export)
    return study
