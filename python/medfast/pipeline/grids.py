"""Each model's candidate settings, from the shape of the training rows alone.

The first candidate wins a tie, and stands where there are too few rows to tune.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

Settings: TypeAlias = dict[str, Any]


class Shape(NamedTuple):
    """The size of a model's training rows. `is_categorical` has one entry per input."""

    n_rows: int
    n_classes: int
    is_categorical: Sequence[bool]

    @property
    def n_inputs(self) -> int:
        return len(self.is_categorical)

    @property
    def is_long(self) -> bool:
        return self.n_rows > 10_000

    @property
    def is_large(self) -> bool:
        """Whether a fit is costly, and its settings matter little."""
        return self.is_long or self.n_rows * self.n_inputs > 1_000_000


def product(**choices: Sequence[Any]) -> list[Settings]:
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


def untuned(_: Shape) -> list[Settings]:
    return [{}]


def additive(shape: Shape) -> list[Settings]:
    return [{"categorical_features": list(shape.is_categorical)}]


def knn(shape: Shape) -> list[Settings]:
    ks = [k for k in (9, 5, 15, 3, 25, 45, 1) if k <= max(shape.n_rows // 3, 1)]
    return product(p=[2] if shape.is_large else [2, 1], weights=["distance"], n_neighbors=ks)


def naive_bayes(shape: Shape) -> list[Settings]:
    return [{"density": _densities(shape, "gaussian")}]


def kernel_bayes(shape: Shape) -> list[Settings]:
    return [{"density": _densities(shape, "kernel")}]


def tree(shape: Shape) -> list[Settings]:
    leaves = [max(round(factor * shape.n_rows**0.5), 1) for factor in (0.4, 1.0, 0.15)]
    return product(
        min_samples_leaf=list(dict.fromkeys(leaves)),
        criterion=["entropy"],
        categorical_features=[list(shape.is_categorical)],
    )


def decision_table(shape: Shape) -> list[Settings]:
    return [{"categorical_features": list(shape.is_categorical)}]


def fisher_hmm(shape: Shape) -> list[Settings]:
    return product(n_features=[None] if shape.is_large else [None, 3])


def mlp(shape: Shape) -> list[Settings]:
    return [run | {"hidden_layer_sizes": 64} for run in _network_runs(shape, 0.01, 0.5)]


def rough_net(shape: Shape) -> list[Settings]:
    return _rough_runs(shape)


def in_rnn(shape: Shape) -> list[Settings]:
    # Averaging nets removes the luck of each one's start, so that each needs fewer epochs. A long
    # table leaves little such luck.
    n_pairs, effort = (1, 1.2) if shape.is_long else (2, 0.8)
    return [run | {"n_pairs": n_pairs} for run in _rough_runs(shape, effort)]


def svm(shape: Shape) -> list[Settings]:
    # A large C takes many times longer on a long, noisy table.
    pairs = [(1.0, 1.0), (5.0, 0.2), *([] if shape.is_large else [(20.0, 1.0)])]
    return [{"C": cost, "gamma": width / shape.n_inputs} for cost, width in pairs]


def svm_pso(shape: Shape) -> list[Settings]:
    # Longer flights, and the last percent of the optimum, change no held-out score.
    swarm = {"solver": "pso", "tol": 0.05, "n_generations": 8}
    return [settings | swarm for settings in svm(shape)[:2]]


def forest(shape: Shape) -> list[Settings]:
    """Nodes of about √rows are not split, so that a leaf gives a risk and not one patient's class.

    One setting serves: on a clinical table, the noise in choosing costs as much as it gains.
    """
    root = math.isqrt(shape.n_inputs)
    return product(
        n_estimators=[100 if shape.is_large else 200],
        max_samples=[6000 if shape.is_long else 0.6],
        max_features=[min(max(shape.n_inputs // 3, root), 3 * root)],
        min_samples_split=[min(max(round(0.8 * shape.n_rows**0.5), 2), 30)],
        min_samples_leaf=[2],
        criterion=["entropy" if shape.n_classes <= 10 else "gini"],  # a logarithm for each class
        categorical_features=[list(shape.is_categorical)],
    )


def boosting(shape: Shape) -> list[Settings]:
    """Many small steps, each on some of the rows and columns, in place of tuning.

    The penalty all but stops a leaf with few events and hardly slows one with many, so the number
    of rounds matters little. More rows can support larger trees and a freer choice of columns.
    """
    root = shape.n_rows**0.5
    return product(
        max_iter=[120 if shape.is_large else 200],
        learning_rate=[0.15 if shape.is_large else 0.1],
        max_leaf_nodes=[16 if shape.is_long else 8],
        min_samples_leaf=[min(max(shape.n_rows // 10, 1), 5)],
        l2_regularization=[min(1.3 * root, 100)],
        subsample=[0.5],
        max_features=[min(max(root / 150, 0.15), 0.5)],
        max_bins=[255 if shape.is_long else 63],
        early_stopping=[False],
        categorical_features=[list(shape.is_categorical)],
    )


def _network_runs(shape: Shape, rate: float, decay: float, effort: float = 1) -> list[Settings]:
    """A short run under a strong `decay`, for noisy tables, and a longer one for the others.

    That has half the networks' default epochs, times `effort`, at a higher rate, and their own
    decay, which suits large tables.
    """
    epochs = effort * min(max(2500 / shape.n_rows**0.5, 4), 60)
    short = {"alpha": decay, "max_iter": round(0.55 * epochs), "learning_rate_init": rate}
    long = {"alpha": None, "max_iter": round(epochs), "learning_rate_init": round(1.7 * rate, 3)}
    return [long] if shape.is_large else [short, long]


def _rough_runs(shape: Shape, effort: float = 1) -> list[Settings]:
    # With so many rows a small net hardly overfits, and dropout mostly holds it back.
    dropout = 0.1 if shape.n_rows > 20_000 else 0.2
    return [run | {"dropout": dropout} for run in _network_runs(shape, 0.015, 0.3, effort)]


def _densities(shape: Shape, numeric: str) -> list[str]:
    return ["categorical" if flag else numeric for flag in shape.is_categorical]
