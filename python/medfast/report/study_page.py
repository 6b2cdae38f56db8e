"""The report of a study, arranged after the TRIPOD+AI items that data can answer."""

from functools import partial

from medfast.report import cohort as tables
from medfast.report import incidence, methods, model_words, performance, phrases, plots
from medfast.report.curves import shown_classes
from medfast.report.description import Description
from medfast.report.exhibits import Plot
from medfast.report.model_sections import ModelSections
from medfast.report.naming import named, named_groups
from medfast.report.page import Page, render_page
from medfast.report.site_plot import site_exhibits
from medfast.report.withholding import shareable
from medfast.stats.bootstrap import N_OUT_OF_BAG, N_RESAMPLES
from medfast.stats.metrics import METRICS
from medfast.study.results import StudyResult
from medfast.tables.audit.adequacy import Adequacy


def study_page(study: StudyResult) -> Page:
    """One page that works offline, prints well and holds no patient's row.

    Examples
    --------
    >>> import medfast
    >>> study_page(medfast.compare(models=["logistic"])).html.startswith("<!DOCTYPE html>")
    True
    """
    result = named(shareable(study))
    cohort = result.cohort
    # Someone who pressed Ctrl-C has not asked to wait for more predictions.
    has_importance = result.recommended != "majority" and not result.interrupted
    important = list(study.importance.index) if has_importance else []
    risks = plots.held_out_risks(result)
    positive = cohort.positive and result.class_name(cohort.positive)
    lines = performance.class_lines(risks, len(cohort.classes), positive)
    pooled = " Folds are pooled." * (len(result.design.first_repeat) > 1)
    is_missing = cohort.features.isna().to_numpy()
    model = _final_model(study)
    return render_page(
        "study.html",
        result=result,
        cohort=cohort,
        options=result.options,
        words=phrases,
        labels=cohort.codebook,
        class_name=result.class_name,
        metric_title=METRICS[result.options.metric].title,
        hundreds=performance.hundreds(
            result.recommended_scores, cohort.positive, result.class_name
        ),
        flow=Plot(
            "Flow of the rows",
            "From the table to those that were scored.",
            partial(plots.flow, result),
        ),
        characteristics=tables.characteristics(cohort, important),
        missing=tables.missing_cells(cohort),
        n_missing=int(is_missing.sum()),
        n_incomplete=int(is_missing.any(axis=1).sum()),
        n_groups=None if cohort.groups is None else int(cohort.groups.max()) + 1,
        training_sizes=[len(fold.training.rows) for fold in result.design.folds],
        methods=methods,
        adequacy=Adequacy.of(cohort),
        shown_classes=[
            cohort.classes[i] for i in shown_classes(cohort.labels, result.design.outcome.positive)
        ],
        ranking=_ranking_plot(result),
        curves=performance.curve_plots(risks, lines + pooled, plots.threshold_mark(result)),
        sites=result.by_site and site_exhibits(result.by_site),
        confusion=_confusion_plot(result),
        risk_groups=incidence.exhibits(named_groups(result.risk_groups, cohort.codebook)),
        importance=_importance_plot(study) if important else None,
        model_overview=model and model_words.overview(model),
        model_sections=model and list(ModelSections(model, is_page=True)),
        n_left_out=N_OUT_OF_BAG,
        n_resamples=N_RESAMPLES,
    )


def _final_model(study: StudyResult) -> Description | None:
    """The model that `train` would save. It saves none that is no better than chance, unasked."""
    is_useful = study.outcome != "no_better_than_majority" and not study.interrupted
    return Description.of_study(study) if is_useful or study.final_fit else None


def _ranking_plot(result: StudyResult) -> Plot:
    caption = (
        "Blue: the best model and those that cannot be told apart from it. The majority class is "
        "a dashed line, or an arrow if it lies off the scale."
    )
    if result.is_choice:
        caption += " The diamond is the score to quote: it allows for the choice among several."
    return Plot("Ranking", caption, partial(plots.ranking, result))


def _confusion_plot(result: StudyResult) -> Plot:
    counts = "rows" if len(result.folds) == 1 else "rows, as the mean over repeats"
    caption = f"Held-out {counts}, shaded by their share of the true class."
    if result.design.outcome.weights is not None:
        caption += " Rows are weighted to allow for censoring."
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
