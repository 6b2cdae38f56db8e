"""A picture of a fitted decision tree."""

from collections import defaultdict

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from medfast.models.checks import check_int
from medfast.models.columns import column_names
from medfast.models.trees.decision_tree import Branch, DecisionTreeClassifier, largest_of
from medfast.report.canvas import FULL, MUTED, canvas, colour, plain, styled

MAX_ROWS = 200
ROW_HEIGHT, LEVEL_WIDTH = 0.4, 1.75  # inches
BOX_SHARE = 0.52  # of a level's width; the rest holds the tests


@styled
def plot_tree(tree: DecisionTreeClassifier, max_depth: int | None = 4) -> Figure:
    """Draw a fitted tree from left to right, down to `max_depth`.

    A leaf has the colour of its class, deeper where it is purer. A node whose subtree is not shown
    has a dashed edge. The picture holds at most 200 leaves; `tree.rules()` has them all.

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[30], [40], [60]], ["well", "well", "ill"])
    >>> plot_tree(tree).savefig("tree.png")  # doctest: +SKIP
    """
    depth_limit = None if max_depth is None else check_int("max_depth", max_depth)
    branches = list(tree.branches(depth_limit, digits=6))
    parents = {branch.parent for branch in branches}
    ends = [branch.node for branch in branches if branch.node not in parents]
    if len(ends) > MAX_ROWS:
        raise ValueError(
            f"{len(ends):,} leaves are too many to draw (at most {MAX_ROWS}): "
            "lower max_depth, prune the tree or read its rules()"
        )
    heights = _heights(branches, ends)
    span = max(branch.depth for branch in branches) + BOX_SHARE + 0.04
    figure, axes = canvas(max(LEVEL_WIDTH * span, FULL / 4), 0.2 + ROW_HEIGHT * len(ends))
    axes.set(xlim=(-0.02, span), ylim=(len(ends) - 0.5, -0.5))
    axes.set_axis_off()

    names = column_names(tree)
    for node, parent, depth, test in branches:
        height, counts = heights[node], tree.class_counts_[node]
        if node in parents:
            title = _two_lines(names[tree.feature_[node]])
        else:
            title = f"{plain(tree.classes_[counts.argmax()], 16)}\n{largest_of(counts, ',')}"
        purity = counts.max() / counts.sum()
        face = "white" if node in parents else to_rgba(colour(counts.argmax()), 0.4 * purity**2)
        cut_off = node not in parents and tree.feature_[node] >= 0
        axes.barh(
            height,
            BOX_SHARE,
            0.84,
            depth,
            color=face,
            edgecolor=MUTED,
            linewidth=0.6,
            linestyle="--" if cut_off else "-",
        )
        axes.text(depth + BOX_SHARE / 2, height, title, ha="center", va="center", size=7)
        if node > 0:
            start = depth - 1 + BOX_SHARE
            axes.plot(
                [start, start + 0.04, start + 0.04, depth],
                [heights[parent], heights[parent], height, height],
                color=MUTED,
                linewidth=0.7,
            )
            axes.text(start + 0.07, height - 0.04, _two_lines(test), va="bottom", size=6.5)
    return figure


def _heights(branches: list[Branch], ends: list[int]) -> dict[int, float]:
    """Each end has a row of its own, and a parent stands midway between its outer children."""
    heights = {node: float(row) for row, node in enumerate(ends)}
    below: dict[int, list[float]] = defaultdict(list)
    for node, parent, _, _ in reversed(branches):
        if node in below:
            heights[node] = (below[node][0] + below[node][-1]) / 2
        below[parent].append(heights[node])
    return heights


def _two_lines(text: str, width: int = 15) -> str:
    if len(text) <= width:
        return plain(text)
    gap = max(text.rfind(mark, width // 3, width) for mark in " _") + 1 or width
    return f"{plain(text[:gap].rstrip())}\n{plain(text[gap:], width)}"
