"""Small tables with a known truth."""

import numpy as np
import pandas as pd

QUICK = ["naive-bayes", "tree", "knn", "mlp", "svm"]


def table(n_rows=150, n_columns=4, separation=2.0, n_classes=2, seed=0):
    """Only x0 says anything about the label."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n_rows) % n_classes
    values = rng.normal(size=(n_rows, n_columns))
    values[:, 0] += separation * labels
    return pd.DataFrame(values).add_prefix("x").assign(label=labels)


def without_times(result):
    """A study's dictionary, less what may differ between runs."""
    models = {name: model | {"seconds": 0} for name, model in result["models"].items()}
    return result | {"models": models}


def hospitals(sizes=(80, 80, 80, 80), shifts=None, seed=0):
    """x0 and x1 raise the risk of being ill, and each hospital adds its shift to the log-odds."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(size=(len(site), 3))
    log_odds = values @ [1.5, 1, 0] + np.take(shifts or [0] * len(sizes), site)
    is_ill = rng.logistic(size=len(site)) < log_odds
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(hospital=[f"H{at:02}" for at in site], ill=is_ill.astype(int))
