"""All that is needed to use a trained model on another table, and to judge the result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medfast.data.arrays import Floats, Mask
from medfast.data.codebook import Codebook
from medfast.data.follow_up import Endpoint
from medfast.data.label_types import LabelType
from medfast.data.notation import Notation
from medfast.data.summary import TrainingSummary
from medfast.data.training_columns import Ranges, TrainingColumn, blank_limit
from medfast.pipeline.calibration import Calibration
from medfast.pipeline.grids import Settings
from medfast.pipeline.pipeline import Pipeline
from medfast.stats.intervals import Estimate
from medfast.stats.operating_point import OperatingPoint


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A model's latest `update`. Its link already includes it.

    Attributes
    ----------
    calibration
        The slope on the log-probabilities that the model gave before, and each class's offset.
    before
        The scores that it had then, on the site's `rows`.
    """

    rows: int
    calibration: Calibration
    before: dict[str, Estimate]

    def caveats(self, after: dict[str, Estimate]) -> list[str]:
        """A sentence if the scores `after` it are no better."""
        if after["brier"].value < self.before["brier"].value:
            return []
        return [
            "Recalibration did not improve the Brier score on held-out rows, so the model is as "
            "good here without it."
        ]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """What a model file holds.

    Attributes
    ----------
    pipeline
        The schema, the transform, the predictor, the link and the threshold.
    name, title, settings
        The kind of model as `--model` names it, the same in words, and what tuning chose.
    target, positive, group
        As in the training table's `Cohort`.
    endpoint
        With follow-up, the horizon by which the model gives the risk of the positive class.
    class_counts
        The training rows of each class, in the order of the probabilities. Those that were
        censored before a horizon count as negative.
    class_of
        The class of each label in the target column.
    columns
        The features that the model reads, with their training ranges or categories.
    table_columns, identifiers
        All columns of the training table, and those that predictions carry through.
    codebook
        The names, units and levels by which reports call the target and the features.
    target_notation
        The target's value labels and missing codes. The schema has those of the features.
    label_type
        The type of the training labels, which predictions in Python have too.
    most_blanks
        The most features that any training row lacked.
    metrics
        The cross-validated scores, corrected for the choice if `train` chose the model.
    operating_point
        The cross-validated counts and likelihood ratios at the threshold, if it has one.
    sensitivity
        What the threshold was set to reach, or None if there is none or it was given.
    recalibration
        What `update` did, if it made this model. `metrics` are then those of that site.
    summary
        What `show` tells of the training table and of refits. A file of version 1 has none.
    version
        The release of medfast that trained it.
    """

    pipeline: Pipeline
    name: str
    title: str
    settings: Settings
    target: str
    positive: str | None
    group: str | None
    endpoint: Endpoint | None
    class_counts: dict[str, int]
    class_of: dict[str, str]
    columns: list[TrainingColumn]
    table_columns: list[str]
    identifiers: list[str]
    codebook: Codebook
    target_notation: Notation
    label_type: LabelType
    most_blanks: int
    metrics: dict[str, Estimate]
    operating_point: OperatingPoint | None
    sensitivity: float | None
    recalibration: Recalibration | None
    summary: TrainingSummary | None
    version: str

    @property
    def classes(self) -> list[str]:
        """The classes, in the order of the probabilities."""
        return list(self.class_counts)

    @property
    def horizon(self) -> float | None:
        """The time by which the model gives the risk, if it was trained on follow-up."""
        return None if self.endpoint is None else self.endpoint.horizon

    @property
    def threshold(self) -> float | None:
        """The least probability at which the positive class is predicted, if one was set."""
        return None if self.pipeline.threshold is None else self.pipeline.threshold.value

    @property
    def n_patient_rows(self) -> int:
        """How many training rows the model contains, as k-NN and the SVMs do."""
        return self.pipeline.predictor.n_patient_rows

    @cached_property
    def ranges(self) -> Ranges:
        """The ranges of `columns`, as arrays."""
        return Ranges.of(self.columns)

    @cached_property
    def missing_codes(self) -> dict[str, list[str]]:
        """The values that meant missing in training, by column. They do in new tables too."""
        notations = {f.name: f.notation for f in self.pipeline.schema.features}
        notations[self.target] = self.target_notation
        return {name: notation.missing for name, notation in notations.items() if notation.missing}

    @property
    def blank_limit(self) -> int:
        """The most blanks with which a row still gets a prediction."""
        return blank_limit(len(self.columns), self.most_blanks)

    def lacks_too_much(self, rows: Floats) -> Mask:
        """Whether each row lacks too many features to be given a prediction."""
        return np.isnan(rows).sum(axis=1) > self.blank_limit

    def __repr__(self) -> str:
        n_rows, auc = sum(self.class_counts.values()), self.metrics.get("auc")
        outcome = f"{self.target} {self.endpoint}" if self.endpoint else self.target
        return (
            f"{self.title} ({self.name}) for {outcome}, trained on {n_rows:,} "
            f"rows of {len(self.columns):,} columns"
            + (f", recalibrated on {self.recalibration.rows:,}" if self.recalibration else "")
            + (f"; cross-validated AUC {auc.value:.3f}" if auc else "")
            + (f"; contains {self.n_patient_rows:,} patients' rows" if self.n_patient_rows else "")
        )
