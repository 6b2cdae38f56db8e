"""A way to fit a model: the inputs that it wants, its grid and its fit."""

import inspect
import itertools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from medfast.cancellation import checkpoint
from medfast.data.arrays import Codes, Floats
from medfast.data.outcome import Outcome
from medfast.data.schema import Schema
from medfast.pipeline import grids
from medfast.pipeline.grids import Settings, Shape
from medfast.pipeline.link import LOWEST_SCORE, Scale
from medfast.pipeline.predictors import Constant, EstimatorPredictor, Predictor, SomeClasses
from medfast.pipeline.transform import Inputs


class Examples(NamedTuple):
    """The rows of one fit: a model's inputs, their outcome, and their patients if any repeat."""

    inputs: Floats
    outcome: Outcome
    patients: Codes | None = None
    #: The table's features, and the one that each input comes from.
    origin: tuple[Schema, Codes] | None = None

    def input_schema(self) -> Schema:
        """The feature of each input."""
        assert self.origin is not None
        return self.origin[0].take(self.origin[1].tolist())

    def of_known(self) -> "Examples":
        """Without the rows whose class is unknown."""
        if self.outcome.weights is None:
            return self
        rows = self.outcome.known
        # However much a row weighs, it is one patient, to be left out whole.
        patients = rows.astype(np.int32) if self.patients is None else self.patients[rows]
        return Examples(self.inputs[rows], self.outcome.of_known(), patients, self.origin)


class Sweep(NamedTuple):
    """A setting whose smaller values can be read off one fit with the largest."""

    setting: str
    #: From that fit's predictor, inputs and the values, to the raw scores at each value.
    scores: Callable[[Any, Floats, list[int]], Any]

    def runs(self, grid: list[Settings]) -> list[list[Settings]]:
        """The grid, cut into neighbours that differ only in this setting."""
        runs = itertools.groupby(grid, lambda settings: settings | {self.setting: None})
        return [list(run) for _, run in runs]


@dataclass(frozen=True)
class FitEstimator:
    """A learner's fit, by the estimator at ``module:name``, which is imported on first use."""

    path: str
    as_predictor: Callable[[Any], Predictor] = EstimatorPredictor

    def __call__(self, settings: Settings, examples: Examples, seed: int) -> Predictor:
        X = examples.inputs
        estimator = pkgutil.resolve_name(self.path)(**settings)
        if hasattr(estimator, "random_state"):
            estimator.random_state = seed
        extras: dict[str, Any] = {}
        if examples.outcome.weights is not None:
            extras["sample_weight"] = examples.outcome.weights
        if examples.patients is not None and self._takes("groups"):
            extras["groups"] = examples.patients
        estimator.fit(X, examples.outcome.labels, **extras)
        return self.as_predictor(estimator)

    @property
    def takes_weights(self) -> bool:
        return self._takes("sample_weight")

    def _takes(self, argument: str) -> bool:
        return argument in inspect.signature(pkgutil.resolve_name(self.path).fit).parameters


@dataclass(frozen=True)
class Learner:
    """One model of a study.

    Attributes
    ----------
    fit
        From settings, examples of two classes or more, and a seed, to a predictor with a score
        for each of their classes. It uses as many threads as the calling thread may. Unless its
        `takes_weights` is false, it weighs rows as their outcome says.
    scale
        What that predictor's raw scores are.
    calibrate
        "always"; "if needed", as held-out rows show; or "if tuned", for a model whose likelihood
        has calibrated it, unless tuning chose its penalty by some other metric.
    slow
        Whether to tune on fewer rows.
    cost
        Its usual time beside the others', by which cores are shared out.
    while_tuning
        Settings that make the fits of tuning cheaper.
    readable
        Whether a person can follow the fitted model, so that it is recommended over its equals.
    method
        How it is fitted, as a sentence of a paper's methods that follows its title.
    needs_times
        Whether it learns from the outcome's follow-up, with the rows that were censored early.
    needs_two_classes
        Whether it can give only the risk of one class against another.
    is_own
        Whether it is a user's estimator, which can be scored but not saved.
    max_rows, max_columns, max_classes
        The largest table on which the model runs without being named.
    """

    name: str
    title: str
    fit: Callable[[Settings, Examples, int], Predictor]
    grid: Callable[[Shape], list[Settings]] = grids.untuned
    inputs: Inputs = "scaled"
    scale: Scale = "probabilities"
    calibrate: Literal["always", "if needed", "if tuned"] = "if needed"
    slow: bool = False
    cost: float = 1
    while_tuning: Settings = field(default_factory=dict)
    sweep: Sweep | None = None
    readable: bool = False
    method: str = ""
    needs_times: bool = False
    is_own: bool = False
    needs_two_classes: bool = False
    max_rows: int | None = None
    max_columns: int | None = None
    max_classes: int | None = None

    def load(self) -> None:
        """Import what fitting needs."""
        if isinstance(self.fit, FitEstimator):
            pkgutil.resolve_name(self.fit.path)

    def predictor(self, settings: Settings, examples: Examples, seed: int) -> Predictor:
        """`fit`, for examples that may lack some classes, as when a class's only patient is out."""
        checkpoint()
        examples = examples if self.needs_times else examples.of_known()
        classes = np.flatnonzero(examples.outcome.counts).astype(np.int32)
        fitted = self.fit(settings, examples, seed) if len(classes) > 1 else Constant(np.ones(1))
        if len(classes) == examples.outcome.n_classes:
            return fitted
        return SomeClasses(fitted, classes, examples.outcome.n_classes, LOWEST_SCORE[self.scale])

    def validate(
        self, grid: list[Settings], examples: Examples, held_out: Floats, seed: int
    ) -> list[Floats]:
        """Each candidate's raw scores for the `held_out` inputs."""
        if self.sweep is None or np.count_nonzero(examples.outcome.counts) <= 1:
            return [self.predictor(settings, examples, seed).raw(held_out) for settings in grid]
        scores: list[Floats] = []
        for run in self.sweep.runs(grid):
            values = [settings[self.sweep.setting] for settings in run]
            fitted = self.predictor(run[0] | {self.sweep.setting: max(values)}, examples, seed)
            if isinstance(fitted, SomeClasses):
                scores += map(fitted.widen, self.sweep.scores(fitted.predictor, held_out, values))
            else:
                scores.extend(self.sweep.scores(fitted, held_out, values))
        return scores

    def reason_unsuited(self, outcome: Outcome) -> str | None:
        """Why the model cannot learn this outcome, if it cannot."""
        if outcome.weights is not None and not getattr(self.fit, "takes_weights", True):
            return "skipped: it takes no row weights, which censoring needs"
        if self.needs_two_classes and outcome.n_classes > 2:
            return (
                f"skipped: it needs two classes, not {outcome.n_classes}; "
                "--positive sets some against the rest"
            )
        return None

    def reason_to_skip(self, shape: Shape) -> str | None:
        """Why the model would take too long on a table of this shape, if it would."""
        sizes = [
            (shape.n_rows, self.max_rows, "rows"),
            (shape.n_inputs, self.max_columns, "columns"),
            (shape.n_classes, self.max_classes, "classes"),
        ]
        for size, limit, unit in sizes:
            if limit is not None and size > limit:
                return f"skipped: slow on more than {limit:,} {unit}; name it to run it anyway"
        return None


@dataclass(frozen=True)
class Blending:
    """A model that needs no fit of its own: the average of other learners' fits."""

    name: str
    title: str
    members: tuple[str, ...]
    readable: bool = False

    @property
    def method(self) -> str:
        return f"The mean of the probabilities of {', '.join(self.members)}, with equal weights."
