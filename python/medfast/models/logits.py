"""From a model's scores to a logit for each class."""

import numpy as np

from medfast.data.arrays import Floats


def class_logits(scores: Floats) -> Floats:
    """Rows × classes. A single score is the second class's log-odds, beside 0 for the first."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
