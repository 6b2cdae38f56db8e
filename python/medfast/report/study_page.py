"""The report of a study, arranged after the TRIPOD+AI items that data can answer."""

from collections import Counter
from functools import partial

from medfast.data.disclosure import MIN_PATIENTS
from medfast.report import cohort as tables
from medfast.report import performance, phrases, plots
from medfast.report.exhibits import Plot
from medfast.report.page import render
from medfast.stats.bootstrap import N_OUT_OF_BAG, N_RESAMPLES
from medfast.stats.metrics import METRICS
from medfast.study.results import StudyResult


def study_html(result: StudyResult) -> str:
    """One page that works offline, prints well and holds no patient's row.

    Examples
    --------
    >>> import medfast
    >>> study_html(medfast.compare(models=["logistic"])).startswith("<!DOCTYPE html>")
    True
    """
    cohort = result.cohort
    # Someone who pressed Ctrl-C has not asked to wait for more predictions.
    has_importance = result.recommended != "majority" and not result.interrupted
    important = list(result.importance.index) if has_importance else []
    risks = plots.held_out_risks(result)
    lines = performance.class_lines(risks, len(cohort.classes), cohort.positive)
    is_missing = cohort.features.isna().to_numpy()
    return render(
        "study.html",
        result=result,
        cohort=cohort,
        options=result.options,
        words=phrases,
        metric_title=METRICS[result.options.metric].title,
        hundreds=performance.hundreds(result.recommended_scores, cohort.positive),
        characteristics=tables.characteristics(cohort, important),
        missing=tables.missing_cells(cohort),
        n_missing=int(is_missing.sum()),
        n_incomplete=int(is_missing.any(axis=1).sum()),
        n_groups=None if cohort.groups is None else int(cohort.groups.max()) + 1,
        training_sizes=[len(fold.training.rows) for fold in result.design.folds],
        settings=_usual_settings(result),
        ranking=_ranking_plot(result),
        curves=performance.curve_plots(risks, f"{lines} Folds are pooled."),
        confusion=_confusion_plot(result),
        importance=_importance_plot(result) if important else None,
        min_patients=MIN_PATIENTS,
        n_left_out=N_OUT_OF_BAG,
        n_resamples=N_RESAMPLES,
    )


def _usual_settings(result: StudyResult) -> dict[str, str]:
    """For each model that was tuned, the choice that most folds made."""
    usual = {}
    for name, model in result.models.items():
        choices = Counter(
            ", ".join(
                f"{key} = {phrases.number(value) if isinstance(value, float) else value}"
                if value is not None
                else f"default {key}"
                for key, value in settings.items()
            )
            for settings in model.settings
        )
        [(choice, n_folds)] = choices.most_common(1)
        usual[name] = choice and f"{choice} ({n_folds} of {len(model.settings)} folds)"
    return usual


def _ranking_plot(result: StudyResult) -> Plot:
    caption = (
        "Blue: the best model and those that cannot be told apart from it. The majority class is "
        "a dashed line, or an arrow if it lies off the scale."
    )
    if result.is_choice:
        caption += " The diamond is the score to quote: it allows for the choice among several."
    return Plot("Ranking", caption, partial(plots.ranking, result))


def _confusion_plot(result: StudyResult) -> Plot:
    counts = "rows" if result.options.repeats == 1 else "rows, as the mean over repeats"
    caption = f"Held-out {counts}, shaded by their share of the true class."
    return Plot("Confusion", caption, partial(plots.confusion, result))


def _importance_plot(result: StudyResult) -> Plot:
    n_columns = result.cohort.features.shape[1]
    n_shown = min(len(result.importance), plots.MAX_IMPORTANCES)
    caption = (
        f"What {result.recommended} loses on held-out rows, with 95% intervals"
        + (f", for the leading {n_shown} of {n_columns:,} columns" if n_shown < n_columns else "")
        + ". Blue: the interval excludes zero. Correlated columns stand in for one another and "
        "so look less important; none of this shows a cause."
    )
    return Plot("Permutation importance", caption, partial(plots.importance, result))
