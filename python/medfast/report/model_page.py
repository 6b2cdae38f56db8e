"""A saved model's description as a page of its own."""

from medfast.report import model_words, phrases
from medfast.report.description import Description
from medfast.report.model_sections import ModelSections
from medfast.report.page import render


def model_page(model: Description) -> str:
    return render(
        "model.html",
        model=model,
        words=phrases,
        overview=model_words.overview(model),
        sections=list(ModelSections(model, is_page=True)),
    )
