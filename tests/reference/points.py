"""The best card of a tiny table, by trying every set of conditions with all its points."""

from itertools import combinations, product

import numpy as np
from scipy.special import expit

RIDGE, PRICE_PER_LOG, PRICE_PER_POINT, PRICE_OF_FURTHER = 2, 0.4, 0.25, 1


def conditions(X):
    """Each "column ≥ value" with its price, for columns of a few one-digit whole numbers."""
    for column, values in enumerate(X.T):
        cutoffs = np.unique(values)[1:]
        yield from ((column, cutoff, PRICE_PER_LOG * np.log(len(cutoffs))) for cutoff in cutoffs)


def costs(X, y, chosen, points):
    """The cost of each row of `points`, at its best intercept and log-odds per point."""
    scores = points @ np.array([X[:, column] >= cutoff for column, cutoff, _ in chosen])
    design = np.stack([np.ones_like(scores), scores], axis=1).astype(float)
    columns, squares = [column for column, *_ in chosen], (points**2).sum(axis=1)
    for i, j in combinations(range(len(columns)), 2):
        squares += (columns[i] == columns[j]) * np.maximum(points[:, i] * points[:, j], 0)
    ridge = np.outer(RIDGE * squares, [0, 1])
    fitted = np.zeros((len(points), 2))
    for _ in range(7):
        risks = expit(np.einsum("pk,pkn->pn", fitted, design))
        gradient = np.einsum("pkn,pn->pk", design, risks - y) + ridge * fitted
        hessian = design * (risks * (1 - risks))[:, None] @ design.transpose(0, 2, 1)
        hessian += ridge[:, None] * np.eye(2)
        fitted -= np.linalg.solve(hessian, gradient[..., None])[..., 0]
    logits = np.einsum("pk,pkn->pn", fitted, design)
    loss = (np.logaddexp(0, logits) - y * logits).sum(axis=1) + (ridge * fitted**2).sum(axis=1) / 2
    further = PRICE_OF_FURTHER * (len(columns) - len(set(columns)))
    return (
        loss
        + further
        + sum(price for *_, price in chosen)
        + PRICE_PER_POINT * (abs(points).max(1) - 1)
    )


def least_cost(X, y, max_items, max_points):
    worths = [worth for worth in range(-max_points, max_points + 1) if worth]
    return min(
        costs(X, y, chosen, np.array([p for p in product(worths, repeat=size) if p[0] > 0])).min()
        for size in range(1, max_items + 1)
        for chosen in combinations(conditions(X), size)
    )


def by_hand(card, row):
    """The score of a patient, as a dict of values, from a card as plain values."""
    score = 0
    for column in {item["column"] for item in card["items"]}:
        lines, value = [item for item in card["items"] if item["column"] == column], row[column]
        if value is None or value != value:
            score += lines[0]["points_if_missing"]
            continue
        for line in lines:
            low, high, levels = line["at_least"], line["below"], line["levels"]
            if levels is not None:
                score += line["points"] * (value in levels)
            elif (low is None or low <= value) and (high is None or value < high):
                score += line["points"]
    return score
