"""A validation, and a recalibration, as plain text that fits 80 columns."""

import math
from collections.abc import Iterator

from medfast.report import terminal
from medfast.report.site_text import site_lines
from medfast.report.text_layout import paragraphs, with_interval, wrap
from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.study.external import ValidationResult
from medfast.tables.wording import counted

_MAX_SHIFTS = 20


def validation_lines(result: ValidationResult) -> list[str]:
    """The conclusion, the scores, all else that was asked, and the columns that have shifted."""
    title = f"{result.model} on {counted(len(result.labels), 'row')}"
    title += f", for {result.target} {result.follow_up.endpoint}" if result.follow_up else ""
    return paragraphs(
        terminal.conclusion_lines(result),
        terminal.score_lines(title, result.scores, result.positive),
        _expected(result),
        _at_threshold(result),
        terminal.risk_group_lines(result.risk_groups),
        terminal.prevalence_lines(result),
        site_lines(result.model, result.by_site) if result.by_site else (),
        *terminal.subgroup_blocks(result.model, result.subgroups, result.codebook),
        _shifts(result),
        [line for note in result.notes for line in wrap(note, "- ")],
    )


def before_and_after(before: dict[str, Estimate], after: dict[str, Estimate]) -> Iterator[str]:
    """A model's scores at a site, beside those of its recalibration."""
    yield f"  {'':23}{'before':25}after, cross-validated"
    for name in before:
        old, new = (with_interval(metrics[name], name) for metrics in (before, after))
        yield f"  {METRICS[name].title:23}{old:25}{new}"


def _expected(result: ValidationResult) -> Iterator[str]:
    names = [name for name in ("auc", "accuracy", "brier") if name in result.expected]
    if before := [f"{METRICS[name].title} {result.expected[name].value:.3f}" for name in names]:
        yield f"Cross-validated in training: {', '.join(before)}."


def _at_threshold(result: ValidationResult) -> Iterator[str]:
    if result.operating_point:
        called = f"A row is called {result.positive} from a probability of {result.threshold:.3g}:"
        yield from wrap(called)
        yield from terminal.operating_point_lines(result.operating_point)
    if utility := result.utility:
        yield f"Net benefit at a threshold of {utility.threshold:.3g}, in true positives per row:"
        for policy, net in (("the model", utility.model), ("treating everyone", utility.everyone)):
            yield f"  {policy:23}{net.value:z.3f} ({net.low:z.3f} to {net.high:z.3f})"


def _shifts(result: ValidationResult) -> Iterator[str]:
    row = "{:16} {:16} {:16} {:>10} {:>8} {:>8}".format
    shifted = sorted((s for s in result.shifts if s.size >= 1), key=lambda s: -s.size)
    if shifted:
        yield row("shifted column", "training", "here", "difference", "missing", "outside")
    for shift in shifted[:_MAX_SHIFTS]:
        shares = f"{shift.missing_current:.0%}", f"{shift.outside:.0%}"
        difference = "–" if math.isnan(shift.difference) else f"{shift.difference:+.2f}"
        yield row(shift.column, shift.training, shift.current, difference, *shares)
    if len(shifted) > _MAX_SHIFTS:
        yield f"and {len(shifted) - _MAX_SHIFTS:,} more"
