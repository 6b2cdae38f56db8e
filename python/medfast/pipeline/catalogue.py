"""The models that `compare` and `train` know. A new one is an entry here."""

from functools import partial

import numpy as np

from medfast.pipeline import grids
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.grids import Settings
from medfast.pipeline.hazards import AMPLE_EVENTS, fit_cox
from medfast.pipeline.learner import Blending, Examples, FitEstimator, Learner, Sweep
from medfast.pipeline.predictors import Constant, EstimatorPredictor
from medfast.pipeline.strong_signal import fit_boosting
from medfast.pipeline.trees import Trees
from medfast.stats.ranking import NULL_MODEL


def _fit_majority(settings: Settings, examples: Examples, seed: int) -> Constant:
    prevalence = examples.outcome.prevalence()
    return Constant(prevalence[np.flatnonzero(prevalence)])


_FIT_SVM = FitEstimator(
    "medfast:SVMClassifier", partial(EstimatorPredictor, method="decision_function")
)

# Fits start in this order. The quick models come first, so that Ctrl-C finds them finished, and
# then the others from the costliest down, so that no long fit is left to end the study alone.
_ENTRIES: list[Learner | Blending] = [
    Learner(
        NULL_MODEL,
        "Majority class",
        _fit_majority,
        inputs="raw",
        calibrate="if tuned",
        cost=0,
        method="Gives every row the classes' shares of the training rows.",
    ),
    Learner(
        "logistic",
        "Penalised logistic regression",
        FitEstimator("medfast:LogisticClassifier", Additive.of),
        scale="logits",
        calibrate="if tuned",
        readable=True,
        method=(
            "Linear in the log-odds, with the ridge penalty that gave left-out training patients "
            "the least deviance."
        ),
    ),
    Learner(
        "additive",
        "Additive logistic regression",
        FitEstimator("medfast:AdditiveClassifier", Additive.of),
        grids.additive,
        inputs="raw",
        scale="logits",
        calibrate="if tuned",
        cost=3,
        readable=True,
        method=(
            "Adds up, in the log-odds, a smooth curve for each number and an effect for each "
            "category and missing value, with penalties set by marginal likelihood."
        ),
    ),
    Learner(
        "points",
        "Points score",
        FitEstimator("medfast:RiskScoreClassifier", Additive.of_risk_score),
        grids.additive,
        inputs="raw",
        scale="logits",
        calibrate="if tuned",
        needs_two_classes=True,
        method=(
            "Adds up whole points for at most six round cut-offs or sets of categories, which a "
            "local search chose together with their points by penalised likelihood."
        ),
    ),
    Learner(
        "naive-bayes",
        "Naive Bayes",
        FitEstimator("medfast:NaiveBayesClassifier"),
        grids.naive_bayes,
        inputs="raw",
        calibrate="always",
        method="A normal density for each number and a frequency for each category, by class.",
    ),
    Learner(
        "soft-set",
        "Soft set",
        FitEstimator("medfast:SoftSetClassifier"),
        calibrate="always",
        method="Scores a row by the classes' quartile ranges that its values fall in.",
    ),
    Learner(
        "in-rnn",
        "Neutrosophic rough network",
        FitEstimator("medfast:NeutrosophicRoughNetClassifier"),
        grids.in_rnn,
        slow=True,
        cost=8,
        while_tuning={"n_pairs": 1},
        max_columns=1000,
        method="Pairs of rough networks that learn a class's truth and falsity independently.",
    ),
    Learner(
        "forest",
        "Random forest",
        FitEstimator("medfast:RandomForestClassifier", Trees.of),
        grids.forest,
        inputs="raw",
        slow=True,
        cost=4,
        while_tuning={"n_estimators": 40},
        method="The mean of 100 or 200 trees, each on a bootstrap sample with random columns.",
    ),
    Learner(
        "boosting",
        "Gradient boosting",
        fit_boosting,
        grids.boosting,
        inputs="raw",
        calibrate="if tuned",
        cost=4,
        max_classes=50,
        method="A sum of small trees with penalised leaves, each fitted to the errors of those "
        "before it, on half of the rows and random columns.",
    ),
    Learner(
        "svm",
        "Support vector machine",
        _FIT_SVM,
        grids.svm,
        scale="margins",
        calibrate="always",
        slow=True,
        cost=6,
        max_rows=30_000,
        method="A Gaussian kernel, with one machine for each pair of classes.",
    ),
    Learner(
        "svm-pso",
        "SVM fitted by a particle swarm",
        _FIT_SVM,
        grids.svm_pso,
        scale="margins",
        calibrate="always",
        slow=True,
        cost=5,
        max_rows=5_000,
        max_classes=20,
        method="A Gaussian kernel, with the dual problem solved by a particle swarm.",
    ),
    Learner(
        "knn",
        "k nearest neighbours",
        FitEstimator("medfast:KNNClassifier"),
        grids.knn,
        calibrate="always",
        cost=5,
        sweep=Sweep("n_neighbors", lambda knn, X, ks: knn.estimator.predict_proba_at(X, ks)),
        max_rows=300_000,
        method="The vote of the nearest training rows, weighted by their inverse distance.",
    ),
    Learner(
        "rough-net",
        "Rough network",
        FitEstimator("medfast:RoughNetClassifier"),
        grids.rough_net,
        slow=True,
        cost=2,
        method="A network whose hidden neurons have an upper and a lower output.",
    ),
    Learner(
        "mlp",
        "Multilayer perceptron",
        FitEstimator("medfast:MLPClassifier"),
        grids.mlp,
        slow=True,
        cost=2,
        method="One hidden layer of 64 neurons, with weight decay.",
    ),
    Learner(
        "tree",
        "Decision tree",
        FitEstimator("medfast:DecisionTreeClassifier", Trees.of),
        grids.tree,
        inputs="raw",
        calibrate="always",
        cost=2,
        method="One tree, split by entropy.",
    ),
    Learner(
        "decision-table",
        "Decision table",
        FitEstimator("medfast:DecisionTableClassifier"),
        grids.decision_table,
        inputs="raw",
        calibrate="always",
        cost=2,
        method="A look-up table over a few binned columns, chosen by a best-first search.",
    ),
    Learner(
        "fisher-hmm",
        "Fisher selection and HMMs",
        FitEstimator("medfast:FisherHMMClassifier"),
        grids.fisher_hmm,
        calibrate="always",
        slow=True,
        method="A hidden Markov model for each class, on indicators ranked by Fisher's score.",
    ),
    Learner(
        "kernel-bayes",
        "Kernel naive Bayes",
        FitEstimator("medfast:NaiveBayesClassifier"),
        grids.kernel_bayes,
        inputs="raw",
        calibrate="always",
        method="A kernel density for each number and a frequency for each category, by class.",
    ),
    Blending(
        "blend",
        "Blend of regressions, forest and boosting",
        ("logistic", "additive", "forest", "boosting"),
    ),
]

CATALOGUE = {entry.name: entry for entry in _ENTRIES}

_COX = Learner(
    "cox",
    "Penalised Cox regression",
    fit_cox,
    scale="log hazards",
    calibrate="if tuned",
    cost=2,
    readable=True,
    needs_times=True,
    method=(
        "Proportional hazards over all of follow-up, unweighted, with Efron's ties; with competing "
        "events, Fine and Gray's form up to the horizon. The ridge penalty was light, or with "
        f"under {AMPLE_EVENTS} events a coefficient chosen by cross-validated partial likelihood."
    ),
)


def catalogue(has_times: bool) -> dict[str, Learner | Blending]:
    """The models for an outcome. With follow-up, Cox's is the first that can be read."""
    return (
        {NULL_MODEL: CATALOGUE[NULL_MODEL], _COX.name: _COX} | CATALOGUE if has_times else CATALOGUE
    )
