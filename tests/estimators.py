"""Every public estimator, and small tables for the tests that all of them take."""

import numpy as np
from sklearn.base import clone

import medfast

ON_TABLES = {
    "knn": medfast.KNNClassifier(),
    "gower knn": medfast.KNNClassifier(metric="gower"),
    "bayes": medfast.NaiveBayesClassifier(),
    "kernel bayes": medfast.NaiveBayesClassifier(density="kernel"),
    "soft set": medfast.SoftSetClassifier(),
    "decision table": medfast.DecisionTableClassifier(),
    "tree": medfast.DecisionTreeClassifier(),
    "forest": medfast.RandomForestClassifier(10),
    "boosting": medfast.GradientBoostingClassifier(max_iter=20),
    "logistic": medfast.LogisticClassifier(),
    "lasso": medfast.LogisticClassifier(l1_ratio=1),
    "additive": medfast.AdditiveClassifier(),
    "mlp": medfast.MLPClassifier(),
    "rough net": medfast.RoughNetClassifier(),
    "in-rnn": medfast.NeutrosophicRoughNetClassifier(),
    "svm": medfast.SVMClassifier(probability=True),
    "svm-pso": medfast.SVMClassifier(solver="pso"),
    "fisher-hmm": medfast.FisherHMMClassifier(),
    "fisher selector": medfast.FisherSelector(),
    "consensus selector": medfast.ConsensusSelector(2),
}


class OneAgainstTheRest(medfast.RiskScoreClassifier):
    """Takes the tables of three classes."""

    def fit(self, X, y):
        return super().fit(X, np.asarray(y) == np.ravel(y)[:1])


class RowsAsSteps(medfast.GaussianHMM):
    """Takes a table as one sequence."""

    def fit(self, X, y):
        return super().fit(X)


class RowsAsMixtures(medfast.GMMHMM):
    """Takes a table as one sequence."""

    def fit(self, X, y):
        return super().fit(X)


class RowsAsSymbols(medfast.CategoricalHMM):
    """Takes a table's first column, rounded, as one sequence."""

    def fit(self, X, y):
        return super().fit(X)

    def _steps(self, X):
        return super()._steps(np.abs(np.atleast_2d(X).astype(float)[:, :1]).round())


class AsCounts:
    """Takes a table, rounded, as one sequence of counts."""

    def fit(self, X, y):
        return super().fit(X)

    def _steps(self, X):
        return super()._steps(np.abs(np.asarray(X, float)).round())


class RowsAsRates(AsCounts, medfast.PoissonHMM):
    pass


class RowsAsTrials(AsCounts, medfast.MultinomialHMM):
    pass


ON_SEQUENCES = {
    "hmm classifier": medfast.HMMClassifier(emission="gaussian", n_iter=10),
    "gaussian hmm": RowsAsSteps(3),
    "mixture hmm": RowsAsMixtures(2, 2, covariance_type="full", n_iter=3),
    "categorical hmm": RowsAsSymbols(3, emissionprob_prior=2, n_features=12),
    "poisson hmm": RowsAsRates(3, n_iter=3),
    "multinomial hmm": RowsAsTrials(3, n_iter=3),
}
ESTIMATORS = ON_TABLES | ON_SEQUENCES | {"points": OneAgainstTheRest()}


def configured(estimator, **parameters):
    """A copy with those of the parameters that it has."""
    known = estimator.get_params()
    return clone(estimator).set_params(**{k: v for k, v in parameters.items() if k in known})


def table(n_rows=90, n_columns=4, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    return 1.0 * (rng.random((n_rows, n_columns)) < 0.15 + 0.7 * np.eye(3, n_columns)[y]), y


def noisy_table(n_rows, n_columns=6):
    X, y = table(n_rows, n_columns)
    return X + np.random.default_rng(1).normal(size=X.shape), y


def answers(model, X):
    for method in ("predict_proba", "decision_function", "transform"):
        if hasattr(model, method):
            return getattr(model, method)(X)
