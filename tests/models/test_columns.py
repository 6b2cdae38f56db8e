import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from medfast import DecisionTableClassifier, DecisionTreeClassifier, NaiveBayesClassifier


@pytest.fixture(params=[DecisionTreeClassifier, NaiveBayesClassifier, DecisionTableClassifier])
def model(request):
    return request.param()


def patients():
    rng = np.random.default_rng(0)
    pain = rng.choice(np.array(["None", "dull", "sharp", None]), 200)
    age = rng.integers(20, 80, 200)
    y = (pain == "sharp") | (age > 60)
    return pd.DataFrame({"pain": pain, "age": np.where(rng.random(200) < 0.1, np.nan, age)}), y


FORMS = {
    "object": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "nullable objects": lambda X: X.convert_dtypes().astype(object),
    "category": lambda X: X.astype(
        {"pain": pd.CategoricalDtype(["sharp", "unused", "dull", "None"])}
    ),
    "repeated index": lambda X: X.set_axis([0] * len(X)),
    "polars": pl.from_pandas,
}


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_frame_does_not_matter(model, form):
    X, y = patients()
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.predict_proba(FORMS[form](X)), expected)
    assert_array_equal(model.fit(FORMS[form](X), y).predict_proba(X), expected)
    assert model.is_categorical_.tolist() == [True, False]
    assert model.categories_[0].tolist() == ["None", "dull", "sharp"]
    assert model.score(X, y) > 0.85


def test_lists_and_object_arrays(model):
    X, y = patients()
    expected = model.fit(X, y).predict_proba(X)
    X = X.to_numpy()
    assert_array_equal(model.fit(X, y).predict_proba(X.tolist()), expected)
    assert model.fit([["a", 1.5], ["b", 2]], [0, 1]).is_categorical_.tolist() == [True, False]


@pytest.mark.parametrize(
    "fitted", [["1", "2", "3"], pd.Categorical([1, 2, 3])], ids=["text", "numbers"]
)
@pytest.mark.parametrize("asked", [[3, 2], [3.0, 2.0], ["3", "2"], pd.Categorical([3, 2])], ids=str)
def test_a_category_matches_however_its_number_is_written(model, fitted, asked):
    model.fit(pd.DataFrame({"stage": fitted}).loc[[0, 1, 2] * 4], [1, 2, 3] * 4)
    assert model.predict(pd.DataFrame({"stage": asked})).tolist() == [3, 2]


def test_empty_columns(model):
    X, y = patients()
    expected = model.fit(X, y).predict_proba(X.assign(pain="unseen"))
    assert_array_equal(model.predict_proba(X.assign(pain=np.nan)), expected)
    model.fit(X.assign(pain=pd.Categorical([None] * len(X))), y)
    assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(pain=None)))


def test_the_callers_table_is_left_alone():
    X, y = np.array([[5.0], [7.0]]), [0, 1]
    NaiveBayesClassifier("categorical").fit(X, y).predict(X)
    assert X.tolist() == [[5], [7]]


def test_many_categories_are_all_found():
    X = np.random.default_rng(0).integers(20_000, size=(30_000, 1)) / 7
    model = NaiveBayesClassifier("categorical").fit(X, np.arange(len(X)) % 2)
    assert_array_equal(model.categories_[0], np.unique(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[["age", "pain"]], "same order"),
        (lambda X: X[["pain"]], "age"),
        (lambda X: X.assign(age="old"), "'age' must hold numbers"),
        (lambda X: X.assign(age=np.inf), "infinity"),
        (lambda X: X.assign(age=pd.Timestamp("2020")), "'age' holds datetime"),
    ],
)
def test_a_wrong_table_is_explained(model, change, message):
    X, y = patients()
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).predict(change(X))
