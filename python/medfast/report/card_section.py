"""A risk score's card and its worked example, as exhibits."""

from collections.abc import Iterator, Sequence

import pandas as pd

from medfast.models.linear.risk_card import RiskCard
from medfast.report.description import Description
from medfast.report.exhibits import Exhibit, Table


def card_exhibits(card: RiskCard) -> Iterator[str | Exhibit]:
    if card.items:
        yield _table("Points", card.instructions, card.item_rows())
    else:
        yield card.instructions
    yield _table("From score to risk", card.formula, card.risk_rows())


def with_points(
    model: Description, header: list[str], rows: list[list[str]]
) -> tuple[list[str], list[list[str]]]:
    """The worked example's table, with each input's points and their sum."""
    assert model.card is not None
    pairs = zip(model.inputs, model.example, strict=True)
    points = [model.card.points_for(item.column.name, item.stored(value)) for item, value in pairs]
    lines = [[*row, str(own)] for row, own in zip(rows, points, strict=True)]
    return [*header, "Points"], [*lines, ["Score", "", str(sum(points))]]


def _table(title: str, caption: str, rows: Sequence[Sequence[str]]) -> Table:
    header, *body = rows
    return Table(title, caption, pd.DataFrame(body, columns=header).set_index(header[0]))
