"""Filling an HTML template. Every value is escaped unless it is a plot that we drew."""

import functools
import math
from typing import Any

import jinja2
from markupsafe import Markup

import medfast
from medfast.report.exhibits import Plot
from medfast.tables.wording import counted


def render(template: str, **values: Any) -> str:
    """The page that `template` makes of `values`."""
    return _environment().get_template(template).render(version=medfast.__version__, **values)


def _drawn(plot: Plot) -> tuple[Markup, bool]:
    """The plot as SVG, and whether it needs the page's whole width."""
    from medfast.report.canvas import HALF, to_svg

    figure = plot.draw()
    return Markup(to_svg(figure)), figure.get_figwidth() > 1.2 * HALF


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
    )
    environment.filters.update(
        drawn=_drawn, breakable=_breakable, cell=_cell, thousands="{:,}".format, counted=counted
    )
    return environment
