"""A new scheme, metric or model is one definition."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import medfast
from medfast.data.dataset import Split
from medfast.options import CompareOptions
from medfast.pipeline.catalogue import CATALOGUE
from medfast.pipeline.learner import FitEstimator, Learner
from medfast.stats.metrics import METRICS, Measure, Metric
from medfast.study.assessment import assess
from medfast.study.protocol import dataset_of, learners_of
from medfast.study.run import run
from medfast.study.schemes import Scheme
from medfast.study.subgroups import Level
from tests.study.tables import table


@dataclass
class FirstAndLast(Scheme):
    description = "training on the first rows and testing on the last"

    def outer(self, data, seed):
        return [[Split(np.arange(150), np.arange(200, 300))]]


def test_a_scheme_may_leave_rows_on_neither_side():
    cohort, options = medfast.inspect(table(300), "label"), CompareOptions("knn", sensitivity=0.9)
    ranked = run(dataset_of(cohort), FirstAndLast(), learners_of(options), options)
    levels = [Level("half", "even", np.arange(0, 300, 2))]
    study = medfast.Study(**vars(assess(cohort, ranked, options, levels)))
    knn = study.models["knn"]
    expected = roc_auc_score(cohort.labels[200:], knn.probabilities[0, :, 1])
    assert knn.scores.metrics["auc"].value == pytest.approx(expected)
    assert (study.threshold.scores.confusion.sum(), study.subgroups[0].rows) == (100, 50)
    assert study.importance.index[0] == "x0"
    assert "by training on the first rows" in study.to_html()


def test_a_new_metric_tunes_ranks_and_is_shown(monkeypatch):
    def compute(rows):
        misses = np.abs(rows.predictions.probabilities[:, 1] - rows.outcome.labels)
        return {None: Measure(rows.bootstrap.mean(misses), len(misses))}

    miss = Metric("miss", "mean miss", compute, direction=-1, needs="probabilities")
    monkeypatch.setitem(METRICS, "miss", miss)
    study = medfast.compare(table(), "label", models="knn", metric="miss")
    misses = [model["metrics"]["miss"]["value"] for model in study.to_dict()["models"].values()]
    assert misses == sorted(misses)
    assert misses[-1] == pytest.approx(0.5)
    assert "mean miss" in repr(study)
    assert "Mean miss" in study.to_html()


def test_log_loss_is_unbounded_and_ranks_the_lowest_first():
    study = medfast.compare(table(300, n_classes=6), "label", models="tree", metric="log_loss")
    assert list(study.models)[-1] == "majority"
    loss = study.models["majority"].scores.metrics["log_loss"]
    assert loss.low < loss.value == pytest.approx(np.log(6))


def test_a_new_learner_runs_beside_the_others(monkeypatch):
    fit = FitEstimator("sklearn.discriminant_analysis:LinearDiscriminantAnalysis")
    monkeypatch.setitem(CATALOGUE, "lda", Learner("lda", "Discriminant analysis", fit))
    study = medfast.compare(table(), "label", models="lda")
    assert (
        average_precision_score(study.cohort.labels, study.models["lda"].probabilities[0, :, 1])
        > 0.85
    )
    assert "Discriminant analysis" in study.to_html()


def test_importance_reuses_the_folds_models_and_the_report_the_final_one(monkeypatch):
    fits = []

    def counted(learner):
        return replace(learner, fit=lambda *given: fits.append(1) or learner.fit(*given))

    for name in ("logistic", "knn"):
        monkeypatch.setitem(CATALOGUE, name, counted(CATALOGUE[name]))
    study = medfast.compare(table(), "label", models="knn")
    n_fits = len(fits)
    assert len(study.importance) == 4
    assert len(fits) == n_fits > 0
    assert study.final_model.summary.stability
    n_fits = len(fits)
    assert "Permutation importance" in study.to_html()
    assert len(fits) == n_fits
