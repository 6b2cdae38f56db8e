"""What medfast tells the user about a table."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """A decision made about the table, or something in it that deserves a look."""

    kind: str
    columns: list[str]
    message: str
    #: Stands in for a message that quotes cells, which may be a patient's name or birthday.
    without_cells: str = field(default="", repr=False)
    #: What was done to the data, as a sentence of a paper's methods that its columns follow in
    #: brackets. It quotes no cell, and has no full stop.
    method: str = field(default="", repr=False)
    #: How many rows were left out, and words that follow "rows", as "with no outcome".
    excluded: tuple[int, str] | None = field(default=None, repr=False)

    @property
    def shareable(self) -> str:
        """The message for a report that gets passed around."""
        return self.without_cells or self.message

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"kind": self.kind, "columns": self.columns, "message": self.message}
