"""An ensemble's nodes, read one row at a time, and a table to grow them on."""

import numpy as np


def patients(n_rows, n_classes, missing=0.0, rounded=True, n_columns=6, seed=0):
    """Rounded columns have so few values that each gets a bin."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    scores = np.tanh(X) @ rng.normal(size=(n_columns, n_classes)) * 1.5
    scores[:, 0] += X[:, 1] * X[:, 2]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    X = (3 * X).round() if rounded else X
    X[rng.random(X.shape) < missing * (1 + (y[:, None] == 0))] = np.nan
    return X, y


def path(model, root, row):
    categories = iter(model.categories_)
    columns = {index: next(categories).tolist() for index in np.flatnonzero(model.is_categorical_)}
    nodes = [root]
    while (column := model.feature_[node := nodes[-1]]) >= 0:
        value = row[column]
        if column in columns:
            value = columns[column].index(value) if value in columns[column] else np.nan
        span = slice(*model.branch_start_[node : node + 2])
        branches = dict(zip(model.branch_category_[span], model.branch_child_[span], strict=True))
        if np.isnan(value) or np.isnan(model.threshold_[node]):
            nodes.append(branches.get(value, model.default_child_[node]))
        else:
            nodes.append(model.first_child_[node] + (value > model.threshold_[node]))
    return nodes


def reached(model, X):
    """Nodes × rows: 1 where the row passes the node."""
    passes = np.zeros((len(model.feature_), len(X)))
    for root in model.roots_:
        for index, row in enumerate(X):
            passes[path(model, root, row), index] = 1
    return passes


def leaf_values(model, X):
    """Trees × rows × width."""
    return model.values_[[[path(model, root, row)[-1] for row in X] for root in model.roots_]]
