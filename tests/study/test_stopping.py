import _thread
import pickle
import threading
import time
from dataclasses import replace

import pytest

import medfast
from medfast.cancellation import Cancelled, Deadline, checkpoint
from medfast.pipeline.catalogue import CATALOGUE
from medfast.pipeline.learner import Examples
from medfast.stats.bootstrap import Bootstrap
from tests.pipeline.fits import dataset
from tests.study.tables import table

ENDLESS = {
    "mlp": {"max_iter": 10**8},
    "forest": {"n_estimators": 10**5},
    "boosting": {"max_iter": 10**7},
}


def change(monkeypatch, model, **fields):
    monkeypatch.setitem(CATALOGUE, model, replace(CATALOGUE[model], **fields))


@pytest.mark.parametrize("model", ENDLESS)
def test_the_time_limit_stops_a_fit_midway(model):
    data = dataset(table(2000))
    with pytest.raises(Cancelled, match=r"time limit of 0\.05 s"), Deadline(0.05).part(0):
        CATALOGUE[model].fit(ENDLESS[model], Examples(data.values, data.outcome), 0)


def test_a_model_that_cannot_be_trained_stops_its_final_fit(monkeypatch):
    change(monkeypatch, "mlp", grid=lambda _: [ENDLESS["mlp"]])
    with pytest.raises(medfast.InputError, match="mlp could not be trained: stopped at the time"):
        medfast.train(table(), "label", model="mlp", time_limit=0.2, n_threads=2)


def test_a_blend_needs_all_of_its_members(monkeypatch):
    change(monkeypatch, "forest", grid=lambda _: [{"n_estimators": -1, "unknown": 1}])
    study = medfast.compare(table(), "label", models="blend")
    assert study.unfinished["blend"] == "needs forest, which did not finish"


def test_a_stopped_or_failed_model_leaves_the_others(monkeypatch):
    change(monkeypatch, "mlp", grid=lambda _: [ENDLESS["mlp"]])
    change(monkeypatch, "svm", grid=lambda _: [{"C": -1}])
    study = medfast.compare(table(), "label", models="mlp,svm,tree", time_limit=1.5)
    assert "tree" in study.models
    assert study.unfinished["mlp"] == "stopped at the time limit of 1.5 s"
    assert study.to_dict()["models"]["svm"]["error"].startswith("failed: C must be")
    assert "C must be" in study.to_frame().loc["svm", "error"]


def test_the_majority_has_no_time_limit():
    study = medfast.compare(table(), "label", time_limit=1e-9, models="knn")
    assert list(study.models) == ["majority"]
    assert "nothing to compare" in repr(study)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_keeps_finished_models_and_leaves_no_fit_running(monkeypatch, n_threads):
    running, first = set(), threading.Lock()

    def fit_until_stopped(*_):
        running.add(threading.get_ident())
        try:
            if first.acquire(blocking=False):
                threading.Timer(0.5, _thread.interrupt_main).start()
            while True:
                checkpoint()
                time.sleep(0.001)
        finally:
            running.remove(threading.get_ident())

    change(monkeypatch, "svm", fit=fit_until_stopped)
    study = medfast.compare(table(), "label", models="naive-bayes,svm,mlp", n_threads=n_threads)
    assert study.interrupted
    assert set(study.models) == {"majority", "logistic", "naive-bayes"}
    assert study.unfinished == {"svm": "interrupted", "mlp": "interrupted"}
    assert not running


def test_ctrl_c_leaves_no_model_to_score(monkeypatch):
    def interrupt(_, model):
        if model == "svm":
            monkeypatch.delattr(Bootstrap, "auc")
            raise KeyboardInterrupt

    study = medfast.compare(
        table(), "label", models="naive-bayes,svm", n_threads=1, progress=interrupt
    )
    assert set(study.models) == {"majority", "logistic", "naive-bayes"}


def test_ctrl_c_during_the_baseline_keeps_the_study(monkeypatch):
    fit = CATALOGUE["logistic"].fit

    def stop_on_one_column(settings, examples, seed):
        if examples.inputs.shape[1] == 1:
            _thread.interrupt_main()
            while True:
                checkpoint()
                time.sleep(0.001)
        return fit(settings, examples, seed)

    change(monkeypatch, "logistic", fit=stop_on_one_column)
    study = medfast.compare(table(), "label", models=[], baseline="x1", n_threads=1)
    assert study.interrupted
    assert study.baseline is None
    assert study.recommended == "logistic"
    assert study.recommended_scores.metrics["auc"].value > 0.8


def test_a_part_in_another_process_takes_its_share_of_the_time():
    with pickle.loads(pickle.dumps(Deadline(50, n_parts=100))).part(0):
        time.sleep(0.55)
        with pytest.raises(Cancelled, match="time limit of 50 s"):
            checkpoint()
