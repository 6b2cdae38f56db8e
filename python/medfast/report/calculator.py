"""An additive model as one page that works out a patient's risk, offline."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from medfast.errors import InputError
from medfast.pipeline.equation import Curve, Equation, Levels, Slope
from medfast.pipeline.link import PROBABILITY_FLOOR
from medfast.report import model_words, phrases
from medfast.report.card_section import card_exhibits
from medfast.report.description import Description
from medfast.report.page import render


def calculator_page(model: Description) -> str:
    """The page may run its own script, which its policy names by hash, and nothing else."""
    if model.equation is None:
        raise InputError(
            f"a calculator needs a model that adds up its columns, which {model.name} does not. "
            "Train one with --model logistic, additive or points."
        )
    script = (files("medfast.report") / "templates/calculator.js").read_text("utf-8")
    return render(
        "calculator.html",
        model=model,
        words=phrases,
        model_words=model_words,
        facts=_facts(model, model.equation),
        card=list(card_exhibits(model.card)) if model.card else [],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _facts(model: Description, equation: Equation) -> dict[str, Any]:
    """What the script computes with. The last axis of a list runs over the scores."""
    cutoff, calibration = model.pipeline.threshold, equation.link.calibration
    return {
        "classes": model.class_names,
        "shown": model.shown_classes,
        "reference": equation.reference,
        "intercepts": equation.intercepts.tolist(),
        "inputs": [_input(model, equation, place) for place in range(len(model.inputs))],
        "isHazard": equation.is_hazard,
        "calibration": calibration
        and {"slope": calibration.slope, "offsets": calibration.offsets.tolist()},
        "perPoint": model.card and model.card.per_point,
        "floor": PROBABILITY_FLOOR,
        "threshold": cutoff and vars(cutoff),
        "mostBlanks": model.blank_limit,
    }


def _input(model: Description, equation: Equation, place: int) -> dict[str, Any]:
    item, term = model.inputs[place], equation.terms[place]
    facts: dict[str, Any] = {
        "name": item.name,
        "missing": term.missing.tolist(),
        "usual": term.at(model.example[[place]])[0].tolist(),
        "fill": None if item.stored(term.fill) is None else item.text(term.fill),
    }
    if model.card:
        facts["pointsIfMissing"] = model.card.points_for(item.column.name, None)
    if item.is_number:
        has_range = item.column.missing < 1 and not item.is_sparse
        facts |= {"range": item.span if has_range else None, "missingCodes": item.missing_codes}
    match term:
        case Slope(coefficients, low, high):
            facts |= {"slopes": coefficients.tolist(), "clip": [low, high]}
        case Curve(knots, effects):
            facts |= {"knots": knots.tolist(), "effects": effects.tolist()}
        case Levels(effects):
            facts |= {"levels": effects.tolist()}
    return facts
