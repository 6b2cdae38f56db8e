"""A study's conclusion, in plain words."""

from typing import Literal, TypeAlias

from medfast.stats.metrics import Metric
from medfast.stats.ranking import NULL_MODEL, Ranking

Verdict: TypeAlias = Literal["clear_winner", "no_clear_winner", "no_better_than_majority"]

_MAX_NAMES = 4


def beats_null_model(ranking: Ranking) -> bool:
    """Whether choosing the best model is clearly better than always answering the majority."""
    # Guessing beats the majority's F1 or sensitivity, so AUC must show some skill as well.
    has_skill = not ranking.skill.low <= 0.5
    return ranking.best.name != NULL_MODEL and ranking.gain.low > 0 and has_skill


def conclude(ranking: Ranking, metric: Metric) -> tuple[Verdict, str]:
    """The verdict as a keyword, and two or three sentences that say it."""
    if ranking.order == [NULL_MODEL]:
        return "no_better_than_majority", "No model finished but the majority: nothing to compare."
    if not beats_null_model(ranking):
        return "no_better_than_majority", _no_better(ranking, metric)
    verdict: Verdict = "no_clear_winner" if ranking.tied else "clear_winner"
    name = ranking.recommended.name
    if not ranking.is_choice:
        return verdict, f"{name} is better than the majority. {_expected(ranking, metric)}"
    return verdict, f"{_recommendation(ranking, metric)} {_expected(ranking, metric)}"


def _no_better(ranking: Ranking, metric: Metric) -> str:
    best, subject = ranking.best.name, "the models are"
    lead = "" if best == NULL_MODEL else f"; the lead of {best} in {metric.title} could be chance"
    if not ranking.is_choice:
        subject, lead = f"{ranking.recommended.name} is", ""
    words = f"As far as these rows show, {subject} no better than the majority{lead}."
    return f"{words} {_expected(ranking, metric)}"


def _recommendation(ranking: Ranking, metric: Metric) -> str:
    name, best, tied = ranking.recommended.name, ranking.best.name, ranking.tied
    if name != best:
        gap = abs(ranking.differences[name].value)
        return (
            f"The recommended model is {name}: it can be read, and its {metric.title} is within "
            f"one standard error of the best ({gap:.3f} behind {best})."
        )
    if not tied:
        return f"The recommended model is {name}, the clear winner by {metric.title}."
    others = f"{len(tied)} others" if len(tied) > _MAX_NAMES else _joined(tied)
    return (
        f"The recommended model is {name}, which has the best {metric.title}. There is no clear "
        f"winner: {others} may be as good."
    )


def _expected(ranking: Ranking, metric: Metric) -> str:
    score = ranking.recommended.scores.metrics[metric.name]
    start = f"Corrected for the choice among {len(ranking.order)} models, the"
    return (
        f"{start if ranking.is_choice else 'The'} {metric.title} to expect is {score.value:.3f} "
        f"(95% interval {score.low:.3f} to {score.high:.3f})."
    )


def _joined(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
