"""How a column was written in its table."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notation:
    """What reading learned about a column. A model reads the same column of a new table by it."""

    #: The variable label of an SPSS, Stata, SAS or R file.
    label: str = ""
    #: What its numbers carried, as "kg" in "70 kg".
    unit: str = ""
    #: "." or ",".
    decimal_mark: str = "."
    #: The keys of the values that mean missing, besides the usual markers.
    missing: list[str] = field(default_factory=list)
    #: The label of each code, by the code's key.
    value_labels: dict[str, str] = field(default_factory=dict)
    #: Whether the file, the user or the look of its codes made it categorical.
    is_coded: bool = False
    #: For half of a blood pressure, the table's column and the half: 0 or 1.
    source: str = ""
    half: int = 0
