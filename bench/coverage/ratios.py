"""How often the intervals of `show` hold the truth: those of ratios, and the curves' bands.

    python -m bench.coverage.ratios [TABLES]

Each table has eight correlated measurements, of which one is strong, three are weak and four have
no effect, and a column of three categories. For `additive` a ninth measurement has a U shape.
"own refits" is the usual percentile interval of the penalised fit, on the same tables.
"""

import sys
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

import medfast

SLOPES = np.array([1.0, 0.3, 0.3, -0.3, 0, 0, 0, 0])
WARDS = {"a": 0.0, "b": 0.8, "c": -0.4}
#: The model, patients, and visits of each.
CELLS = [
    ("logistic", 200, 1),
    ("logistic", 1000, 1),
    ("logistic", 200, 3),
    ("logistic", 20_000, 1),
    ("cox", 300, 1),
    ("additive", 500, 1),
]
_OWN_REFITS = 40


def bend(values):
    return 0.5 * values**2


def table(model, n_patients, n_visits, seed):
    rng = np.random.default_rng(seed)
    X = 0.5 * rng.normal(size=(n_patients, 1)) + 0.87 * rng.normal(size=(n_patients, len(SLOPES)))
    frame = pd.DataFrame(X).add_prefix("x")
    frame["ward"] = rng.choice(list(WARDS), n_patients, p=[0.6, 0.25, 0.15])
    scores = X @ SLOPES + frame["ward"].map(WARDS) - 1.2
    if model == "additive":
        frame["u"] = rng.uniform(-2, 2, n_patients)
        scores += bend(frame["u"]) - 0.7
    if model == "cox":
        event, lost = rng.exponential(np.exp(-scores)), rng.exponential(3, n_patients)
        return frame.assign(time=np.minimum(event, lost), y=(event <= lost).astype(int))
    frame["y"] = (rng.random(n_patients) < expit(scores)).astype(int)
    if n_visits == 1:
        return frame
    # Visits that say nothing new, and would fool an interval that took them for patients.
    frame = frame.rename_axis("patient").reset_index()
    return frame.loc[frame.index.repeat(n_visits)].assign(x7=rng.normal(size=n_patients * n_visits))


def hits(model, n_patients, n_visits, seed):
    """Whether each interval of one table holds its truth, by kind of effect."""
    frame = table(model, n_patients, n_visits, seed)
    options = {"time": "time", "horizon": 1} if model == "cox" else {}
    options |= {"group": "patient"} if n_visits > 1 else {}
    shown = medfast.train(frame, "y", model=model, folds=2, seed=seed, **options).show().to_dict()
    truths = {(f"x{at}", None): slope for at, slope in enumerate(SLOPES)}
    truths |= {("ward", ward): effect for ward, effect in WARDS.items() if effect}
    for term in shown["terms"]:
        if (truth := truths.get((term["column"], term["level"]))) is not None:
            ratio = term["hazard_ratio" if model == "cox" else "odds_ratio"]
            kind = "category" if term["level"] else {1: "strong", 0: "none"}.get(truth, "weak")
            if ratio["low"] is not None:
                yield kind, ratio["low"] <= np.exp(truth) <= ratio["high"]
    for curve in shown["curves"]:
        knots, effects, low, high = (
            np.array(curve[k]) for k in ("knots", "effects", "low", "high")
        )
        truth = bend(knots) if curve["column"] == "u" else truths[curve["column"], None] * knots
        truth += effects.mean() - truth.mean()
        kind = {"u": "band, U", "x0": "band, strong"}.get(curve["column"], "band, others")
        yield kind, np.mean((low <= truth) & (truth <= high))
    if (model, n_visits) == ("logistic", 1) and n_patients <= 1000:
        yield "strong, own refits", _own_refits_hold(frame, seed)


def _own_refits_hold(frame, seed):
    X, y = pd.get_dummies(frame.drop(columns="y")).to_numpy(float), frame["y"].to_numpy()
    draws = np.random.default_rng(seed).integers(len(y), size=(_OWN_REFITS, len(y)))
    fits = (medfast.LogisticClassifier().fit(X[rows], y[rows], groups=rows) for rows in draws)
    low, high = np.quantile([fit.coef_[0, 0] for fit in fits], [0.025, 0.975], method="weibull")
    return low <= SLOPES[0] <= high


def coverage(cell, n_tables):
    found = defaultdict(list)
    for seed in range(n_tables):
        for kind, is_held in hits(*cell, seed):
            found[kind].append(is_held)
    return {kind: f"{np.mean(held):.1%}" for kind, held in found.items()}


if __name__ == "__main__":
    n_tables = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for cell in CELLS:
        is_long = cell[1] > 5000
        print(cell, coverage(cell, n_tables // 2 if is_long else n_tables), flush=True)
