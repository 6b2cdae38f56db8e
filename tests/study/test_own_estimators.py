import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import medfast
from tests.deployment.patients import patients
from tests.study.tables import table


def scikit_learns_own(study, estimator, X, y):
    folds = PredefinedSplit(study.folds[0])
    return cross_val_predict(estimator, X, y, cv=folds, method="predict_proba")


def test_a_search_runs_in_the_same_folds_on_x_and_y():
    frame = table(200)
    y, X = frame.pop("label").to_numpy(), frame.to_numpy()
    search = GridSearchCV(LogisticRegression(), {"C": [0.001, 1]}, scoring="neg_log_loss")
    study = medfast.compare(X, y, models=["knn", {"mine": search, "margins": SVC()}])
    assert set(study.models) == {"majority", "logistic", "knn", "mine", "margins"}
    expected = scikit_learns_own(study, make_pipeline(StandardScaler(), search), X, y)
    assert_allclose(study.models["mine"].probabilities[0], expected, atol=1e-6)
    assert study.models["margins"].scores.metrics["brier"].value < 0.16
    assert not hasattr(search, "best_params_")


def test_a_column_transformer_gets_the_table_s_own_columns():
    frame = patients(150)
    columns = make_column_transformer(
        (SimpleImputer(), ["age", "marker"]), (OneHotEncoder(), ["smoker"])
    )
    pipeline = make_pipeline(columns, LogisticRegression(max_iter=1000))
    study = medfast.compare(frame, "outcome", models={"logistic": pipeline})
    expected = scikit_learns_own(study, pipeline, frame, frame.outcome)
    assert_allclose(study.models["logistic"].probabilities[0], expected, atol=1e-6)
    assert "own estimator" in study.to_html()


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_a_search_keeps_patients_whole(cv):
    people = table(80, separation=1).rename_axis("who").reset_index()
    frame = people.loc[np.tile(people.index, 4)].reset_index(drop=True)
    frame.iloc[:, 1:5] += np.random.default_rng(0).normal(0, 0.01, (320, 4))
    grid = {"n_neighbors": [1, 60]}
    search = GridSearchCV(KNeighborsClassifier(), grid, scoring="neg_brier_score", cv=cv)
    study = medfast.compare(frame, "label", group="who", models={"logistic": search})
    assert {p.predictor.estimator.best_params_["n_neighbors"] for p in study.pipelines} == {60}


def test_an_unseeded_estimator_follows_the_study_s_seed():
    models = {"forest": RandomForestClassifier(5)}
    first, again = (medfast.compare(table(), models=models).models["forest"] for _ in range(2))
    assert (first.probabilities == again.probabilities).all()


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"line": LinearRegression()}, "predict_proba or decision_function"),
        ({"class": SVC}, "an instance"),
        ({"majority": SVC()}, "no other model has"),
        (["svm", {"svm": SVC()}], "no other model has"),
        ([SVC()], "needs a name"),
        (make_pipeline(SVC()), "needs a name"),
    ],
)
def test_what_cannot_run_is_refused(models, message):
    with pytest.raises(medfast.InputError, match=message):
        medfast.compare(table(), models=models)


@pytest.mark.parametrize("options", [{"models": {"mine": SVC()}}, {"model": SVC()}])
def test_train_says_that_it_cannot_save_one(options):
    with pytest.raises(medfast.InputError, match="cannot save your own estimator"):
        medfast.train(table(), **options)


def test_x_and_y_are_matched_by_position_and_x_is_left_alone():
    frame = table().set_axis(np.arange(150)[::-1]).rename(columns={"x1": "target"})
    X, y = frame.drop(columns="label"), pd.Series(frame.label.to_numpy())
    cohort = medfast.inspect(X, y)
    assert (cohort.labels == y).all()
    assert list(cohort.features) == list(X) == ["x0", "target", "x2", "x3"]
    with pytest.raises(medfast.InputError, match="one label for each of the 150 rows"):
        medfast.compare(X, y[1:])
