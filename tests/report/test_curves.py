import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.integrate import trapezoid
from sklearn.metrics import average_precision_score, roc_auc_score

from medfast.report import curves


def draw(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    risks = rng.beta(1, 2, n_rows)
    return rng.random(n_rows) < risks, risks


def line(figure):
    [drawn] = [line for line in figure.axes[0].lines if line.get_label() == "model"]
    return drawn.get_data()


def test_thinned_curves_keep_their_areas():
    events, risks = draw(150_000)
    series = [curves.Risks("model", events, risks)]
    x, y = line(curves.roc(series))
    assert len(x) < 1000
    assert trapezoid(y, x) == pytest.approx(roc_auc_score(events, risks), abs=1e-3)
    recall, precision = line(curves.precision_recall(series))
    area = -np.sum(np.diff(recall) * precision[:-1])
    assert area == pytest.approx(average_precision_score(events, risks), abs=2e-3)


def test_net_benefit_follows_its_definition():
    events, risks = draw(200)
    risks, thresholds = risks.round(1), np.array([0.1, 0.35, 0.5])
    expected = [
        np.mean(events & (risks >= t)) - np.mean(~events & (risks >= t)) * t / (1 - t)
        for t in thresholds
    ]
    assert curves.net_benefit(events, risks, thresholds) == pytest.approx(expected)


def test_a_weight_counts_as_so_many_rows():
    events, risks = draw(400)
    weights = np.random.default_rng(1).integers(0, 3, 400)
    weighted = [curves.Risks("model", events, risks, weights.astype(float))]
    repeated = [curves.Risks("model", events.repeat(weights), risks.repeat(weights))]
    for plot in (curves.roc, curves.precision_recall, curves.decision_curve):
        areas = [trapezoid(*line(plot(series))[::-1]) for series in (weighted, repeated)]
        assert areas[0] == pytest.approx(areas[1], abs=2e-3)


@given(st.integers(5, 100), st.integers(0, 3), st.integers(1, 3))
def test_each_bar_of_the_spread_holds_five_patients(n_patients, decimals, n_visits):
    events, risks = draw(n_patients * n_visits, n_patients)
    patients = np.arange(len(risks)) // n_visits
    series = curves.Risks("model", events, 0.999 * risks.round(decimals), patients=patients)
    densities, edges = curves.spread(series, np.ones(len(risks), bool))
    bars = np.digitize(series.risks, edges) - 1
    assert all(len(set(patients[bars == bar])) >= 5 for bar in range(len(densities)))
    shares = densities * np.diff(edges)
    assert shares / shares.sum() == pytest.approx(np.bincount(bars) / len(risks))


def test_true_probabilities_lie_on_the_diagonal():
    predicted, observed = line(curves.calibration([curves.Risks("model", *draw(50_000))]))
    assert observed == pytest.approx(predicted, abs=0.02)


def test_the_calibration_curve_ends_short_of_any_one_patient():
    events, risks = draw(60)
    predicted, _ = line(curves.calibration([curves.Risks("model", events, risks)]))
    assert (predicted[0], predicted[-1]) == pytest.approx(np.sort(risks)[[4, -5]])


def test_a_class_of_few_patients_has_no_curve_however_many_rows():
    labels, patients = np.repeat([0, 1, 2], 20), np.r_[np.arange(40), np.repeat([40, 41], 10)]
    series = curves.by_class(labels, np.full((60, 3), 1 / 3), "abc", None, patients=patients)
    assert [found.name for found in series] == ["a", "b"]


def test_a_legend_of_long_names_stays_above_the_curves():
    events, risks = draw(100)
    figure = curves.roc([curves.Risks(f"{n} {'WIDE ' * 9}", events, risks) for n in range(6)])
    FigureCanvasAgg(figure).draw()
    box = figure.legends[0].get_window_extent()
    assert figure.axes[0].bbox.y1 <= box.y0
    assert figure.bbox.count_contains(box.corners()) == 4


@pytest.mark.parametrize("plot", [curves.calibration, curves.decision_curve])
def test_a_rare_outcome_fills_its_axes(plot):
    rng = np.random.default_rng(0)
    risks = rng.uniform(0, 0.03, 20_000)
    figure = plot([curves.Risks("model", rng.random(len(risks)) < risks, risks)])
    assert figure.axes[0].get_xlim()[1] == pytest.approx(0.051)
    assert np.sum(line(figure)[0] < 0.03) >= 80


def test_a_threshold_or_a_prevalence_above_every_risk_stays_in_sight():
    events, risks = draw(2000)
    rare = [curves.Risks("model", events & (risks < 0.05), risks / 50)]
    assert curves.decision_curve(rare, curves.Mark(0.3, 0, 1)).axes[0].get_xlim()[1] > 0.3
    underrated = [curves.Risks("model", events, risks / 50)]
    for plot in curves.decision_curve, curves.calibration:
        assert plot(underrated).axes[0].get_xlim()[1] > events.mean()
