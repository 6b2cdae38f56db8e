"""What people pass to any classifier: n_jobs, verbose, sparse rows and numbers stored as text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import medfast
from medfast.models.checks import threads_of
from tests.estimators import ON_TABLES, answers, configured, noisy_table, table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[name for name, model in ON_TABLES.items() if is_classifier(model)])
def classifier(request):
    return configured(ON_TABLES[request.param], random_state=0)


def test_a_one_hot_encoder_may_give_sparse_rows(classifier):
    X, y = table()
    found = [
        answers(make_pipeline(OneHotEncoder(sparse_output=kind), clone(classifier)).fit(X, y), X)
        for kind in (True, False)
    ]
    assert_array_equal(*found)


def test_a_huge_sparse_matrix_is_refused(classifier):
    with pytest.raises(ValueError, match="125,000,000 cells, but this one is 20,000 × 20,000"):
        classifier.fit(sparse.eye(20_000, format="csr"), np.arange(20_000) % 2)


def test_log_probabilities_come_with_probabilities(classifier):
    X, y = noisy_table(90)
    classifier.fit(X, y)
    assert hasattr(classifier, "predict_log_proba") == hasattr(classifier, "predict_proba")
    if hasattr(classifier, "predict_proba"):
        assert_allclose(np.exp(classifier.predict_log_proba(X)), classifier.predict_proba(X))


def test_n_jobs_limits_the_threads():
    available = medfast.info()["threads"]
    expected = {None: None, 1: 1, 999: available, -1: available, -2: max(available - 1, 1), -999: 1}
    assert {n: threads_of(medfast.KNNClassifier(n_jobs=n)) for n in expected} == expected
    assert threads_of(medfast.KNNClassifier(n_jobs=1, n_threads=3)) == 3
    with pytest.raises(ValueError, match="n_jobs must not be 0"):
        medfast.KNNClassifier(n_jobs=0).fit(*table())


def test_verbose_and_n_jobs_change_no_answer(classifier, capsys):
    X, y = noisy_table(90)
    expected = answers(clone(classifier).fit(X, y), X)
    assert not capsys.readouterr().out
    assert_array_equal(answers(classifier.set_params(verbose=1, n_jobs=-1).fit(X, y), X), expected)
    assert f"{type(classifier).__name__}: fitted in" in capsys.readouterr().out


def test_verbose_leaves_a_progress_callback_its_say():
    def cancel(done):
        raise TimeoutError

    with pytest.raises(TimeoutError), medfast.progress(cancel):
        medfast.MLPClassifier(verbose=True, max_iter=10**6).fit(*table())


@pytest.mark.parametrize("kind", [medfast.DecisionTreeClassifier, medfast.NaiveBayesClassifier])
@pytest.mark.parametrize(
    "as_text",
    [
        lambda X: X.astype(str),
        lambda X: X.astype(str).tolist(),
        lambda X: pd.DataFrame(X).astype("string"),
        lambda X: np.where(np.isnan(X), " ", X.astype(str)),
        lambda X: pd.DataFrame(np.where(np.isnan(X), "", X.astype(str)), dtype="string"),
    ],
)
def test_numbers_stored_as_text_are_numbers(kind, as_text):
    X, y = noisy_table(120)
    X[::7, 1] = np.nan
    expected = kind().fit(X[:80], y[:80]).predict_proba(X[80:])
    model = kind().fit(as_text(X[:80]), y[:80])
    assert_array_equal(model.predict_proba(as_text(X[80:])), expected)
    assert_array_equal(model.predict_proba(X[80:]), expected)


@pytest.mark.parametrize("odd", ["?", "<0.5", "1,5"])
def test_a_word_among_many_numbers_is_named(odd):
    X, y = pd.DataFrame({"crp": [*map(str, range(39)), odd]}), np.arange(40) % 2
    with pytest.raises(ValueError, match="'crp' holds numbers as text") as error:
        medfast.DecisionTreeClassifier().fit(X, y)
    assert repr(odd) in str(error.value)
    assert medfast.DecisionTreeClassifier().fit(X.astype("category"), y).is_categorical_.all()


def test_codes_stay_categories():
    X = pd.DataFrame({"stage": ["1", "2", "3a", "2"], "icd": ["01", "1", "01", "1"]})
    tree = medfast.DecisionTreeClassifier(categorical_features=["icd"]).fit(X, [0, 1, 0, 1])
    assert [values.tolist() for values in tree.categories_] == [["1", "2", "3a"], ["01", "1"]]
