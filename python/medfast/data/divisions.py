"""What a table says about where and when each row was seen, by which a study can divide it."""

from dataclasses import dataclass

from medfast.data.arrays import Codes

#: The code of a row whose site or date is blank. No model is scored on it.
UNKNOWN = -1
EARLIER, LATER = 0, 1


@dataclass(frozen=True, eq=False)
class Sites:
    """The site of each row.

    Attributes
    ----------
    codes
        Each row's index in `names`. Sites with too few patients to be shown have no name, and
        share the next code.
    n_small
        How many such sites there are.
    """

    column: str
    codes: Codes
    names: list[str]
    n_small: int = 0


@dataclass(frozen=True, eq=False)
class Periods:
    """Whether each row is `EARLIER` than `start` in a column, or `LATER`: at `start` or after."""

    column: str
    codes: Codes
    start: str
