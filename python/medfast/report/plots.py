"""The plots of a study. Curves pool the held-out predictions of the first repeat."""

from matplotlib.figure import Figure

from medfast.errors import InputError
from medfast.report import curves, incidence, phrases
from medfast.report.flow import row_flow
from medfast.report.flow_diagram import flow_diagram
from medfast.report.forest_plot import forest
from medfast.report.matrices import draw_matrices
from medfast.report.naming import named, named_groups, named_sites
from medfast.report.site_plot import site_forest
from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.study.results import StudyResult

MAX_IMPORTANCES = 15
_BASELINE = "baseline"


def flow(result: StudyResult) -> Figure:
    """Where the rows went."""
    return flow_diagram(*row_flow(named(result)))


def ranking(result: StudyResult) -> Figure:
    """Each model's ranking metric with its interval, above the score corrected for the choice."""
    metric = result.options.metric
    rows = {name: model.scores.metrics[metric] for name, model in result.models.items()}
    corrected = f"{result.recommended}, corrected", result.recommended_scores.metrics[metric]
    return forest(
        rows,
        f"{phrases.title(metric)}, with 95% interval",
        metric=metric,
        reference="majority",
        strong=[result.best, *result.tied],
        summary=corrected if result.is_choice else None,
    )


def sites(result: StudyResult) -> Figure:
    """The forest plot of the recommended model's scores at each site."""
    if result.by_site is None:
        raise InputError("this study has no sites: pass site= to compare")
    return site_forest(named_sites(result.by_site, result.cohort.codebook))


def roc(result: StudyResult) -> Figure:
    """The ROC curves of `held_out_risks`."""
    return curves.roc(held_out_risks(result), threshold_mark(result))


def precision_recall(result: StudyResult) -> Figure:
    """The precision-recall curves of `held_out_risks`."""
    return curves.precision_recall(held_out_risks(result))


def calibration(result: StudyResult) -> Figure:
    """The calibration of `held_out_risks`."""
    return curves.calibration(held_out_risks(result))


def decision_curve(result: StudyResult) -> Figure:
    """The net benefit of `held_out_risks`."""
    return curves.decision_curve(held_out_risks(result), threshold_mark(result))


def risk_groups(result: StudyResult) -> Figure:
    """The cumulative incidence in groups by the recommended model's held-out risks."""
    if not result.risk_groups:
        raise InputError("risk groups need a time and a horizon, a model, and 20 patients or more")
    return incidence.curves(named_groups(result.risk_groups, result.cohort.codebook))


def confusion(result: StudyResult) -> Figure:
    """The recommended model's confusion matrix, beside a second model's or the threshold's."""
    classes = [result.class_name(name) for name in result.cohort.classes]
    names = _shown_models(result) if len(classes) <= 5 else [result.recommended]
    matrices = {name: result.models[name].scores.confusion for name in names}
    if result.threshold:
        title = f"{result.recommended} at {result.threshold.value:.3g}"
        matrices = {
            title: result.threshold.scores.confusion,
            f"{result.recommended}, most probable class": matrices[result.recommended],
        }
    return draw_matrices(matrices, classes)


def importance(result: StudyResult) -> Figure:
    """The columns that the recommended model relies on most."""
    table = result.importance.head(MAX_IMPORTANCES)
    title = result.cohort.codebook.title
    rows = {title(name): Estimate(*values) for name, *values in table.itertuples()}
    return forest(
        rows,
        f"Worsening of {METRICS[result.options.metric].title} when the column is shuffled",
        metric="gap",
        strong=[name for name, loss in rows.items() if loss.low > 0],
    )


def held_out_risks(result: StudyResult) -> list[curves.Risks]:
    """The recommended model and its baseline or a rival; with no positive class, its classes."""
    design, outcome = result.design, result.design.outcome
    classes = [result.class_name(name) for name in outcome.classes]
    positive = None if outcome.positive is None else classes[outcome.positive]
    patients = design.data.patients_of(design.tested)

    def risks(model: str) -> list[curves.Risks]:
        source = result.baseline if result.baseline and model == _BASELINE else result.models[model]
        return curves.by_class(
            outcome.labels, source.probabilities[0], classes, positive, outcome.weights, patients
        )

    if positive is None:
        return risks(result.recommended)
    names = [result.recommended, _BASELINE] if result.baseline else _shown_models(result)
    return [line._replace(name=name) for name in names for line in risks(name)]


def threshold_mark(result: StudyResult) -> curves.Mark | None:
    """Where the recommended model's threshold lies on its curves."""
    if result.threshold is None:
        return None
    rates = result.threshold.scores.metrics
    return curves.Mark(
        result.threshold.value, rates["sensitivity"].value, rates["specificity"].value
    )


def _shown_models(result: StudyResult) -> list[str]:
    """The recommended model, and logistic regression or, if that is it, the best of the rest."""
    first = result.recommended
    others = [name for name in ("logistic", *result.models) if name not in (first, "majority")]
    return [first, *[name for name in others if name in result.models][:1]]
