"""The plots of a study. Curves pool the held-out predictions of the first repeat."""

from matplotlib.figure import Figure

from medfast.evaluation.intervals import Estimate
from medfast.evaluation.metrics import TITLES
from medfast.evaluation.results import Comparison
from medfast.report import curves, wording
from medfast.report.forest import forest
from medfast.report.matrices import draw_matrices

MAX_IMPORTANCES = 15


def ranking(result: Comparison) -> Figure:
    """Each model's ranking metric with its interval, above the score corrected for the choice."""
    metric = result.options.metric
    rows = {name: model.scores.metrics[metric] for name, model in result.models.items()}
    return forest(
        rows,
        f"{wording.title(metric)}, with 95% interval",
        metric=metric,
        reference="majority",
        strong=[result.best, *result.tied],
        summary=("best, corrected", result.best_scores.metrics[metric]),
    )


def roc(result: Comparison) -> Figure:
    """The ROC curves of `held_out_risks`."""
    return curves.roc(held_out_risks(result))


def precision_recall(result: Comparison) -> Figure:
    """The precision-recall curves of `held_out_risks`."""
    return curves.precision_recall(held_out_risks(result))


def calibration(result: Comparison) -> Figure:
    """The calibration of `held_out_risks`."""
    return curves.calibration(held_out_risks(result))


def decision_curve(result: Comparison) -> Figure:
    """The net benefit of `held_out_risks`."""
    return curves.decision_curve(held_out_risks(result))


def confusion(result: Comparison) -> Figure:
    """The best model's confusion matrix, beside logistic regression's and the threshold's."""
    classes = result.cohort.classes
    names = _shown_models(result) if len(classes) <= 5 else [result.best]
    matrices = {name: result.models[name].scores.confusion for name in names}
    if result.threshold:
        matrices[f"{result.best} at the threshold"] = result.threshold.scores.confusion
    return draw_matrices(matrices, classes)


def importance(result: Comparison) -> Figure:
    """The columns that the best model relies on most."""
    table = result.importance.head(MAX_IMPORTANCES)
    rows = {name: Estimate(*values) for name, *values in table.itertuples()}
    return forest(
        rows,
        f"Worsening of {TITLES[result.options.metric]} when the column is shuffled",
        metric="gap",
        strong=[name for name, loss in rows.items() if loss.low > 0],
    )


def held_out_risks(result: Comparison) -> list[curves.Risks]:
    """The best model beside logistic regression or, with no positive class, its classes."""
    cohort = result.cohort

    def risks(model: str) -> list[curves.Risks]:
        probabilities = result.models[model].probabilities[0]
        return curves.by_class(cohort.labels, probabilities, cohort.classes, cohort.positive)

    if cohort.positive is None:
        return risks(result.best)
    return [line._replace(name=name) for name in _shown_models(result) for line in risks(name)]


def _shown_models(result: Comparison) -> list[str]:
    """The best model, and logistic regression or, if that is the best, the runner-up."""
    others = [n for n in ("logistic", *result.models) if n not in (result.best, "majority")]
    return [result.best, *[name for name in others if name in result.models][:1]]
