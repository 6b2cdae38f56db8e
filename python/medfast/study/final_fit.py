"""Fitting a model on all rows, just as it was fitted in each fold."""

from collections.abc import Sequence
from functools import partial

from medfast.cancellation import why_it_ended
from medfast.errors import InputError
from medfast.options import StudyOptions
from medfast.pipeline.blend import blend
from medfast.pipeline.fitting import Fit, Fitter, Goal
from medfast.pipeline.learner import Blending, Learner
from medfast.study.design import Design
from medfast.study.executor import Task


class FinalFit:
    """The tasks that fit the model `name`, which can run beside the folds', and their result."""

    def __init__(
        self,
        name: str,
        learners: Sequence[Learner | Blending],
        design: Design,
        options: StudyOptions,
    ) -> None:
        assert design.whole is not None
        (self._entry,) = (entry for entry in learners if entry.name == name)
        self._parts = self._entry.members if isinstance(self._entry, Blending) else (name,)
        self._goal = Goal(options.metric)  # the threshold is the one that the study reports
        self._fits: dict[str, Fit | str] = {}
        self.tasks = [
            Task(
                _attempt,
                (Fitter(learner, design.data, design.whole, self._goal),),
                partial(self._fits.__setitem__, learner.name),
                learner.cost * len(design.whole.rows) / len(design.folds[0].training.rows),
            )
            for learner in learners
            if isinstance(learner, Learner) and learner.name in self._parts
        ]

    def result(self) -> Fit:
        """The fit, once the tasks are done."""
        fits = []
        for name in self._parts:
            if isinstance(fit := self._fits[name], str):
                raise InputError(f"{name} could not be trained on all rows: {fit}")
            fits.append(fit)
        return blend(fits, self._goal) if isinstance(self._entry, Blending) else fits[0]


def _attempt(fitter: Fitter) -> Fit | str:
    try:
        return fitter.fit()
    except Exception as error:
        return why_it_ended(error)
