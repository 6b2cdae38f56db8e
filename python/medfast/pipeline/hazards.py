"""Cox regression as a learner of the risk by a horizon."""

import medfast
from medfast.data.follow_up import COMPETING, EVENT
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.grids import Settings
from medfast.pipeline.learner import Examples

#: With so many events for each coefficient, a search for the penalty adds more noise than it saves.
AMPLE_EVENTS = 20


def fit_cox(settings: Settings, examples: Examples, seed: int) -> Additive:
    """A predictor whose raw score for the event is its log cumulative hazard by the horizon."""
    follow_up = examples.outcome.follow_up
    assert follow_up is not None
    times, status = follow_up.times, follow_up.status
    if (status == COMPETING).any():
        # Fine and Gray's hazards are seldom proportional for long, so later times would bias it.
        times, status = times.clip(max=follow_up.horizon), follow_up.status_at_horizon
    is_ample = (status == EVENT).sum() >= AMPLE_EVENTS * examples.inputs.shape[1]
    alpha = settings.get("alpha", 1 if is_ample else None)
    model = medfast.CoxModel(alpha, standardize=True).fit(
        examples.inputs,
        times,
        status == EVENT,
        competing=status == COMPETING,
        groups=examples.patients,
    )
    return Additive(model.curves_at(min(follow_up.horizon, model.last_time_)))
