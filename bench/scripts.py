"""What a user would write with pandas, scikit-learn and joblib in place of each command.

    python scripts.py COMMAND FILE ...

Each function imports only what it needs, as a script of its own would. The last column is the
target.
"""

import sys

import pandas as pd

MODELS = ["knn", "naive-bayes", "tree", "mlp", "svm"]


def read(path):
    table = pd.read_csv(path)
    return table.iloc[:, :-1], table.iloc[:, -1]


def pipelines(n_rows, n_columns):
    """Tuned as `compare` tunes: on one inner split, of as many rows, over grids of its size."""
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    is_large = n_rows > 10_000

    def tuned(estimator, grid, n_fitted=20_000):
        sizes = {"train_size": n_fitted, "test_size": 5000} if is_large else {"test_size": 1 / 3}
        return GridSearchCV(estimator, grid, cv=StratifiedShuffleSplit(1, **sizes, random_state=0))

    ks = {"n_neighbors": [1, 3, 5, 9, 15, 25, 45], "p": [2] if is_large else [1, 2]}
    leaves = {"min_samples_leaf": [round(factor * n_rows**0.5) for factor in (0.15, 0.4, 1)]}
    pairs = [(1, 1), (5, 0.2), (20, 1)][: 2 if is_large else 3]
    costs = [{"C": [cost], "gamma": [width / n_columns]} for cost, width in pairs]
    mlp = MLPClassifier(64, learning_rate_init=0.01, max_iter=9 if is_large else 60)
    estimators = {
        "majority": DummyClassifier(),
        "logistic": LogisticRegression(solver="newton-cholesky"),
        "knn": tuned(KNeighborsClassifier(weights="distance"), ks),
        "naive-bayes": GaussianNB(),
        "tree": tuned(DecisionTreeClassifier(criterion="entropy"), leaves),
        "mlp": mlp if is_large else tuned(mlp, {"alpha": [0.01, 0.5]}),
        "svm": tuned(SVC(), costs, 5000),
    }
    return {name: make_pipeline(StandardScaler(), last) for name, last in estimators.items()}


def held_out(pipeline, X, y, method="predict"):
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(pipeline, X, y, cv=folds, n_jobs=-1, method=method)


def accuracies(X, y):
    return {name: (held_out(p, X, y) == y).mean() for name, p in pipelines(*X.shape).items()}


def inspect(path):
    X, y = read(path)
    print(len(X), "rows", y.value_counts(), X.describe(), X.isna().sum(), X.nunique())
    print(X.duplicated().sum(), X.corrwith(y, numeric_only=True))


def compare(path):
    print("accuracy", accuracies(*read(path)))


def report(path, output):
    """The study, and the MLP's curves, confusion matrix and importances on one more split."""
    import io

    from matplotlib.figure import Figure
    from sklearn import metrics
    from sklearn.calibration import CalibrationDisplay
    from sklearn.inspection import permutation_importance
    from sklearn.model_selection import train_test_split

    X, y = read(path)
    scores = pd.Series(accuracies(X, y), name="accuracy")
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
    best = pipelines(*X.shape)["mlp"].fit(X, y)
    figure, page = Figure((8, 10), layout="constrained"), io.StringIO()
    ranking, confusion, importance, *panels = figure.subplots(3, 2).flat
    ranking.barh(scores.index, scores)
    metrics.ConfusionMatrixDisplay.from_estimator(best, X_test, y_test, ax=confusion)
    importance.barh(X.columns, permutation_importance(best, X_test, y_test).importances_mean)
    curves = metrics.RocCurveDisplay, metrics.PrecisionRecallDisplay, CalibrationDisplay
    for label, risks in zip(best.classes_, best.predict_proba(X_test).T, strict=True):
        for curve, panel in zip(curves, panels, strict=True):
            curve.from_predictions(y_test == label, risks, ax=panel)
    figure.savefig(page, format="svg")
    with open(output, "w", encoding="utf-8") as file:
        file.write(X.groupby(y).describe().T.to_html() + page.getvalue())
    print(scores)


def train(path, output):
    import joblib

    X, y = read(path)
    pipeline = pipelines(*X.shape)["mlp"]
    print("accuracy", (held_out(pipeline, X, y) == y).mean())
    joblib.dump(pipeline.fit(X, y), output)


def predict(model, path):
    import joblib

    pipeline = joblib.load(model)
    table = pd.DataFrame(pipeline.predict_proba(read(path)[0]), columns=pipeline.classes_)
    table.assign(prediction=table.idxmax(axis=1)).to_csv(sys.stdout, index=False)


def validate(model, path):
    """Scores without intervals."""
    import joblib
    from sklearn.metrics import brier_score_loss, classification_report, roc_auc_score

    pipeline, (X, y) = joblib.load(model), read(path)
    shares = pipeline.predict_proba(X)
    print(classification_report(y, pipeline.classes_[shares.argmax(axis=1)]), X.describe())
    print(roc_auc_score(y, shares, multi_class="ovr"), brier_score_loss(y, shares))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
