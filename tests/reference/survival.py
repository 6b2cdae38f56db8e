"""Survival analysis as the textbooks put it, and a cohort whose true risks are known."""

import numpy as np
import pandas as pd


def cohort(n_rows, seed=0, competing=0.0, censoring=0.5, digits=None):
    """A table with constant cause-specific hazards, and each row's true risk by a horizon."""
    rng = np.random.default_rng(seed)
    marker, age, noise = rng.normal(size=(3, n_rows))
    smoker = rng.random(n_rows) < 0.4
    hazard = 0.25 * np.exp(0.7 * marker + 0.5 * smoker)
    other = competing * np.exp(0.4 * age) + 1e-12
    ends = rng.exponential(1 / np.array([np.full(n_rows, censoring), hazard, other]))
    times = ends.min(axis=0) if digits is None else ends.min(axis=0).round(digits)
    table = {"marker": marker, "age": 60 + 8 * age, "noise": noise, "smoker": smoker.astype(int)}
    table = pd.DataFrame(table | {"years": times, "status": ends.argmin(axis=0)})
    return table, lambda t: hazard / (hazard + other) * (1 - np.exp(-(hazard + other) * t))


def aalen_johansen(times, status, horizon):
    free, risk = 1.0, 0.0
    for time in np.unique(times[times <= horizon]):
        at_risk = np.sum(times >= time)
        risk += free * np.sum((times == time) & (status == 1)) / at_risk
        free *= 1 - np.sum((times == time) & (status > 0)) / at_risk
    return risk


def uncensored_before(time, times, status):
    chance = 1.0
    for earlier in np.unique(times[(times < time) & (status == 0)]):
        censored = np.sum((times == earlier) & (status == 0))
        chance *= 1 - censored / (censored + np.sum(times > earlier))
    return chance


def weights(times, status, horizon):
    known = (status > 0) | (times >= horizon)
    return known / np.array([uncensored_before(min(t, horizon), times, status) for t in times])


def c_index(risks, times, status, folds):
    times = np.where(status == 2, np.inf, times)
    outlasts = (times > times[:, None]) | ((times == times[:, None]) & (status != 1))
    pairs = (status == 1)[:, None] & outlasts & (folds == folds[:, None])
    return np.mean(((risks[:, None] > risks) + (risks[:, None] == risks) / 2)[pairs])


def cox_loss(scores, times, status):
    """Minus the log partial likelihood, with Efron's ties and Fine and Gray's risk sets."""
    uncensored = np.array([uncensored_before(t, times, status) for t in times])
    ratios, loss = np.exp(scores), -scores[status == 1].sum()
    for time in np.unique(times[status == 1]):
        tied = (times == time) & (status == 1)
        at_risk = np.where(times >= time, 1, (status == 2) * uncensored[tied][0] / uncensored)
        gone = np.arange(tied.sum()) / tied.sum()
        loss += np.log(at_risk @ ratios - gone * ratios[tied].sum()).sum()
    return loss
