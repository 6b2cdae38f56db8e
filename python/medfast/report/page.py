"""Filling an HTML template. Every value is escaped unless it is a plot that we drew."""

import functools
import html
import math
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
from markupsafe import Markup

import medfast
from medfast.data.disclosure import MIN_PATIENTS
from medfast.report.exhibits import Plot
from medfast.tables.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Page(NamedTuple):
    """A report, and the title and figure of each plot in it, in the order of their numbers."""

    html: str
    figures: list[tuple[str, "Figure"]]


# The macros that show plots are imported without the page's values, so they cannot be handed this.
_figures: ContextVar[list[tuple[str, "Figure"]]] = ContextVar("figures")


def render_page(template: str, **values: Any) -> Page:
    """The page that `template` makes of `values`."""
    token = _figures.set([])
    try:
        return Page(_environment().get_template(template).render(values), _figures.get())
    finally:
        _figures.reset(token)


def render(template: str, **values: Any) -> str:
    """The same page's HTML alone."""
    return render_page(template, **values).html


def in_frame(page: str) -> str:
    """For a notebook, which a frame keeps the page's styles out of."""
    style = "width:100%;height:45em;border:0"
    return f'<iframe srcdoc="{html.escape(page)}" sandbox style="{style}"></iframe>'


def _drawn(plot: Plot) -> tuple[Markup, int, bool]:
    """The plot as SVG, its place among the page's figures, and whether it needs the whole width."""
    from medfast.report.canvas import HALF, to_svg

    figure, figures = plot.draw(), _figures.get()
    figures.append((plot.title, figure))
    return Markup(to_svg(figure)), len(figures) - 1, figure.get_figwidth() > 1.2 * HALF


def _breakable(name: str) -> Markup:
    """A column's name, which may wrap after its underscores and not in the middle of a word."""
    return Markup("_<wbr>").join(name.split("_")) if len(name) > 24 else Markup.escape(name)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "–" if math.isnan(value) else f"{value:.3f}".replace("-", "−")
    return "–" if value is None else str(value)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("medfast.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is compiled to be rendered once
    )
    environment.globals.update(version=medfast.__version__, min_patients=MIN_PATIENTS)
    environment.filters.update(
        drawn=_drawn, breakable=_breakable, cell=_cell, thousands="{:,}".format, counted=counted
    )
    return environment
