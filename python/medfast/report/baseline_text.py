"""A model beside its baseline, as plain text."""

from collections.abc import Iterator

from medfast.report.text_layout import with_interval, wrap
from medfast.stats.metrics import METRICS
from medfast.stats.net_benefit import NET_BENEFIT
from medfast.study.baseline import Baseline
from medfast.tables.wording import listed


def baseline_lines(baseline: Baseline) -> Iterator[str]:
    """The baseline's scores, and the recommended model's gains over them."""
    yield from wrap(f"The baseline is {baseline.model} on {listed(baseline.columns)} alone:")
    yield f"  {'':23}{'baseline':23}gain over it"
    for name, gain in baseline.gain.items():
        if name == NET_BENEFIT:
            title, own = f"net benefit at {baseline.threshold:.3g}", ""
        else:
            title, own = METRICS[name].title, with_interval(baseline.scores.metrics[name], name)
        yield f"  {title:23}{own:23}{gain.value:+z.3f} ({gain.low:z.3f} to {gain.high:z.3f})"
