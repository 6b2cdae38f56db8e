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
    texts = parser.as_categories()
    present, class_of, chosen = texts.levels.to_pylist(), dict(model.class_of), model.positive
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
    parser.n_blanked.clear()
    places = read_categories(Feature(parser.name, [*class_of], model.target_notation), parser)
    places[texts.codes < 0] = np.nan
    is_known = places >= 0
    classes = np.full(len(places), np.nan)
    classes[is_known] = np.take(
        [*map(model.classes.index, class_of.values())], places[is_known].astype(int)
    )
    if not (unknown := [present[code] for code in np.unique(texts.codes[places == UNSEEN])]):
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
    ways = f"To leave their rows out, pass {advice(parser.name, unknown[:5])}."
    if model.positive:
        ways += " Or say what they mean with --positive and --negative."
    raise InputError(
        f"the target {quoted(parser.name)} has labels that the model does not know: "
        f"{listed(unknown)}. It knows {listed([*model.class_of])}. {ways}"
    )
