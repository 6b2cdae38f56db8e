"""Scores of plain arrays."""

import numpy as np

from medfast.data.outcome import Outcome
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.predictions import Predictions
from medfast.stats.scores import replicate


def score(labels, probabilities, classes, positive=None, groups=None):
    labels, classes = np.asarray(labels, np.int32), list(classes)
    outcome = Outcome(labels, classes, positive and classes.index(positive))
    rows = Predictions(outcome, np.asarray(probabilities, float), 0 * labels)
    return replicate([rows], Bootstrap.draw(groups, len(labels), 0), cross_validated=False).scores()
