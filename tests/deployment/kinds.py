"""Trained models of each kind and link, with new rows that are hard for them."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import medfast
from medfast.pipeline.calibration import Calibration
from tests.deployment.patients import patients

VERSION_1 = Path(__file__).parent / "version1"


def new_rows(n_rows=30):
    rows = patients(n_rows, seed=5, n_classes=3).drop(columns="outcome")
    rows.loc[1, "site"], rows.loc[2, "smoker"], rows.loc[3, "smoker"] = "moon", None, "pipe"
    rows.loc[4, "age"], rows.loc[5, "marker"], rows.loc[6, "age"] = np.nan, -40, 900
    return rows


@cache
def trained(name, n_classes=2):
    table = patients(150, n_classes=n_classes)
    if name != "cox":
        return medfast.train(table, model=name, folds=2)
    generator = np.random.default_rng(0)
    table["days"] = generator.exponential(np.exp((55 - table["age"]) / 20)).round(3) + 0.01
    table["outcome"] = (generator.random(len(table)) < 0.8).astype(int)
    return medfast.train(table, "outcome", model=name, time="days", horizon=0.7, folds=2)


def with_links(model):
    """The model as it is, with no calibration, with one, and after each is recalibrated."""
    pipeline, offsets = model.pipeline, np.linspace(0, 0.6, len(model.classes))
    links = [pipeline.link, replace(pipeline.link, calibration=Calibration(0.8, offsets))]
    if pipeline.link.scale != "margins":
        links.append(replace(pipeline.link, calibration=None))
    links += [link.then(Calibration(1.3, -offsets)) for link in links[1:]]
    return [replace(model, pipeline=replace(pipeline, link=link)) for link in links]
