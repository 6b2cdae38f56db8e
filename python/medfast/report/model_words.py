"""The sentences and labels of a model's description."""

import math
from collections.abc import Iterator

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.summary import Stability
from medfast.pipeline.decision_rules import Condition, Rule
from medfast.pipeline.equation import Levels
from medfast.report import phrases
from medfast.report.description import Description, Input, Ratio
from medfast.report.phrases import percent
from medfast.tables.wording import counted, number_text

_MOST_PROBABLE = 6


def ratio(logarithm: float) -> str:
    """An odds or hazard ratio, from its logarithm."""
    if abs(logarithm) > math.log(1000):
        return ">1,000" if logarithm > 0 else "<0.001"
    return phrases.ratio(math.exp(logarithm))


def overview(model: Description) -> list[str]:
    """What the model predicts, from what it was made, and how it decides."""
    sentences = [f"{model.title} for {model.outcome}, fitted to {counted(model.n_rows, 'row')}."]
    if model.recalibrated_on:
        sentences.append(
            f"It was then recalibrated on {counted(model.recalibrated_on, 'row')} of another site, "
            "and its scores are those of that site."
        )
    if (cutoff := model.pipeline.threshold) is None:
        return [*sentences, "It has no threshold: the most probable class is predicted."]
    aim = (
        f", which was set for a sensitivity of {model.sensitivity:.3g}" if model.sensitivity else ""
    )
    name = model.class_names[cutoff.positive]
    return [*sentences, f'"{name}" is predicted from a probability of {cutoff.value:.6g}{aim}.']


def event(model: Description, label: int) -> str:
    """What a class's probability is the probability of."""
    name = model.class_names[label]
    if len(model.shown_classes) > 1:
        return name
    return model.outcome if name.lower() in ("1", "yes", "true") else f"{model.outcome}: {name}"


def inputs_sentence(model: Description) -> str:
    n_inputs = len(model.inputs)
    text = f"The model reads {counted(n_inputs, 'column')}"
    if model.summary and model.summary.n_candidates > n_inputs:
        chooser = "its fit" if model.card else "--select"
        text += f", which {chooser} chose from {model.summary.n_candidates:,}"
    if (most := model.blank_limit) < n_inputs:
        text += f", and gives no prediction if more than {most:,} of them are blank"
    return f"{text}."


def range_of(item: Input) -> str:
    """A number's range, with the meaning of any codes."""
    low, high = (number_text(end) for end in item.span)
    notes = [f"{code} = {meaning}" for code, meaning in item.codes.items()]
    notes += [f"{number_text(code)} = blank" for code in item.missing_codes]
    unit = f" {item.unit}" if item.unit and item.unit not in item.title else ""
    return f"{low} to {high}{unit}" + (f" ({', '.join(notes)})" if notes else "")


def ratio_label(model: Description, ratio: Ratio, withholds: bool) -> str | None:
    """What a ratio compares. None for a reference category, and for what it `withholds`."""
    assert model.equation is not None
    item, term = model.inputs[ratio.place], model.equation.terms[ratio.place]
    if withholds and item.is_sparse:
        return None
    if isinstance(term, Levels) and ratio.code is not None:
        if ratio.code == term.reference or (withholds and {ratio.code, term.reference} & item.rare):
            return None
        label = f"{item.name}: {item.levels[ratio.code]} vs {item.levels[term.reference]}"
    elif item.codes.keys() == {"0", "1"} and item.span == (0, 1):
        label = f"{item.name}: {item.codes['1']} vs {item.codes['0']}"
    else:
        label = f"{item.title}, per {number_text(item.step)}"
    classes = model.equation.classes
    return label if len(classes) == 1 else f"{model.class_names[classes[ratio.score]]}: {label}"


def ratios_caption(model: Description) -> str:
    equation, summary = model.equation, model.summary
    assert equation is not None
    first, reference = (model.class_names[at] for at in (equation.classes[0], equation.reference))
    whose = f'"{first}"' if len(equation.classes) == 1 else f'each class against "{reference}"'
    text = f"For {whose}, with the other inputs held fixed"
    text += (
        ", before the calibration in the equation's last lines."
        if equation.link.calibration
        else "."
    )
    if summary is None:
        return f"{text} This file holds no refits; train the model again for intervals."
    if summary.unpenalised is None:
        return f"{text} There are no intervals: the terms are too many, or the events too few."
    text += (
        " A penalty draws the model's ratios towards 1. So the intervals are those of the same "
        f"terms without it, from {summary.unpenalised.n_refits} refits on resampled training "
        "patients, and stretch to hold the model's own."
    )
    if summary.n_candidates > len(model.inputs):
        text += " They do not allow for the choice of the columns, which flatters weak ones."
    return text


def refits(stability: Stability) -> str:
    return f"{stability.n_refits} refits on resampled patients"


def probabilities_text(model: Description, probabilities: Floats, is_brief: bool) -> str:
    """Each shown class's or, in brief, those of the few most probable."""
    shown, rest = model.shown_classes, ""
    if is_brief and len(shown) > _MOST_PROBABLE + 1:
        shown = np.argsort(-probabilities, kind="stable")[:_MOST_PROBABLE].tolist()
        rest = f", and {percent(1 - probabilities[shown].sum())} for the other classes together"
    parts = (f'{percent(probabilities[at])} for "{model.class_names[at]}"' for at in shown)
    return ", ".join(parts) + rest


def example_sentence(model: Description) -> str:
    """The example's result, and how far it moves between refits."""
    probabilities = model.example_probabilities
    given = probabilities_text(model, probabilities, is_brief=True)
    text = f"The model gives this patient {given}."
    if (stability := model.stability) is None:
        return text
    shown = model.shown_classes
    label = shown[0] if len(shown) == 1 else int(np.argmax(probabilities))
    before, low, high = map(percent, stability.example[:, label])
    which = "that" if len(shown) == 1 else f'the probability of "{model.class_names[label]}"'
    if model.recalibrated_on:
        text += f" Before recalibration, {which} was {before}."
    text += (
        f" In {refits(stability)}, {which} ran from {low} to {high}"
        f"{' (the middle 95%)' * (stability.n_refits >= 40)}, and a training patient's probability "
        f"moved by {100 * stability.mean_change:.1f} percentage points on average."
    )
    if stability.share < 1 and model.equation is None:
        text += f" Each drew only {stability.share:.0%} of the patients, so the model moves less."
    return text


def rule_lines(model: Description, rule: Rule, withholds: bool, has_gaps: bool) -> Iterator[str]:
    """A rule's conditions and its result. A list that `has_gaps` has no "otherwise"."""
    if rule.conditions is None:
        yield "if no rule is met, not even one that is left out" if has_gaps else "otherwise"
    elif not rule.conditions:
        yield "always"
    for index, (place, condition) in enumerate((rule.conditions or {}).items()):
        item = model.inputs[place]
        test = _test(item, condition, item.rare if withholds else frozenset())
        yield f"{'and' if index else 'if '} {item.title} is {test}"
    rows = f" ({counted(round(rule.n_rows), 'training row')})" if rule.n_rows > 0 else ""
    yield f"  -> {probabilities_text(model, rule.probabilities, withholds)}{rows}"


def _test(item: Input, condition: Condition, hidden: frozenset[int]) -> str:
    if condition.codes is not None:
        options = [f'"{item.levels[code]}"' for code in sorted(condition.codes - hidden)]
        options += ["a rare category"] * bool(condition.codes & hidden)
    else:
        ends = {"over": condition.low, "at most": condition.high}
        bounds = [f"{word} {end:.15g}" for word, end in ends.items() if math.isfinite(end)]
        options = [" and ".join(bounds) or "known"] * condition.takes_values
    return " or ".join(options + ["blank"] * condition.takes_blank)
