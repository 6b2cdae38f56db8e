"""Held-out AUC of the risk score, logistic regression and FasterRisk, in the same five folds.

    python -m bench.risk_scores [points] [logistic] [fasterrisk]

MEDFAST_SUITE names a folder of CSV files, with the target last. Those of two classes are used.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import medfast
from bench.data import SUITE, suite_folds
from medfast.pipeline.transform import Scaling, Transform

N_ITEMS = 6
TABLES = [name for name, path in SUITE.items() if pd.read_csv(path).iloc[:, -1].nunique() == 2]


def points(train, labels, test, is_categorical):
    model = medfast.RiskScoreClassifier(N_ITEMS, categorical_features=is_categorical)
    return model.fit(train, labels).predict_proba(test)[:, 1]


def logistic(train, labels, test, is_categorical):
    columns = np.arange(train.shape[1], dtype=np.int32)
    scaled = Transform(columns, Scaling.fit(train, is_categorical)).apply
    return medfast.LogisticClassifier().fit(scaled(train), labels).predict_proba(scaled(test))[:, 1]


def conditions(train, rows, is_categorical):
    """What FasterRisk chooses from: each decile, each category, and whether a value is missing.

    Its own default of 100 cut-offs a column is several times slower.
    """
    for known, values, has_levels in zip(train.T, rows.T, is_categorical, strict=True):
        if np.isnan(known).any():
            yield np.isnan(values)
        known = known[~np.isnan(known)]
        levels = np.unique(known)
        if has_levels and len(levels) > 2:
            yield from (values == level for level in levels)
        elif len(levels) <= 10:
            yield from (values <= level for level in levels[:-1])
        else:
            deciles = np.quantile(known, np.arange(1, 10) / 10, method="lower")
            yield from (values <= cutoff for cutoff in np.unique(deciles) if cutoff < levels[-1])


def fasterrisk(train, labels, test, is_categorical):
    from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

    X, new = (1.0 * np.column_stack([*conditions(train, r, is_categorical)]) for r in (train, test))
    optimizer = RiskScoreOptimizer(X, 2.0 * labels - 1, N_ITEMS)
    optimizer.optimize()
    return RiskScoreClassifier(*optimizer.get_models(0)).predict_prob(new)


def main(names):
    print("| table | model | AUC | log loss | processor ms a fit |\n|---|---|--:|--:|--:|")
    for name in names:
        means = []
        for table in TABLES:
            results = []
            for train, labels, test, truth, is_categorical in suite_folds(table):
                start = time.process_time()
                risks = globals()[name](train, labels, test, is_categorical)
                took = 1000 * (time.process_time() - start)
                results.append((roc_auc_score(truth, risks), log_loss(truth, risks), took))
            means.append(np.mean(results, axis=0))
            print("| {} | {} | {:.3f} | {:.3f} | {:.1f} |".format(table, name, *means[-1]))
        print("| mean | {} | {:.4f} | {:.4f} | {:.1f} |".format(name, *np.mean(means, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["points", "logistic", "fasterrisk"])
