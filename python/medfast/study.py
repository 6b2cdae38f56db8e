"""`compare`, and the study that it returns."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from inspect import signature
from typing import TYPE_CHECKING, Any

import pandas as pd

from medfast.evaluation.comparison import run_comparison
from medfast.evaluation.crossvalidation import Progress
from medfast.evaluation.options import Options
from medfast.evaluation.results import Comparison
from medfast.evaluation.summary import summary_lines
from medfast.files import check_output, write_text
from medfast.options import Missing, Names, TableOptions
from medfast.tables.audit.cohort import Cohort
from medfast.tables.audit.inspection import read_cohort
from medfast.tables.names import find_columns, split
from medfast.tables.reading import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Study(Comparison):
    """What `compare` found. `Comparison` lists the attributes; this adds the ways to show them."""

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
        best, threshold, at = self.best_scores.to_dict(), self.threshold, self.at_prevalence
        return self.cohort.to_dict() | {
            **{name: vars(self.options)[name] for name in ("metric", "folds", "repeats", "seed")},
            "models": models | {name: {"error": why} for name, why in self.unfinished.items()},
            "best": self.best,
            "best_metrics": best["metrics"],
            "best_per_class": best["per_class"],
            "outcome": self.outcome,
            "verdict": self.verdict,
            "tied": self.tied,
            "threshold": threshold and _with_scores(threshold),
            "at_prevalence": at and asdict(at) | {"ppv": at.ppv.to_dict(), "npv": at.npv.to_dict()},
            "subgroups": [_with_scores(subgroup) for subgroup in self.subgroups],
            "selection": self.selection,
            "notes": self.notes,
            "versions": self.versions,
            "interrupted": self.interrupted,
        }

    def to_html(self) -> str:
        """The report: one page that works offline and holds no patient's row."""
        from medfast.report.study import study_html

        return study_html(self)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to an HTML file."""
        write_text(path, self.to_html())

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

    def plot_confusion(self) -> "Figure":
        """Confusion matrices."""
        return self._plot("confusion")

    def plot_importance(self) -> "Figure":
        """The best model's `importance`."""
        return self._plot("importance")

    def _plot(self, name: str) -> "Figure":
        from medfast.report import plots

        return getattr(plots, name)(self)

    def _repr_html_(self) -> str:
        import html

        # A frame keeps the report's styles out of the notebook.
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" sandbox style="width:100%;height:45em;border:0"></iframe>'

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self))


def compare(
    data: Source | None = None,
    target: str | None = None,
    *,
    positive: Names = None,
    group: str | None = None,
    drop: Names = None,
    keep: Names = None,
    missing: Missing = None,
    sheet: str | None = None,
    models: Names = None,
    folds: int = 5,
    repeats: int = 1,
    seed: int = 0,
    metric: str = "auc",
    select: int | None = None,
    sensitivity: float | None = None,
    prevalence: float | None = None,
    subgroup: Names = None,
    time_limit: float | None = None,
    report: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Study:
    """Cross-validate models on a table, and rank them with 95% intervals.

    Imputation, scaling, selection, tuning, calibration and thresholds are learned inside each
    training fold. After Ctrl-C the study holds the models that had finished.

    Parameters
    ----------
    data : path or data frame, optional
        By default, the breast-cancer table that scikit-learn bundles.
    target, positive, group, drop, keep, missing, sheet
        As for `inspect`.
    models : list of str, optional
        The models to run beside `majority` and `logistic`. By default, all that suit the table.
    folds, repeats, seed : int
        Stratified folds that keep a patient's rows together, and how often they are drawn.
    metric : str
        What models are tuned and ranked by: "auc", "accuracy", "balanced_accuracy", "f1", "brier",
        "sensitivity" or "specificity".
    select : int, optional
        Keep this many columns, chosen by `ConsensusSelector`.
    sensitivity : float, optional
        Also score the best model at a threshold that is set to reach this sensitivity.
    prevalence : float, optional
        Also give PPV and NPV at this prevalence.
    subgroup : list of str, optional
        Also score the best model on each level of these columns.
    time_limit : float, optional
        Stop a model once its folds have taken this many seconds in all.
    report : path, optional
        Where to write the HTML report.
    scheduler : str, optional
        The address of a Dask scheduler to run the fits on.
    n_threads : int, optional
        By default, all that the process may use. Results do not depend on it.
    progress : callable, optional
        Called with the share of the fits that is done, and the model that is being fitted.

    Examples
    --------
    >>> study = compare(models=["knn"])
    >>> study.best, round(study.best_scores.metrics["auc"].value, 2)
    ('logistic', 0.99)
    """
    cohort, options = open_study(locals(), report)
    options = replace(
        options, subgroups=tuple(find_columns(subgroup, list(cohort.frame), "--subgroup"))
    )
    study = Study(**vars(run_comparison(cohort, options, progress)))
    if report is not None:
        study.save_report(report)
    return study


def open_study(
    arguments: Mapping[str, Any], output: str | os.PathLike[str] | None, only: str | None = None
) -> tuple[Cohort, Options]:
    """Check the `arguments` of `compare` or `train`, and then read their table.

    Each goes to `Options` or `inspect`, whichever has its name. `only` is a model to run alone.
    """

    def taken_by(function: Callable[..., object], **settled: Any) -> dict[str, Any]:
        names = signature(function).parameters
        return {name: value for name, value in arguments.items() if name in names} | settled

    named = None if arguments["models"] is None else ("logistic", *split(arguments["models"]))
    options = Options(**taken_by(Options, models=named if only is None else (only,)))
    check_output(output, arguments["data"])
    return read_cohort(
        arguments["data"], TableOptions(**taken_by(TableOptions)), options.folds
    ), options


def _with_scores(part: Any) -> dict[str, Any]:
    fields = dict(vars(part))
    scores = fields.pop("scores")
    return fields | scores.to_dict()
