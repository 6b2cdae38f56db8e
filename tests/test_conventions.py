"""What every estimator must do, whatever its method."""

import contextlib
import copy
import gc
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import medfast
from medfast.models.hmm.markov_chain import HiddenMarkovModel
from tests.estimators import ESTIMATORS, ON_TABLES, answers, configured, noisy_table, table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK_FITS = (
    "knn",
    "gower knn",
    "bayes",
    "kernel bayes",
    "soft set",
    "decision table",
    "tree",
    "categorical hmm",
)


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return configured(ESTIMATORS[request.param], random_state=0)


on_tables = pytest.mark.parametrize("estimator", ON_TABLES, indirect=True)


@on_tables
def test_passes_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@on_tables
def test_works_in_a_grid_search_over_a_pipeline(estimator):
    last = [] if is_classifier(estimator) else [medfast.KNNClassifier()]
    pipeline = make_pipeline(StandardScaler(), configured(estimator, min_samples_leaf=1), *last)
    X, y = table()
    search = GridSearchCV(pipeline, {"standardscaler__with_mean": [True, False]}, cv=2)
    assert (
        search.fit(pd.DataFrame(X).add_prefix("x"), np.array(["a", "b", "c"])[y]).best_score_ > 0.5
    )


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = [
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X[::-1].copy()[::-1],
    np.asfortranarray,
    read_only,
    lambda X: X.astype(int),
    lambda X: X.astype(bool),
    lambda X: X.astype(">f4"),
    lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    lambda X: X.tolist(),
    pd.DataFrame,
]


def test_any_array_layout_gives_the_same_answers(estimator):
    X, y = table()
    expected = answers(clone(estimator).fit(X, y), X)
    for layout in LAYOUTS:
        assert_array_equal(answers(clone(estimator).fit(layout(X), y), layout(X)), expected)


def test_the_caller_keeps_its_arrays(estimator):
    X, y = noisy_table(90)
    mine, labels = X.copy(), y.copy()
    expected = answers(estimator.fit(mine, labels), X)
    assert_array_equal(mine, X)
    mine[:], labels[:] = 0, 0
    assert_array_equal(answers(estimator, X), expected)
    assert_array_equal(answers(pickle.loads(pickle.dumps(estimator)), X), expected)


def test_threads_and_batches_change_nothing(estimator):
    X, y = noisy_table(700, 12)
    expected = answers(configured(estimator, n_threads=1).fit(X, y), X)
    model = configured(estimator, n_threads=3).fit(X, y)
    assert_array_equal(answers(model, X), expected)
    if not isinstance(model, HiddenMarkovModel):  # where rows are steps of one sequence
        assert_array_equal(answers(model, X[333:334]), expected[333:334])


def test_eight_threads_share_one_fitted_model(estimator):
    X, y = noisy_table(200)
    model, queries = estimator.fit(X, y), [np.tile(X, (5, 1)) + shift / 9 for shift in range(16)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda rows: answers(model, rows), queries))
    assert_array_equal(found, [answers(model, rows) for rows in queries])


@pytest.mark.parametrize("estimator", [*ON_TABLES, "hmm classifier"], indirect=True)
def test_prediction_is_the_argmax_of_the_probabilities(estimator):
    X, y = table()
    if hasattr(estimator.fit(X, y), "predict_proba"):
        queries = np.vstack([X, noisy_table(300, 4)[0], 1e6 * X])
        probabilities = estimator.predict_proba(queries)
        assert_allclose(probabilities.sum(axis=1), 1)
        assert_array_equal(estimator.predict(queries), probabilities.argmax(axis=1))


def test_numpy_random_state_and_the_folder_are_untouched(estimator, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    estimator.fit(*table())
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    assert not list(tmp_path.iterdir())


def test_numpy_seed_makes_an_unseeded_fit_repeatable(estimator):
    X, y = noisy_table(90)
    found = []
    for _ in range(2):
        np.random.seed(3)  # noqa: NPY002
        found.append(answers(configured(estimator, random_state=None).fit(X, y), X))
    assert_array_equal(*found)


def test_a_failed_fit_leaves_the_earlier_one(estimator):
    X, y = table()
    with pytest.raises(ValueError, match=r"inf|integers"):
        estimator.fit(np.full((90, 7), np.inf), y)
    with pytest.raises(NotFittedError):
        answers(estimator, X)
    expected = answers(estimator.fit(X, y), X)
    with pytest.raises(ValueError, match=r"inf|integers"):
        estimator.fit(np.full((90, 7), np.inf), y + 1)
    assert_array_equal(answers(estimator, X), expected)


@pytest.mark.filterwarnings("ignore")
def test_altered_fitted_arrays_cannot_crash_the_interpreter(estimator):
    X, y = noisy_table(90)
    model = estimator.fit(X, y)
    expected = answers(model, X)
    changes = [
        lambda a: a[:1],
        lambda a: a[:0],
        lambda a: a[..., :-1],
        lambda a: a + 10**6,
        lambda a: -a - 2,
        lambda a: a * 0,
    ]
    for name, value in vars(model).items():
        for change in (
            changes if name.endswith("_") and isinstance(value, np.ndarray | list) else []
        ):
            altered = copy.deepcopy(model)
            with contextlib.suppress(ValueError, TypeError, IndexError, AttributeError):
                is_list = isinstance(value, list)
                setattr(
                    altered, name, [change(part) for part in value] if is_list else change(value)
                )
                answers(altered, X)
    assert_array_equal(answers(model, X), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit(estimator):
    X, y = noisy_table(700, 12)
    model = configured(estimator, n_threads=2)
    expected = answers(model.fit(X, y), X)
    if (child := os.fork()) == 0:
        same = False
        try:
            signal.alarm(60)
            same = np.array_equal(answers(model.fit(X, y), X), expected)
        finally:
            os._exit(0 if same else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_stops_a_long_call_and_leaves_no_half_fitted_model(estimator):
    X, y = noisy_table(150_000, 30)
    timer = threading.Timer(0.15, signal.raise_signal, [signal.SIGINT])

    def work_for_a_minute():
        timer.start()
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            answers(estimator.fit(X, y), X)

    with pytest.raises(KeyboardInterrupt):
        work_for_a_minute()
    if hasattr(estimator, "n_features_in_"):
        assert_array_equal(answers(estimator, X[:9]), answers(clone(estimator).fit(X, y), X[:9]))
    else:
        assert vars(estimator).keys() == vars(clone(estimator)).keys()


def test_a_progress_callback_sees_the_work_rise_and_can_cancel():
    X, y = noisy_table(100_000, 30)
    model, shares = medfast.KNNClassifier().fit(X, y), []

    def watch(share):
        shares.append(share)
        if share > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError), medfast.progress(watch):
        model.predict(X)
    assert shares == sorted(shares)
    assert shares[-1] < 1


@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="reads Linux's /proc")
@pytest.mark.parametrize(
    ("estimator", "n_fits"),
    [(name, 10_000 if name in QUICK_FITS else 300) for name in ESTIMATORS],
    indirect=["estimator"],
)
def test_memory_stays_flat_over_many_fits(estimator, n_fits):
    X, y = noisy_table(60)
    model = configured(estimator, max_iter=2, n_iter=2)

    def resident_after(n_fits):
        for _ in range(n_fits):
            answers(model.fit(X, y), X)
        gc.collect()
        with open("/proc/self/statm") as status:
            return int(status.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    # A leak grows in every quarter. The allocator and the kernel move pages now and then.
    quarter = int(os.environ.get("MEDFAST_TEST_FITS", n_fits)) // 4
    sizes = [resident_after(count) for count in (30, *[quarter] * 4)]
    assert np.diff(sizes).min() < 2**17
