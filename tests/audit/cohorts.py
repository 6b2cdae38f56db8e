"""Small cohorts for the audit's tests, under names that mean nothing."""

import numpy as np
import pandas as pd
from scipy.special import expit


def baseline(n_rows=400, seed=0):
    """An age, two laboratory values, a sex and a target that depends on the first two."""
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(size=(2, n_rows))
    return pd.DataFrame(
        {
            "a": np.round(60 + 12 * age),
            "b": np.exp(2 + 0.6 * marker).round(2),
            "c": rng.normal(13, 1.5, n_rows).round(1),
            "d": rng.integers(2, size=n_rows),
            "y": (rng.random(n_rows) < expit(0.7 * (age + marker) - 0.7)) * 1,
        }
    )


def visits(n_patients=60, n_visits=4, seed=0):
    """A baseline whose laboratory values vary a little between visits, and each row's patient."""
    rng = np.random.default_rng(seed + 1)
    patient = np.repeat(np.arange(n_patients), n_visits)
    table = baseline(n_patients, seed).iloc[patient].reset_index(drop=True)
    table["b"] = (table["b"] * rng.lognormal(0, 0.2, len(table))).round(2)
    table["c"] = (table["c"] + rng.normal(0, 0.5, len(table))).round(1)
    return table, patient


def roles(cohort):
    """The role of each column that is neither the target nor a plain predictor."""
    return {c.name: c.role for c in cohort.columns if c.role not in ("target", "predictor")}


def named(cohort, kind):
    return [name for item in cohort.findings if item.kind == kind for name in item.columns]


def same_partition(groups, expected):
    return np.array_equal(groups, pd.factorize(np.asarray(expected))[0])
