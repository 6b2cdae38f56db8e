import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from medfast.report.matrices import draw_matrices

NAMES = {
    "words": "Poorly differentiated invasive ductal carcinoma, grade {}",
    "joined": "MYOCARDIAL_INFARCTION_WITH_ELEVATION_{}",
    "short": "type {}",
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n_classes", "n_panels"), [(2, 1), (2, 3), (5, 2), (15, 1), (60, 1)])
def test_no_label_overprints_another_or_leaves_the_figure(name, n_classes, n_panels):
    classes = [NAMES[name].format(number) for number in range(n_classes)]
    titles = [f"decision-table, most probable class {n}" for n in range(n_panels)]
    figure = draw_matrices(dict.fromkeys(titles, np.eye(n_classes)), classes)
    FigureCanvasAgg(figure).draw()
    labels = []
    for axes in figure.axes:
        rows = [label.get_text() for label in axes.get_yticklabels()]
        assert len(set(rows)) == len(rows)
        labels += [*axes.get_xticklabels(), *axes.get_yticklabels(), axes.title]
        labels += [axes.xaxis.label, axes.yaxis.label]
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
