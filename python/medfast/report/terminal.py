"""A study as plain text that fits 80 columns."""

import math
from collections.abc import Iterator, Sequence

from medfast.data.codebook import Codebook
from medfast.report import phrases
from medfast.report.baseline_text import baseline_lines
from medfast.report.site_text import site_lines
from medfast.report.text_layout import metric_table, paragraphs, with_interval, wrap
from medfast.stats.metrics import METRICS
from medfast.stats.operating_point import COUNTS, OperatingPoint
from medfast.stats.risk_groups import RiskGroup
from medfast.stats.scores import Scores
from medfast.study.external import ValidationResult
from medfast.study.results import StudyResult, Subgroup
from medfast.tables.wording import counted

_MAX_SELECTED = 30


def summary_lines(result: StudyResult) -> list[str]:
    """The ranking, the verdict, the recommended model's scores, and all else that was asked."""
    blocks = [
        _ranking(result),
        conclusion_lines(result),
        headline_lines(result),
        *comparison_blocks(result),
        risk_group_lines(result.risk_groups),
        prevalence_lines(result),
        *subgroup_blocks(result.recommended, result.subgroups, result.cohort.codebook),
        _selection(result),
        [line for note in result.notes for line in wrap(note, "- ")],
    ]
    return paragraphs(*blocks)


def conclusion_lines(result: StudyResult | ValidationResult) -> list[str]:
    """The verdict, and under it whatever limits the score."""
    caveats = (line for caveat in result.caveats for line in wrap(caveat, "! "))
    return [*wrap(result.verdict), *caveats]


def headline_lines(result: StudyResult) -> Iterator[str]:
    """The recommended model's scores, at its threshold if it has one."""
    threshold, positive = result.threshold, result.cohort.positive
    title = f"{result.recommended}, {phrases.how_scored(result)}"
    if follow_up := result.cohort.follow_up:
        title += f", for {result.cohort.target} {follow_up.endpoint}"
    yield from score_lines(title, result.recommended_scores, positive)
    if threshold:
        aim = f", set for a sensitivity of {threshold.sensitivity}" if threshold.sensitivity else ""
        yield ""
        yield from wrap(
            f"A row is called {positive} from a probability of {threshold.value:.3g}{aim}. "
            "Held-out rows gave:"
        )
        yield from operating_point_lines(threshold.operating_point)


def comparison_blocks(result: StudyResult) -> Iterator[Iterator[str]]:
    """The recommended model at each site and against the baseline, if those were asked for."""
    if result.by_site:
        yield site_lines(result.recommended, result.by_site)
    if result.baseline:
        yield baseline_lines(result.baseline)


def score_lines(title: str, scores: Scores, positive: str | None) -> Iterator[str]:
    """The table's metrics and, unless two classes have a positive one, each class's."""
    yield from wrap(f"{title}:" if positive is None else f"{title} (positive class: {positive}):")
    for name, estimate in scores.metrics.items():
        yield f"  {METRICS[name].title:23}{with_interval(estimate, name)}"
    if positive is None or len(scores.per_class) > 2:
        for names in (("sensitivity", "specificity", "auc"), ("ppv", "npv", "f1")):
            yield ""
            yield from metric_table("class", names, scores.per_class.items())


def risk_group_lines(groups: Sequence[RiskGroup]) -> Iterator[str]:
    """Each group's predicted risk beside the one that was observed."""
    if groups:
        yield f"{'risk group':16}{'rows':>7}  {'predicted':11}observed by the horizon"
    for group in groups:
        n_rows, observed = len(group.follow_up.times), with_interval(group.observed, "ppv")
        yield f"  {group.name:14}{n_rows:7,}  {group.predicted:<11.3f}{observed}"


def _ranking(result: StudyResult) -> Iterator[str]:
    metric = result.options.metric
    yield from wrap(f"{result.design.scheme.heading}, with 95% intervals")
    names = (metric, "auc" if metric == "accuracy" else "accuracy")
    first, second = (METRICS[name].title for name in names)
    yield f"{'model':16}{first:21}{second:21}{'behind best':15}{'time':>6}"
    for name, model in result.models.items():
        first, second = (with_interval(model.scores.metrics[key], key) for key in names)
        gap = model.difference
        behind = "" if name == result.best else f"{abs(gap.value):.3f} +-{gap.high - gap.value:.3f}"
        yield f"{name:16}{first:21}{second:21}{behind:15}{_duration(model.seconds):>6}"
    for name, reason in result.unfinished.items():
        yield from wrap(reason, f"{name:16}")


def operating_point_lines(point: OperatingPoint) -> Iterator[str]:
    """The two-by-two table and the likelihood ratios."""
    for name in COUNTS:
        yield f"  {name.replace('_', ' '):23}{phrases.count(getattr(point, name))}"
    for sign, ratio in (("+", point.lr_positive), ("-", point.lr_negative)):
        value, low, high = (phrases.ratio(end).replace("∞", "inf") for end in vars(ratio).values())
        text = "not estimated" if math.isnan(ratio.value) else f"{value} ({low}-{high})"
        yield f"  {'likelihood ratio ' + sign:23}{text}"


def prevalence_lines(result: StudyResult | ValidationResult) -> Iterator[str]:
    """The predictive values at another prevalence, if one was named."""
    if at := result.at_prevalence:
        where = " and that threshold" if result.threshold else ""
        yield f"At a prevalence of {at.prevalence:g}{where}:"
        yield f"  {'PPV':23}{with_interval(at.ppv, 'ppv')}"
        yield f"  {'NPV':23}{with_interval(at.npv, 'npv')}"


def subgroup_blocks(
    model: str, subgroups: Sequence[Subgroup], codebook: Codebook
) -> Iterator[list[str]]:
    """A table for each column that gave subgroups."""
    for column in dict.fromkeys(subgroup.column for subgroup in subgroups):
        levels = [subgroup for subgroup in subgroups if subgroup.column == column]
        names = ("auc", "sensitivity", "specificity")
        if levels[0].events is None:
            names = ("auc", "accuracy", "balanced_accuracy")
        lines = wrap(f"{model} by {codebook.title(column)}:")
        heading, *rows = metric_table("", names, [("", level.scores.metrics) for level in levels])
        lines.append(heading)
        for level, row in zip(levels, rows, strict=True):
            size = f"{level.rows:,} rows"
            if level.events is not None:
                ratio = with_interval(
                    level.scores.metrics["observed_expected"], "observed_expected"
                )
                size += f", {counted(level.events, 'event')}; observed/expected {ratio}"
            name = codebook.level(column, level.level)
            lines += [*wrap(f"{name} ({size})", "  "), row]
        yield lines


def _selection(result: StudyResult) -> Iterator[str]:
    if result.selection is not None:
        chosen = [f"{name} {count}" for name, count in result.selection.items() if count]
        rest = len(chosen) - _MAX_SELECTED
        listed = ", ".join(chosen[:_MAX_SELECTED]) + (f", and {rest:,} more" if rest > 0 else "")
        yield f"Times chosen, in {counted(len(result.design.folds), 'training fold')}:"
        yield from wrap(listed, "  ")


def _duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 0.995 else 1 if seconds < 99 else 0}f}s"
