"""A model's description as JSON. docs/show.md states the keys, and how a risk follows from them."""

from typing import Any

import numpy as np

from medfast.data.arrays import Floats
from medfast.pipeline.decision_rules import Condition, Rule
from medfast.pipeline.equation import Curve, Equation, Levels, Slope
from medfast.report.description import Description, Input, Ratio
from medfast.report.strict_json import with_nulls
from medfast.stats.intervals import Estimate
from medfast.stats.scores import plain


def model_facts(model: Description) -> dict[str, Any]:
    """What `medfast show --json` prints. Names are those of the table."""
    summary, cutoff, equation = model.summary, model.pipeline.threshold, model.equation
    is_selected = summary is not None and summary.n_candidates > len(model.columns)
    facts = {
        "model": model.name,
        "title": model.title,
        "target": model.target,
        "classes": model.classes,
        "positive": model.positive,
        "horizon": model.endpoint.horizon if model.endpoint else None,
        "rows": model.n_rows,
        "recalibrated_on": model.recalibrated_on,
        "threshold": cutoff.value if cutoff else None,
        "sensitivity": model.sensitivity,
        "metrics": plain(model.metrics),
        "selected": [column.name for column in model.columns] if is_selected else None,
        "inputs": [_input(model, place) for place in range(len(model.inputs))],
    }
    if equation is not None:
        facts |= _equation(model, equation)
    if model.card is not None:
        facts["card"] = model.card.to_dict()
    if model.rules is not None:
        facts["rules"] = [_rule(model, rule) for rule in model.rules]
    if summary is not None and summary.importance:
        facts |= _reliance(model)
    return with_nulls(facts | {"example": _example(model), "stability": _stability(model)})


def _input(model: Description, place: int) -> dict[str, Any]:
    item = model.inputs[place]
    column = item.column
    facts: dict[str, Any] = {
        "column": column.name,
        "label": item.name,
        "unit": item.unit,
        "categories": column.categories,
        "low": column.low,
        "high": column.high,
        "missing": column.missing,
        "missing_codes": item.missing_codes,
        "fill": item.stored(item.fill),
    }
    if model.equation is not None:
        term = model.equation.terms[place]
        facts["clip"] = [term.low, term.high] if isinstance(term, Slope) else None
        facts["reference"] = item.stored(term.reference) if isinstance(term, Levels) else None
        facts["if_missing"] = _by_score(model, term.missing)
    return facts


def _equation(model: Description, equation: Equation) -> dict[str, Any]:
    function = "softmax" if len(equation.classes) > 1 else "logistic"
    calibration = None
    if own := equation.link.calibration:
        calibration = {
            "of": "log" if equation.is_hazard else "asinh",
            "slope": own.slope,
            "offsets": _by_class(model, own.offsets),
        }
    unpenalised = model.summary.unpenalised if model.summary else None
    return {
        "link": "hazard" if equation.is_hazard else function,
        "reference_class": model.classes[equation.reference],
        "calibration": calibration,
        "intercept": _by_score(model, equation.intercepts),
        "terms": [_term(model, equation, ratio) for ratio in model.ratios],
        "interval_refits": unpenalised.n_refits if unpenalised else 0,
        "curves": [
            _curve(model, place, term, score) | {"class": model.classes[label]}
            for score, label in enumerate(equation.classes)
            for place, term in enumerate(equation.terms)
            if isinstance(term, Curve)
        ],
    }


def _term(model: Description, equation: Equation, ratio: Ratio) -> dict[str, Any]:
    item, free = model.inputs[ratio.place], ratio.unpenalised
    key = model.ratio_name.replace(" ", "_")
    with np.errstate(over="ignore"):
        value, low, high, exact = np.exp([ratio.coefficient, free.low, free.high, free.value])
    return {
        "column": item.column.name,
        "level": None if ratio.code is None else item.stored(ratio.code),
        "class": model.classes[equation.classes[ratio.score]],
        "coefficient": ratio.coefficient,
        key: Estimate(value, low, high).to_dict(),
        f"unpenalised_{key}": exact,
    }


def _curve(model: Description, place: int, curve: Curve, score: int) -> dict[str, Any]:
    effects, band = curve.effects[:, score], model.band(place)
    return {
        "column": model.columns[place].name,
        "knots": curve.knots.tolist(),
        "effects": effects.tolist(),
        "low": None if band is None else (effects - band[:, score]).tolist(),
        "high": None if band is None else (effects + band[:, score]).tolist(),
    }


def _rule(model: Description, rule: Rule) -> dict[str, Any]:
    conditions = [
        _condition(model.inputs[at], test) for at, test in (rule.conditions or {}).items()
    ]
    return {
        "conditions": None if rule.conditions is None else conditions,
        "probabilities": _by_class(model, rule.probabilities),
        "rows": rule.n_rows,
    }


def _condition(item: Input, test: Condition) -> dict[str, Any]:
    facts: dict[str, Any] = {"column": item.column.name, "missing": test.takes_blank}
    if test.codes is not None or not test.takes_values:
        return facts | {"levels": [item.stored(code) for code in sorted(test.codes or ())]}
    return facts | {"above": test.low, "at_most": test.high}


def _reliance(model: Description) -> dict[str, Any]:
    assert model.summary is not None
    items = {item.column.name: item for item in model.inputs}
    return {
        "importance": [
            {"column": name} | Estimate(*loss).to_dict()
            for name, loss in model.summary.importance.items()
        ],
        "effects": [
            {
                "column": name,
                "values": [items[name].stored(value) for value in table[:, 0]],
                "probabilities": _by_class(model, table[:, 1:].T),
            }
            for name, table in model.summary.effects.items()
        ],
    }


def _example(model: Description) -> dict[str, Any]:
    pairs = zip(model.inputs, model.example, strict=True)
    return {
        "values": {item.column.name: item.stored(value) for item, value in pairs},
        "probabilities": _by_class(model, model.example_probabilities),
    }


def _stability(model: Description) -> dict[str, Any] | None:
    if (stability := model.stability) is None:
        return None
    pairs = zip(model.classes, stability.example.T, strict=True)
    return {
        "refits": stability.n_refits,
        "share": stability.share,
        "example": {name: Estimate(*own).to_dict() for name, own in pairs},
        "mean_change": stability.mean_change,
    }


def _by_class(model: Description, values: Floats) -> dict[str, Any]:
    return dict(zip(model.classes, values.tolist(), strict=True))


def _by_score(model: Description, values: Floats) -> float | dict[str, float]:
    """One number for two classes, and else one for each class but the first."""
    if len(values) == 1:
        return float(values[0])
    return dict(zip(model.classes[1:], values.tolist(), strict=True))
