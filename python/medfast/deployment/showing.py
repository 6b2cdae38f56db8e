"""What `Model.show` returns."""

import os
from dataclasses import fields
from typing import Any, Self

from medfast.deployment.intake import model_errors
from medfast.deployment.trained import TrainedModel
from medfast.files import write_html
from medfast.report.description import Description
from medfast.report.model_json import model_facts
from medfast.report.model_text import model_lines
from medfast.tables.wording import printable

_describing = model_errors("be described, and its file may have been edited")


class ModelDescription(Description):
    """A model for people to read. It prints as text, and a notebook shows its page."""

    @classmethod
    def of(cls, model: TrainedModel) -> Self:
        shared = (field.name for field in fields(cls) if field.name != "recalibrated_on")
        rows = model.recalibration.rows if model.recalibration else None
        return cls(**{name: getattr(model, name) for name in shared}, recalibrated_on=rows)

    @_describing
    def to_dict(self) -> dict[str, Any]:
        """What `medfast show --json` prints."""
        return model_facts(self)

    @_describing
    def to_html(self) -> str:
        """One page with the plots, which works offline and holds no patient's row."""
        from medfast.report.model_page import model_page

        return model_page(self)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write that page to an HTML file."""
        write_html(path, self.to_html())

    def _repr_html_(self) -> str:
        from medfast.report.page import in_frame

        return in_frame(self.to_html())

    @_describing
    def __repr__(self) -> str:
        return "\n".join(map(printable, model_lines(self)))
