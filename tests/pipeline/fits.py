"""One fit, as a study makes it."""

import numpy as np

import medfast
from medfast.pipeline.catalogue import CATALOGUE
from medfast.pipeline.fitting import Fitter, Goal
from medfast.pipeline.learner import Learner
from medfast.pipeline.training_set import prepare
from medfast.stats.sampling import Step, derive_seed
from medfast.study.protocol import dataset_of
from medfast.study.schemes import KFold
from medfast.study.thread_limits import thread_limit

LEARNERS = {name: entry for name, entry in CATALOGUE.items() if isinstance(entry, Learner)}


def dataset(frame, target="label", **options):
    return dataset_of(medfast.inspect(frame, target, **options))


def training_set(data, rows=None, select=None, seed=0):
    rows, seed = np.arange(len(data)) if rows is None else rows, derive_seed(seed)
    return prepare(
        data, rows, KFold(5).inner(data, rows, derive_seed(seed, Step.FOLDS)), select, seed
    )


def fit(learner, data, rows=None, select=None, sensitivity=None, n_threads=2):
    learner = CATALOGUE.get(learner, learner) if isinstance(learner, str) else learner
    with thread_limit(n_threads):
        return Fitter(
            learner, data, training_set(data, rows, select), Goal("auc", sensitivity)
        ).fit()
