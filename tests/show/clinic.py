"""A table with every kind of column, and names that would break a careless page."""

import numpy as np
import pandas as pd

HOSTILE = "</script><img src=x onerror=alert(1)>"
RARE, EXTREME = "Secret Annex", 123.456789
LABELS = {
    "age": {"label": "Age", "unit": "years"},
    "sex": {"label": HOSTILE, "levels": {"f": "female"}},
}
FOLLOW_UP = {"time": "months", "horizon": 1}
CASES = ["logistic", "first is positive", "additive", "three", "three additive", "cox", "updated"]
CASES += ["three updated", "cox updated", "squashed", "three squashed", "version 1"]


def clinic(seed=0, n_classes=2, has_times=False, n_rows=300):
    rng = np.random.default_rng(seed)
    age, crp = rng.normal(60, 10, n_rows), rng.lognormal(size=n_rows)
    ward, smokes = rng.choice(["east", "west", HOSTILE], n_rows), rng.integers(2, size=n_rows)
    signal = (age - 60) / 8 + (ward == "west") + smokes + np.log(crp) / 2 - 0.8
    table = pd.DataFrame(
        {
            "age": np.append(EXTREME, age[1:]),
            "crp": np.where(rng.random(n_rows) < 0.1, np.nan, crp),
            "far": 1e6 + rng.normal(size=n_rows),
            "smokes": smokes,
            "sex": rng.choice(["f", "m"], n_rows, p=[0.6, 0.4]),
            "ward": [RARE, RARE, None, *ward[3:]],
        }
    )
    if has_times:
        event, lost = rng.exponential(np.exp(-signal)), rng.exponential(4, n_rows)
        return table.assign(months=np.minimum(event, lost), y=(event < lost).astype(int))
    grades = np.digitize(signal + rng.logistic(size=n_rows), [0, 1.5][: n_classes - 1])
    return table.assign(y=np.array(["a", "b", "c"])[grades])


def new_patients():
    """With blanks, a missing code, unseen categories, wild values and a nearly empty row."""
    rows = clinic(seed=9, n_rows=16).drop(columns="y").astype({"smokes": float})
    rows.loc[3, ["age", "sex"]] = None
    rows.loc[4, ["ward", "sex"]] = "new", "x"
    rows.loc[5, ["age", "crp"]] = 6000, 1e5
    rows.loc[6, ["age", "smokes"]] = -400, 3
    rows.loc[7, ["smokes", "crp"]] = None, -1
    rows.loc[8, ["age", "crp", "smokes", "sex", "ward"]] = None
    return rows
