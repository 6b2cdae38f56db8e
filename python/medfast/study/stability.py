"""How far a fitted model's risks and curves move when it is fitted to resampled patients.

A refit repeats the learner's own fit, with its choice of penalty. It keeps what was settled around
that: the columns, their preparation, the tuned settings and the calibration. Every refit scores the
same rows, which are the worked example, some training rows, and the example at each knot.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from medfast.data.arrays import Codes, Floats, Rows
from medfast.data.dataset import Dataset
from medfast.data.summary import Stability
from medfast.pipeline.additive_predictor import Additive
from medfast.pipeline.blend import Blend
from medfast.pipeline.equation import Curve, Equation
from medfast.pipeline.fitting import Fit
from medfast.pipeline.grids import Shape
from medfast.pipeline.learner import Blending, Examples, Learner
from medfast.pipeline.pipeline import Pipeline
from medfast.stats.sampling import stratified_sample
from medfast.study.executor import Executor
from medfast.study.resampling import Resampling

MAX_BANDS = 24
_FEWEST_REFITS = 10
_SCORED_ROWS = 300
_MOST_SCORES = 50_000  # rows × classes, for each refit
# A learner that chooses its penalty on left-out rows must leave a patient's copies out together.
# One that uses the marginal likelihood need not. It then smooths a little less than the model did,
# which gives its bands some of the width that the model's own smoothing calls for.
_TAKE_COPIES_AS_ROWS = ("additive",)


def stability(
    fit: Fit,
    name: str,
    learners: Mapping[str, Learner | Blending],
    equation: Equation | None,
    data: Dataset,
    example: Floats,
    seed: int,
    executor: Executor,
) -> Stability | None:
    """For the fit of the learner `name`, and a dataset of its columns."""
    pipeline, learner = fit.pipeline, learners[name]
    if isinstance(learner, Learner) and learner.is_own:  # whose fits may take any time
        return None
    sample = stratified_sample(np.arange(len(data)), data.outcome.strata, _SCORED_ROWS, seed)
    sample = sample[:: math.ceil(len(sample) * data.outcome.n_classes / _MOST_SCORES)]
    knots = _leading_knots(equation, data.values[sample]) if equation else {}
    parts = [example[None], data.values[sample]]
    parts += [with_values(example[None], column, own) for column, own in knots.items()]
    probes, n_patients = pipeline.transform.apply(np.vstack(parts)), 1 + len(sample)

    # A few repeated rows, such as chance duplicates, are not visits.
    has_visits = data.count_patients(np.arange(len(data))) <= 0.9 * len(data)

    def refit(rows: Rows, patients: Codes) -> Floats:
        groups = None if name in _TAKE_COPIES_AS_ROWS and not has_visits else patients
        examples = Examples(data.values[rows], data.outcome.take(rows), groups)
        return _refitted(fit, name, learners, examples, seed).predictor.raw(probes)

    resampling = Resampling.of(data, 500 if equation else 50, seed)
    n_refits = _FEWEST_REFITS
    if isinstance(pipeline.predictor, Additive) and isinstance(learner, Learner):
        n_refits = resampling.affordable(learner.cost * probes.shape[1], _FEWEST_REFITS)
    if (raw := resampling.refit(refit, n_refits, executor)) is None:
        return None

    bands, start = {}, n_patients
    for column, own in knots.items():
        logits = raw[:, start : (start := start + len(own))]
        scores = logits[..., 1:] - logits[..., :1]
        # Knots are quantiles, so this centres each curve on the training rows, as the model's is.
        bands[data.schema.names[column]] = resampling.reach(scores - scores.mean(1, keepdims=True))

    raw, own_raw = raw[:, :n_patients], pipeline.predictor.raw(probes[:n_patients])
    if equation and resampling.share < 1:
        raw = own_raw + np.sqrt(resampling.share) * (raw - raw.mean(axis=0))
    risks = np.array([pipeline.link.apply(scores) for scores in raw])
    ends = np.quantile(risks[:, 0], [0.025, 0.975], axis=0, method="weibull")
    # Half of the sum over the classes is, for two classes, the change in either's probability.
    changes = abs(risks - risks.mean(axis=0))[:, 1:].sum(axis=2) / 2
    example_risks = np.vstack([pipeline.link.apply(own_raw[:1]), ends])
    return Stability(len(raw), resampling.share, example_risks, float(changes.mean()), bands)


def with_values(rows: Floats, column: int, values: Floats) -> Floats:
    """All `rows` with the first of the `values` in that column, then with the next, and so on."""
    copies = np.tile(rows, (len(values), 1))
    copies[:, column] = values.repeat(len(rows))
    return copies


def _leading_knots(equation: Equation, rows: Floats) -> dict[int, Floats]:
    """The knots of the curves that vary most among these rows, by column."""
    curves = {at: term for at, term in enumerate(equation.terms) if isinstance(term, Curve)}
    order = sorted(curves, key=lambda at: -curves[at].at(rows[:, at]).var(axis=0).sum())
    return {at: curves[at].knots for at in order[:MAX_BANDS]}


def _refitted(
    fit: Fit, name: str, learners: Mapping[str, Learner | Blending], examples: Examples, seed: int
) -> Pipeline:
    """The pipeline with another predictor, from examples of the values that it reads."""
    pipeline, learner = fit.pipeline, learners[name]
    examples = examples._replace(inputs=pipeline.transform.apply(examples.inputs))
    if isinstance(learner, Blending):
        assert isinstance(pipeline.predictor, Blend)
        pairs = zip(pipeline.predictor.members, learner.members, strict=True)
        members = [_refitted(Fit(own, {}), of, learners, examples, seed) for own, of in pairs]
        return replace(pipeline, predictor=Blend(members))
    flags = pipeline.schema.is_categorical[pipeline.transform.sources].tolist()
    shape = Shape(len(examples.inputs), examples.outcome.n_classes, flags)
    settings = learner.grid(shape)[0] | fit.settings
    return replace(pipeline, predictor=learner.predictor(settings, examples, seed))
