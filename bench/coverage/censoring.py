"""How often the intervals of scores at a horizon hold the truth, under censoring.

    python -m bench.coverage.censoring [TABLES]

A fixed model, the true risk with some noise, is scored on many simulated tables. Its true scores
come from a large table with no censoring. The last line is the interval of the observed risk.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

from medfast.data.follow_up import Endpoint, FollowUp
from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.predictions import Predictions
from medfast.stats.risk_groups import risk
from medfast.stats.scores import replicate

HORIZON = 2.0
METRICS = ["auc", "c_index", "brier", "sensitivity", "specificity", "calibration_slope"]
METRICS += ["calibration_intercept", "observed_expected"]
#: Rows, and the hazards of censoring and of a competing event.
CELLS = [(300, 0.2, 0.0), (300, 0.7, 0.2), (2000, 0.9, 0.3)]


def estimates(n_rows, censoring, competing, seed, resample=True):
    rng = np.random.default_rng(seed)
    marker, noise = rng.normal(size=(2, n_rows))
    hazards = np.array(
        [np.full(n_rows, censoring), np.exp(0.8 * marker) / 4, np.full(n_rows, competing)]
    )
    ends = rng.exponential(1 / (hazards + 1e-12))
    follow_up = FollowUp(Endpoint("time", HORIZON, []), ends.min(axis=0), ends.argmin(axis=0))
    risks = -np.expm1(-np.exp(0.8 * marker + 0.2 * noise) / 2)
    outcome, folds = Outcome.by_horizon(follow_up, ["no", "yes"]), np.zeros(n_rows, np.int32)
    bootstrap = Bootstrap.draw(None, n_rows, seed) if resample else Bootstrap.plain(n_rows)
    rows = Predictions(outcome, np.column_stack([1 - risks, risks]), folds)
    scores = replicate([rows], bootstrap, cross_validated=False, metrics=METRICS).scores()
    return scores.metrics | {"risk": risk(follow_up, np.arange(n_rows))}


def coverage(n_rows, censoring, competing, n_tables):
    truth = estimates(1_000_000, 0, competing, 0, resample=False)
    # Harrell's C-index depends on how long follow-up is.
    truth["c_index"] = estimates(1_000_000, censoring, competing, 0, resample=False)["c_index"]
    held = Counter()
    for seed in range(1, n_tables + 1):
        for name, found in estimates(n_rows, censoring, competing, seed).items():
            held[name] += found.low <= truth[name].value <= found.high
    return {name: f"{count / n_tables:.1%}" for name, count in held.items()}


if __name__ == "__main__":
    n_tables = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    print(pd.DataFrame({str(cell): coverage(*cell, n_tables) for cell in CELLS}).to_string())
