"""Measure by simulation how often the 95% intervals hold the truth.

    python -m bench.coverage [--runs 400] [--seed 0]

Each run draws a table from a known population and cross-validates three quick models beside the
majority. The truth is what a model fitted on the whole table scores on many new patients.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from medfast.evaluation.metrics import Predictions, measure
from medfast.evaluation.scoring import sample
from medfast.evaluation.threads import confined
from scipy.special import expit

from medfast import KNNClassifier
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.ranking import rank
from medfast.stats.sampling import assign_folds
from medfast.study.verdict import conclude

N_COLUMNS, N_FOLDS, N_NEW = 10, 5, 10_000
METRICS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "bal. acc.",
    "sensitivity": "sens.",
    "specificity": "spec.",
    "ppv": "PPV",
    "f1": "F1",
    "brier": "Brier",
    "calibration_slope": "slope",
    "calibration_intercept": "intercept",
}


class Population(NamedTuple):
    n_patients: int
    prevalence: float
    separation: float
    visits: int = 1

    def draw(self, rng, n_patients, visits):
        labels = np.zeros(n_patients, np.int32)
        labels[: max(rng.binomial(n_patients, self.prevalence), 3)] = 1
        X = rng.normal(size=(n_patients, N_COLUMNS))
        groups = np.arange(n_patients).repeat(visits)
        X = 0.9 * X[groups] + 0.19**0.5 * rng.normal(size=(len(groups), N_COLUMNS))
        X[:, :4] += self.separation / 2 * labels[groups, None]
        return X, labels[groups], groups


POPULATIONS = {
    "noise, 100 rows": Population(100, 0.5, 0),
    "weak (AUC 0.7), 100 rows": Population(100, 0.4, 0.9),
    "good (AUC 0.85), 300 rows": Population(300, 0.3, 1.5),
    "good, 12 events in 100 rows": Population(100, 0.12, 1.8),
    "AUC 0.99, 150 rows": Population(150, 0.3, 3.4),
    "40 patients × 5 rows": Population(40, 0.5, 1.8, 5),
    "good, 1,000 rows": Population(1000, 0.2, 1.5),
}


def logistic(X, y, new):
    design, weights = np.c_[X, np.ones(len(X))], np.zeros(X.shape[1] + 1)
    penalty = np.diag([2.0] * X.shape[1] + [0.01])
    for _ in range(6):
        risk = expit(design @ weights)
        hessian = (design.T * (risk * (1 - risk))) @ design + penalty
        weights -= np.linalg.solve(hessian, design.T @ (risk - y) + penalty @ weights)
    return expit(new @ weights[:-1] + weights[-1])


def knn(X, y, new):
    return (15 * KNNClassifier(15, n_threads=1).fit(X, y).predict_proba(new)[:, 1] + 0.5) / 16


MODELS = {
    "majority": lambda X, y, new: np.full(len(new), y.mean()),
    "logistic": logistic,
    "half the columns": lambda X, y, new: logistic(X[:, ::2], y, new[:, ::2]),
    "knn": knn,
}


def predictions(labels, risk, folds):
    return Predictions(labels, np.c_[1 - risk, risk], folds, positive=1)


def study(population, rng, new, new_labels):
    """The ranking of one simulated study, its samples, and a function that gives the truth."""
    X, y, groups = population.draw(rng, population.n_patients, population.visits)
    seed = int(rng.integers(2**31))
    folds = assign_folds(y, groups, N_FOLDS, seed)
    resampling = Bootstrap.draw(groups, len(y), seed, 1).with_out_of_bag()
    samples = {}
    for name, model in MODELS.items():
        risk = np.empty(len(y))
        for test in (folds == fold for fold in range(N_FOLDS)):
            risk[test] = model(X[~test], y[~test], X[test])
        names = METRICS if name == "logistic" else ["auc"]
        samples[name] = sample([predictions(y, risk, folds)], resampling, names=names)

    def truth(name, metrics):
        rows = predictions(new_labels, MODELS[name](X, y, new), np.zeros_like(new_labels))
        measures = measure(rows, Bootstrap.plain(N_NEW), metrics)
        return {metric: measures[metric, None].values[0] for metric in metrics}

    return rank(samples, "auc", resampling), samples, truth


def coverage(population, n_runs, rng):
    """The share of runs in which each interval held, of those that could estimate it."""
    held = defaultdict(list)
    for _ in range(n_runs):
        new, new_labels, _ = population.draw(rng, N_NEW, 1)
        ranking, samples, truth = study(population, rng, new, new_labels)
        estimates = samples["logistic"].scores("01").metrics
        truths, best = truth("logistic", METRICS), ranking.order[0]
        corrected = ranking.corrected.scores("01")
        estimates["winner"] = corrected.metrics["auc"]
        truths["winner"] = (truths if best == "logistic" else truth(best, ["auc"]))["auc"]
        for name, true in truths.items():
            if not np.isnan(estimates[name].low + true):
                held[name].append(estimates[name].low <= true <= estimates[name].high)
        outcome, _ = conclude(ranking, "auc", corrected)
        held["signal"].append(outcome != "no_better_than_majority")
    return {name: np.mean(hits) for name, hits in held.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    columns = METRICS | {"winner": "winner's AUC", "signal": "beats majority"}
    print(f"| table | {' | '.join(columns.values())} |\n|---|{'--:|' * len(columns)}")
    with confined():
        for title, population in POPULATIONS.items():
            shares = coverage(population, options.runs, rng)
            cells = " | ".join(f"{100 * shares[name]:.0f}" for name in columns)
            print(f"| {title} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
