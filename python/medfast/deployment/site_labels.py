"""Another site's labels as a model's classes."""

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.finding import Finding
from medfast.data.schema import Feature
from medfast.data.training_columns import UNSEEN
from medfast.deployment.new_cells import read_categories
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.options import Names
from medfast.tables.audit.target import find_labels
from medfast.tables.cells.missing import advice
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.names import split
from medfast.tables.wording import listed, quoted


def read_classes(
    model: TrainedModel,
    parser: ColumnParser,
    positive: Names,
    negative: Names,
    findings: list[Finding],
) -> tuple[Floats, str | None]:
    """Each row's place among the model's classes or NaN, and the positive class."""
    present = parser.as_categories().levels.to_pylist()
    class_of, chosen = dict(model.class_of), model.positive
    sick, healthy = (
        find_labels(split(option, present), [*dict.fromkeys([*class_of, *present])], parser.name)
        for option in (positive, negative)
    )
    if chosen is None and (sick or healthy):
        if healthy or len(model.classes) > 2 or len(sick) != 1 or sick[0] not in class_of:
            raise InputError("--positive: the model was trained without a positive class")
        chosen = sick[0]
    elif chosen is not None and (sick or healthy):
        (other,) = set(model.classes) - {chosen}
        class_of = dict.fromkeys(class_of, other) if sick else class_of
        class_of |= dict.fromkeys(healthy, other) | dict.fromkeys(sick, chosen)
    places, unknown = match_labels(model, parser, [*class_of])
    is_known = places >= 0
    classes = np.full(len(places), np.nan)
    classes[is_known] = np.take(
        [*map(model.classes.index, class_of.values())], places[is_known].astype(int)
    )
    if not unknown:
        return classes, chosen
    # Of two labels, the one that is not disease is health. A third may mean "pending".
    if (
        sick
        and chosen
        and len(unknown) == 1
        and set(classes[is_known]) == {model.classes.index(chosen)}
    ):
        classes[places == UNSEEN] = 1 - model.classes.index(chosen)
        message = f"The label {unknown[0]}, which the model does not know, is taken as negative."
        findings.append(Finding("positive", [parser.name], message))
        return classes, chosen
    options = "--positive and --negative" if model.positive else ""
    raise unknown_labels(model, parser.name, unknown, options)


def match_labels(
    model: TrainedModel, parser: ColumnParser, labels: list[str]
) -> tuple[Floats, list[str]]:
    """Each row's place among `labels`, NaN or `UNSEEN`; and the labels that are unseen."""
    texts = parser.as_categories()
    parser.n_blanked.clear()  # the next reading counts the same cells
    places = read_categories(Feature(parser.name, labels, model.target_notation), parser)
    places[texts.codes < 0] = np.nan
    return places, texts.levels.take(np.unique(texts.codes[places == UNSEEN])).to_pylist()


def unknown_labels(model: TrainedModel, target: str, labels: list[str], options: str) -> InputError:
    """The error for labels that must not be guessed at. `options` can say what they mean."""
    return InputError(
        f"the target {quoted(target)} has labels that the model does not know: {listed(labels)}. "
        f"It knows {listed([*model.class_of])}. To leave their rows out, pass "
        f"{advice(target, labels[:5])}.{options and f' Or say what they mean with {options}.'}"
    )
