"""Penalised logistic regression and its curves, written plainly."""

import numpy as np
from scipy.special import softmax


def optimality_gap(model, X, y, weights=1.0, factors=1.0):
    """The largest breach of the conditions that hold at the optimum, and only there."""
    residuals = model.predict_proba(X) - (y[:, None] == model.classes_)
    residuals = (residuals.T * weights)[-len(model.coef_) :]
    strength, coef = model.alpha_ * factors, model.coef_
    smooth = residuals @ X + strength * (1 - model.l1_ratio) * coef
    lasso = strength * model.l1_ratio
    breach = np.where(coef == 0, np.abs(smooth) - lasso, np.abs(smooth + lasso * np.sign(coef)))
    return max(breach.max(), np.abs(residuals.sum(axis=1)).max())


def one_step_deviance(model, X, y, patients):
    """The deviance of each patient after one Newton step on the others' penalised loss."""
    n_classes, n_scores = len(model.classes_), len(model.coef_)
    design, theta = np.c_[np.ones(len(X)), X], np.c_[model.intercept_, model.coef_]
    ridge = np.tile(np.r_[0, np.full(X.shape[1], model.alpha_ * (1 - model.l1_ratio))], n_scores)
    free = np.flatnonzero(theta.ravel() != 0)
    shares = model.predict_proba(X)[:, -n_scores:]
    residuals = shares - np.eye(n_classes)[y][:, -n_scores:]
    hessians = np.array(
        [
            np.kron(np.diag(p) - np.outer(p, p), np.outer(x, x))
            for p, x in zip(shares, design, strict=True)
        ]
    )
    total = 0
    for patient in np.unique(patients):
        own = patients == patient
        hessian = (hessians[~own].sum(axis=0) + np.diag(ridge))[np.ix_(free, free)]
        moved = theta.flatten()
        gradient = (residuals[own].T @ design[own]).ravel()[free]
        moved[free] += np.linalg.pinv(hessian, 1e-12, hermitian=True) @ gradient
        scores = design[own] @ moved.reshape(theta.shape).T
        scores = np.c_[np.zeros((own.sum(), n_classes - n_scores)), scores]
        total -= np.log(softmax(scores, axis=1)[np.arange(own.sum()), y[own]]).sum()
    return 2 * total / len(y)


def curve_scores(curves, X):
    """Rows × scores, as the documentation of `Curves` states them."""
    scores = np.tile(curves.intercepts, (len(X), 1))
    for column, x in enumerate(X.T):
        knots, values = curves.curve(column)
        for k in range(scores.shape[1]):
            part = np.interp(x, knots, values[:, k]) if len(knots) else np.zeros(len(x))
            if curves.slopes.size:
                part += curves.slopes[k, column] * x
            if curves.missing.size:
                part[np.isnan(x)] = curves.missing[column, k]
            scores[:, k] += part
    return scores
