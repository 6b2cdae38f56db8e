import numpy as np
import pandas as pd
import pytest

from medfast.report import charts
from medfast.report.canvas import to_svg
from medfast.report.matrices import draw_matrices

TABLE = pd.DataFrame({"pulse": [60, 70, 80, 90, 100.0], "constant": 1.0})
Y = np.array([0, 0, 0, 1, 1])


def test_bars_show_means_and_a_series_may_lack_rows():
    figure = charts.bars({"reported": {"b": 0.9}, "ours": {"a": [0.5, 0.7], "b": 0.8}}, "Accuracy")
    [axes] = figure.axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = [(names[round(bar.get_center()[1])], bar.get_width()) for bar in axes.patches]
    assert drawn == [("b", 0.9), ("a", pytest.approx(0.6)), ("b", 0.8)]


def test_true_classes_are_the_confusion_matrixs_rows():
    [axes] = draw_matrices({"model": [[5, 1], [2.5, 7]]}, ["well", "ill"]).axes
    cells = {text.get_text(): text.get_position() for text in axes.texts}
    assert cells == {"5": (0, 0), "1": (1, 0), "2.5": (0, 1), "7": (1, 1)}
    assert (axes.get_ylabel(), axes.yaxis_inverted()) == ("True", True)


def test_histograms_stack_every_row():
    for axes in charts.histograms(TABLE, Y, ["well", "ill"]).axes:
        assert [stairs.get_data().values.sum() for stairs in axes.patches] == [3, 5]


def test_box_plots_span_each_classs_quartiles():
    axes = charts.box_plots(TABLE, Y, ["well", "ill"]).axes[0]
    spans = [tuple(box.get_path().get_extents().intervaly) for box in axes.patches]
    assert spans == [(65, 75), (92.5, 97.5)]


def test_a_plot_is_the_same_every_time():
    curve = {"model": (Y == 1, TABLE["pulse"])}
    first, second = (to_svg(charts.roc(curve)) for _ in range(2))
    assert first == second
    assert "model (1.000)" in first
