"""What columns and their values are called in a report. No model reads any of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Legend:
    """A column's name in words, its unit, and the name of each of its values."""

    label: str = ""
    unit: str = ""
    levels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Codebook:
    """The legends of the columns that have one. Any other column or value is called as it is."""

    legends: dict[str, Legend] = field(default_factory=dict)

    def name(self, column: str) -> str:
        """The column's name in words."""
        return self.legend(column).label or column

    def title(self, column: str) -> str:
        """Its name with its unit, as "Age (years)"."""
        name, unit = self.name(column), self.legend(column).unit
        is_stated = name.endswith((f"({unit})", f"[{unit}]", f" {unit}"))
        return f"{name} ({unit})" if unit and not is_stated else name

    def level(self, column: str, value: str) -> str:
        """The name of a category, of a class, or of a number that is a code."""
        return self.legend(column).levels.get(value, value)

    def value(self, column: str, value: str) -> str:
        """A level after its column, as "Sex: female"."""
        return f"{self.title(column)}: {self.level(column, value)}"

    def of(self, columns: Iterable[str]) -> "Codebook":
        """The codebook of these columns alone."""
        return Codebook({name: self.legends[name] for name in columns if name in self.legends})

    def renamed(self, column: str, name: str) -> "Codebook":
        """The codebook of a table in which that column has another `name`."""
        return Codebook(self.legends | {name: self.legend(column)})

    def legend(self, column: str) -> Legend:
        return self.legends.get(column, Legend())
