from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast.pipeline.calibration import Calibration
from medfast.pipeline.link import Link
from tests.show.clinic import FOLLOW_UP, LABELS, clinic, new_patients

VERSION_1 = Path(__file__).parents[1] / "deployment" / "version1"


def trained(name, table, **options):
    return medfast.train(table, "y", model=name, folds=2, **options)


def as_version_1(model):
    """Calibrated as version 1 did it, which is not linear in the scores."""
    link = Link("squashed logits", Calibration(0.9, np.linspace(0.3, 0, len(model.classes))))
    return replace(model, pipeline=replace(model.pipeline, link=link), summary=None)


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """Additive models of every kind, each through its file, and awkward rows for it."""
    two, three, timed = clinic(), clinic(n_classes=3), clinic(has_times=True)
    models = {
        "logistic": trained("logistic", two, labels=LABELS, positive="b", missing="crp=-1"),
        "first is positive": trained("logistic", two, positive="a", select=3, sensitivity=0.9),
        "additive": trained("additive", two, positive="b", threshold=0.3),
        "three": trained("logistic", three),
        "three additive": trained("additive", three, positive="c", threshold=0.2),
        "cox": trained("cox", timed, **FOLLOW_UP),
    }
    models |= {
        "updated": models["additive"].update(clinic(seed=5), folds=2),
        "three updated": models["three"].update(clinic(seed=5, n_classes=3), folds=2),
        "cox updated": models["cox"].update(clinic(seed=5, has_times=True), folds=2),
        "squashed": as_version_1(models["first is positive"]),
        "three squashed": as_version_1(models["three"]),
    }
    path, found = tmp_path_factory.mktemp("show") / "model.medfast", {}
    for name, model in models.items():
        model.save(path)
        found[name] = medfast.load(path), new_patients()
    old = medfast.load(VERSION_1 / "logistic.medfast")
    return found | {"version 1": (old, pd.read_csv(VERSION_1 / "rows.csv"))}
