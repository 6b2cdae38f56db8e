"""Which model is best, which to recommend, and what either choice is worth.

The highest of many scores flatters its model. So in each resample the rule chooses again on the
drawn patients, and its choice is scored on the patients that are out of the bag: the bootstrap bias
correction of Tsamardinos, Greasidou and Borboudakis (2018), which needs no more fits. It serves
any rule, and so also the one that prefers a readable model within a standard error of the best.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from medfast.data.arrays import Floats, Rows
from medfast.stats.bootstrap import N_OUT_OF_BAG, Bootstrap, variance
from medfast.stats.intervals import Estimate, normal_interval
from medfast.stats.jackknife import with_sites
from medfast.stats.metrics import Metric
from medfast.stats.scores import Distribution, Replicates, Scores

NULL_MODEL = "majority"


@dataclass(frozen=True, eq=False)
class Choice:
    """The model that a rule chose, and the scores to expect from that rule."""

    name: str
    scores: Scores


@dataclass(frozen=True, eq=False)
class Ranking:
    """Models in order, best first.

    Attributes
    ----------
    differences
        Each model's ranking metric minus the best's.
    gain
        How much better than the null model choosing the best is.
    skill
        The AUC of that choice among patients like these, at the sites that there are.
    is_choice
        Whether the recommended model was chosen among several.
    """

    order: list[str]
    differences: dict[str, Estimate]
    best: Choice
    recommended: Choice
    gain: Estimate
    skill: Estimate
    is_choice: bool

    @property
    def tied(self) -> list[str]:
        """The models whose difference from the best could be chance."""
        gaps = ((name, self.differences[name]) for name in self.order[1:])
        return [name for name, gap in gaps if not (gap.low > 0 or gap.high < 0)]


def utility(model: Replicates, metric: Metric) -> Floats:
    """The ranking metric in each replicate, turned so that higher is better."""
    values = metric.direction * model.metrics[metric.name, None].values.round(10)
    # Of models that tie, as several do at an AUC of 1, the one with the best probabilities leads.
    brier = model.metrics.get(("brier", None))
    return values if brier is None else values - 1e-11 * brier.values


def rank(
    models: Mapping[str, Replicates],
    metric: Metric,
    bootstrap: Bootstrap,
    readable: Sequence[str] = (),
) -> Ranking:
    """Rank models, among them the null model, under a bootstrap `with_out_of_bag`.

    The first of the `readable` models that is within a standard error of the best is recommended.
    """
    order = sorted(models, key=lambda name: -utility(models[name], metric)[0])
    ranked, key = [models[name] for name in order], (metric.name, None)
    differences = {name: _difference(models[name], ranked[0], metric, bootstrap) for name in order}
    # Models × the sample and its first resamples.
    utilities = np.array([utility(model, metric)[: 1 + N_OUT_OF_BAG] for model in ranked])
    utilities = np.nan_to_num(utilities, nan=-np.inf)
    leaders = utilities.argmax(axis=0)
    leaders[0] = 0
    best = _correct(ranked, leaders, metric, bootstrap)

    contenders = [name for name in order if name != NULL_MODEL]
    if contenders and order[0] == NULL_MODEL:
        best = replace(best, inflation=models[contenders[0]].inflation)
    gains = metric.direction * (best.metrics[key].values - models[NULL_MODEL].metrics[key].values)
    gain_variance = best.inflation * _out_of_bag_variance(gains[bootstrap.out_of_bag])

    if len(contenders) == 1:  # there was nothing to choose
        recommended = Choice(contenders[0], models[contenders[0]].scores())
    else:
        errors = np.sqrt([model.metrics[key].variance * model.inflation for model in ranked])
        preferred = [order.index(name) for name in readable if name in models]
        picks = _within_one_error(utilities, leaders, np.nan_to_num(errors), preferred)
        recommended = Choice(order[picks[0]], _correct(ranked, picks, metric, bootstrap).scores())
    gain = normal_interval(float(gains[0]), gain_variance)
    skill = replace(best, without_site={}).estimate(("auc", None))
    leader = Choice(order[0], best.scores())
    return Ranking(order, differences, leader, recommended, gain, skill, len(contenders) > 1)


def _difference(
    model: Replicates, best: Replicates, metric: Metric, bootstrap: Bootstrap
) -> Estimate:
    paired = model.metrics[metric.name, None].values - best.metrics[metric.name, None].values
    inflation = max(model.inflation, best.inflation)
    spread, key = inflation * float(variance(paired[bootstrap.drawn])), (metric.name, None)
    if model.without_site:
        spread = with_sites(spread, model.without_site[key].minus(best.without_site[key]))
    return normal_interval(float(paired[0]), spread)


def _within_one_error(
    utilities: Floats, leaders: Rows, errors: Floats, preferred: Sequence[int]
) -> Rows:
    """In each replicate, the first preferred model that is close enough, or else the leader."""
    enough, picks = utilities.max(axis=0) - errors[leaders], leaders
    for model in reversed(preferred):
        picks = np.where(utilities[model] >= enough - 1e-10, model, picks)
    return picks


def _correct(
    models: list[Replicates], picks: Rows, metric: Metric, bootstrap: Bootstrap
) -> Replicates:
    """The metrics of a rule, from what it `picks` in the sample and then in each resample."""
    chosen = models[picks[0]]
    if (picks == picks[0]).all():
        return chosen
    corrected = {
        key: _out_of_bag([model.metrics[key] for model in models], picks, bootstrap)
        for key in chosen.metrics
        if all(key in model.metrics for model in models)
    }
    # Allowing for a choice cannot make the chosen model look better than it was measured to be.
    values, own = corrected[metric.name, None].values, chosen.metrics[metric.name, None].values
    values[0] = metric.direction * min(metric.direction * values[0], metric.direction * own[0])
    return replace(chosen, metrics=corrected)


def _out_of_bag(models: list[Distribution], picks: Rows, bootstrap: Bootstrap) -> Distribution:
    """One metric of the resamples' picks, on the patients that they did not draw."""
    chosen = models[picks[0]]
    values = chosen.values.copy()
    undrawn = np.array([model.values[bootstrap.out_of_bag] for model in models])
    picked = undrawn[picks[1:], np.arange(len(picks) - 1)]
    # Taken as a shift from the chosen model's own value, most of the resampling noise cancels.
    shifts = picked - undrawn[picks[0]]
    shifts = shifts[~np.isnan(shifts)]
    values[0] += shifts.mean() if len(shifts) else 0
    values[bootstrap.out_of_bag] = picked
    n_patients = chosen.n_patients
    if math.isinf(n_patients):  # the null model's score is exact, and the rule's is not
        n_patients = min(model.n_patients for model in models)
    spread = np.fmax(chosen.variance, _out_of_bag_variance(picked))
    return Distribution(values, float(spread), n_patients)


def _out_of_bag_variance(values: Floats) -> float:
    """A fraction 1 / e of the patients is out of the bag, so means vary e - 1 times too much."""
    return float(variance(values)) / (math.e - 1)
