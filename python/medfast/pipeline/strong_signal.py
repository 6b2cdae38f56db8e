"""A study's boosting, which is fitted again more boldly where the classes nearly separate.

The settings in `grids.boosting` suit a weak signal, as most clinical tables have. With a strong one
the Hessians vanish, the penalty stalls the fit, and the risks stay too timid. The training loss
shows that for free, unless there are so many columns that noise could explain as much.
"""

import numpy as np
from scipy.special import entr

from medfast.data.arrays import Floats
from medfast.data.outcome import Outcome
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Examples, FitEstimator
from medfast.pipeline.predictors import Predictor
from medfast.pipeline.trees import Trees

_FIT = FitEstimator("medfast:GradientBoostingClassifier", Trees.of)
_STRONG_SIGNAL = 0.75
_ROWS_PER_INPUT = 10


def fit_boosting(settings: Settings, examples: Examples, seed: int) -> Predictor:
    """A learner's fit."""
    cautious = _FIT(settings, examples, seed)
    n_rows, n_inputs = examples.inputs.shape
    if n_rows < _ROWS_PER_INPUT * n_inputs:
        return cautious
    if _deviance_explained(cautious.raw(examples.inputs), examples.outcome) < _STRONG_SIGNAL:
        return cautious
    bolder = {"l2_regularization": settings["l2_regularization"] / 4, "max_features": 0.5}
    return _FIT(settings | bolder, examples, seed)


def _deviance_explained(probabilities: Floats, outcome: Outcome) -> float:
    """McFadden's R². The probabilities are of the classes that the outcome has."""
    columns = np.flatnonzero(outcome.counts).searchsorted(outcome.labels)
    of_labels = probabilities[np.arange(len(columns)), columns]
    loss = np.average(-np.log(of_labels.clip(1e-15)), weights=outcome.weights)
    return float(1 - loss / entr(outcome.prevalence()).sum())
