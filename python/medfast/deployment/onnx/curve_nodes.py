"""An additive model's scores."""

import numpy as np

from medfast.deployment.onnx.builder import Tensor
from medfast.models.linear.curves import Curves


def curve_scores(inputs: Tensor, curves: Curves) -> Tensor:
    """As `Curves.scores`."""
    is_known = inputs.is_known()
    known, scores = is_known.choose(inputs, 0.0), inputs.graph.constant(curves.intercepts)
    # Rows × columns × scores. `MatMul` would be fused with a scalar factor, in float32.
    terms = known.unsqueeze(2) * (curves.slopes.T if curves.slopes.size else [0.0])
    if len(curves.knots):
        terms += _interpolated(known, curves)
    blanks = curves.missing if curves.missing.size else np.zeros_like(curves.intercepts)
    return scores + is_known.unsqueeze(2).choose(terms, blanks).sum(axis=1)


def _interpolated(inputs: Tensor, curves: Curves) -> Tensor:
    """Rows × columns × scores. Knots may be neighbouring doubles, whose slope would overflow."""
    graph = inputs.graph
    # A column without knots gets one, at which it adds nothing.
    bare = curves.starts[:-1][np.diff(curves.starts) == 0]
    knots, values = np.insert(curves.knots, bare, 0), np.insert(curves.values, bare, 0, axis=0)
    counts = np.diff(curves.starts).clip(min=1).astype(np.int64)
    lasts = counts.cumsum() - 1
    firsts = lasts - counts + 1
    widths, rises = np.diff(knots, append=0), np.diff(values, axis=0, append=0)
    widths[lasts], rises[lasts] = 1, 0

    x, all_knots = inputs.clip(knots[firsts], knots[lasts]), graph.constant(knots)
    # A binary search for the last knot that is not above x.
    below, last = graph.constant(firsts), graph.constant(lasts)
    for power in reversed(range(int(counts.max()).bit_length())):
        probe = (below + 2**power).apply("Min", last)
        below = all_knots[probe].apply("Greater", x).choose(below, probe)
    shares = (x - all_knots[below]) / graph.constant(widths)[below]
    return graph.constant(values)[below] + graph.constant(rises)[below] * shares.unsqueeze(2)
