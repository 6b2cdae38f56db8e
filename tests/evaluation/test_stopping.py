import _thread
import pickle
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import medfast
from medfast.evaluation.catalog import MODELS
from medfast.evaluation.resampling import Resampling
from medfast.evaluation.stopping import Allowance, Stopped, checkpoint
from tests.evaluation.tables import table

ENDLESS = {
    "logistic": {"max_iter": 10**7, "tol": 0},
    "mlp": {"max_iter": 10**8},
    "forest": {"n_estimators": 10**7},
    "boosting": {"max_iter": 10**7},
}


def change(monkeypatch, model, **fields):
    monkeypatch.setitem(MODELS, model, replace(MODELS[model], **fields))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", ENDLESS)
def test_the_time_limit_stops_a_fit_midway(model):
    frame = table(2000, 500 if model == "logistic" else 4)
    y, X = frame.pop("label").to_numpy(), frame.to_numpy()
    X = X * np.geomspace(1, 1e4, X.shape[1])  # unequal scales keep L-BFGS busy
    with pytest.raises(Stopped, match=r"time limit of 0\.05 s"), Allowance(0.05).part(0):
        MODELS[model].fit(ENDLESS[model], X, y, 0, 1)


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

    change(monkeypatch, "svm", fitter=fit_until_stopped)
    study = medfast.compare(table(), "label", models="knn,svm,forest", n_threads=n_threads)
    assert study.interrupted
    assert set(study.models) == {"majority", "logistic", "knn"}
    assert study.unfinished == {"svm": "interrupted", "forest": "interrupted"}
    assert not running


def test_ctrl_c_leaves_no_model_to_score(monkeypatch):
    def interrupt(_, model):
        if model == "svm":
            monkeypatch.delattr(Resampling, "auc")
            raise KeyboardInterrupt

    study = medfast.compare(table(), "label", models="knn,svm", n_threads=1, progress=interrupt)
    assert set(study.models) == {"majority", "logistic", "knn"}


def test_a_part_in_another_process_takes_its_share_of_the_time():
    with pickle.loads(pickle.dumps(Allowance(50, n_parts=100))).part(0):
        time.sleep(0.55)
        with pytest.raises(Stopped, match="time limit of 50 s"):
            checkpoint()
