"""A model's description as sections of sentences and exhibits, for the terminal and for pages.

A page is passed on, so it withholds what rests on a few patients and cuts what is very long. The
terminal belongs to whoever holds the model's file, and shows all of it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from medfast.data.disclosure import MIN_PATIENTS, WITHHELD
from medfast.pipeline.equation import Curve, Equation
from medfast.report import model_words as words
from medfast.report import phrases
from medfast.report.card_section import card_exhibits, with_points
from medfast.report.description import Description, Input
from medfast.report.equation_text import equation_lines
from medfast.report.exhibits import Exhibit, Listing, Plot, Table
from medfast.stats.intervals import Estimate
from medfast.stats.metrics import METRICS
from medfast.tables.wording import counted, listed, printable

_PAGE_ROWS, _PAGE_LINES, _PLOTTED_RATIOS, _CURVES_AT_ONCE = 60, 400, 30, 12
_MAX_ACROSS = 5  # classes, where a table has a column for each
_SEE_SHOW = "medfast show prints them all."


class Section(NamedTuple):
    heading: str
    items: list[str | Exhibit]


@dataclass(frozen=True)
class ModelSections:
    """The sections of a model, on a page or else in the terminal."""

    model: Description
    is_page: bool

    def __iter__(self) -> Iterator[Section]:
        parts: dict[str, Callable[[], Iterator[str | Exhibit]]] = {
            "Inputs": self._inputs,
            "Equation": self._equation,
            f"{self.model.ratio_name.capitalize()}s": self._ratios,
            "Curves": self._curves,
            "Rules": self._rules,
            "What it relies on": self._reliance,
            "A worked example": self._example,
        }
        if card := self.model.shareable_card if self.is_page else self.model.card:
            # The card is the equation, and its points are the ratios.
            own = partial(card_exhibits, card)
            parts = {"The card": own, "Inputs": self._inputs, "A worked example": self._example}
        sections = (Section(heading, list(part())) for heading, part in parts.items())
        return (section for section in sections if section.items)

    def _table(self, title: str, caption: str, header: list[str], rows: list[list[str]]) -> Table:
        if self.is_page and len(rows) > _PAGE_ROWS:
            caption += f" The first {_PAGE_ROWS} of {len(rows):,} rows; {_SEE_SHOW}"
            rows = rows[:_PAGE_ROWS]
        index = pd.Index([row[0] for row in rows], name=header[0])
        frame = pd.DataFrame([row[1:] for row in rows], index, header[1:])
        return Table(title, caption.strip(), frame)

    def _hidden(self, item: Input) -> frozenset[int]:
        return item.rare if self.is_page else frozenset()

    def _value(self, item: Input, value: float) -> str:
        is_hidden = self.is_page and (item.is_sparse or value in item.rare)
        return WITHHELD if is_hidden and not math.isnan(value) else item.text(value)

    def _inputs(self) -> Iterator[str | Exhibit]:
        yield words.inputs_sentence(self.model)
        rows = []
        for item in self.model.inputs:
            blank = "modelled" if math.isnan(item.fill) else self._value(item, item.fill)
            rows.append([item.title, self._values(item), f"{item.column.missing:.0%}", blank])
        header = ["Input", "In training", "Blank", "If blank"]
        caption = "Ranges are rounded outwards. A new category counts as a blank."
        yield self._table("Inputs", caption, header, rows)

    def _values(self, item: Input) -> str:
        if item.column.missing == 1 or (self.is_page and item.is_sparse):
            return WITHHELD
        if item.is_number:
            return words.range_of(item)
        hidden = self._hidden(item)
        named = listed([text for code, text in enumerate(item.levels) if code not in hidden], 12)
        return ", ".join(filter(None, [named, f"{len(hidden):,} rare" * bool(hidden)]))

    def _equation(self) -> Iterator[str | Exhibit]:
        if (equation := self.model.equation) is None:
            return
        caption = "In the table's own units, with any calibration included."
        if any(isinstance(term, Curve) for term in equation.terms):
            caption += (
                " A curve lists values and what they add; it is straight between two values, and "
                "level beyond the ends."
            )
        lines = list(equation_lines(self.model, equation, self.is_page))
        if self.is_page and any(item.rare or item.is_sparse for item in self.model.inputs):
            caption += f" Terms that rest on fewer than {MIN_PATIENTS} patients are withheld; "
            caption += _SEE_SHOW
        if self.is_page and len(lines) > _PAGE_LINES:
            yield f"The equation has {len(lines):,} lines, too many for a page; {_SEE_SHOW}"
        else:
            yield Listing("The full equation", caption, _joined(lines))

    def _ratios(self) -> Iterator[str | Exhibit]:
        model, rows, plotted = self.model, [], {}
        for ratio in model.ratios:
            item, name = model.inputs[ratio.place], words.ratio_label(model, ratio, self.is_page)
            if name is not None:
                step = item.step if item.is_number else 1
                own, free = ratio.coefficient * step, ratio.unpenalised.scaled(step)
                value, low, high = (words.ratio(end) for end in vars(free).values())
                ends = WITHHELD if math.isnan(free.low) else f"{low} to {high}"
                rows.append([name, words.ratio(own), value, ends])
                plotted[name] = Estimate(own, free.low, free.high)
        if not rows:
            return
        title = model.ratio_name.capitalize()
        header = ["Term", title, "Unpenalised", "95% interval"]
        if not (model.summary and model.summary.unpenalised):
            header, rows = header[:2], [row[:2] for row in rows]
        caption = words.ratios_caption(model)
        by_size = sorted(plotted, key=lambda name: -abs(plotted[name].value))
        if self.is_page and len(rows) > _PAGE_ROWS:
            caption += f" The {_PAGE_ROWS} largest of {len(rows):,}; {_SEE_SHOW}"
            largest = set(by_size[:_PAGE_ROWS])
            rows = [row for row in rows if row[0] in largest][:_PAGE_ROWS]
        yield self._table(f"{title}s", caption, header, rows)
        if self.is_page:
            from medfast.report.model_plots import plot_ratios

            leading = set(by_size[:_PLOTTED_RATIOS])
            caption = (
                "The model's own, on the intervals of the table. Blue: the interval excludes 1."
            )
            if len(leading) < len(plotted):
                caption += f" The {len(leading)} largest of {len(plotted):,}."
            shown = {name: plotted[name] for name in plotted if name in leading}
            yield Plot(f"{title}s", caption, partial(plot_ratios, shown, title))

    def _curves(self) -> Iterator[str | Exhibit]:
        model, stability = self.model, self.model.stability
        if not (self.is_page and model.equation and stability and stability.bands):
            return
        from medfast.report.model_plots import plot_curves

        n_curves = sum(isinstance(term, Curve) for term in model.equation.terms)
        caption = (
            "What each measurement adds to the score, where 0 is the training rows' average. A "
            f"band is 95% at each value, from the spread of {words.refits(stability)}. It leaves "
            "out the penalty's pull towards a level line, so a true curve can be steeper."
        )
        if len(stability.bands) < n_curves:
            caption += f" The {len(stability.bands)} strongest of {n_curves:,} curves."
        if len(model.classes) > 2:
            caption += f' Each class is set against "{model.class_names[0]}".'
        places = [model.pipeline.schema.names.index(name) for name in stability.bands]
        for start in range(0, len(places), _CURVES_AT_ONCE):
            draw = partial(plot_curves, model, places[start : start + _CURVES_AT_ONCE])
            yield (
                Plot("Weaker curves", "As above.", draw) if start else Plot("Curves", caption, draw)
            )

    def _rules(self) -> Iterator[str | Exhibit]:
        model = self.model
        if model.rules is None:
            return
        kept = [
            rule
            for rule in sorted(model.rules, key=lambda rule: -rule.n_rows)
            if not (self.is_page and 0 < rule.n_rows < model.few_rows)
        ]
        kept = kept[: _PAGE_ROWS if self.is_page else None]
        lines, n_left = [], len(model.rules) - len(kept)
        for rule in kept:
            lines += [*words.rule_lines(model, rule, self.is_page, has_gaps=n_left > 0), ""]
        caption = "A patient meets one. The commonest comes first."
        if n_left:
            caption += f" Left out: {counted(n_left, 'rule')} with fewer patients; {_SEE_SHOW}"
        yield Listing("Rules", caption, _joined(lines[:-1]))

    def _reliance(self) -> Iterator[str | Exhibit]:
        model, summary = self.model, self.model.summary
        if summary is None or not summary.importance:
            return
        titles = {item.column.name: item.title for item in model.inputs}
        rows = [
            [titles[name], phrases.score(loss[0], "gap"), phrases.interval(Estimate(*loss), "gap")]
            for name, loss in summary.importance.items()
        ]
        caption = (
            f"The worsening of {METRICS[summary.metric].title} on held-out rows when a column is "
            "shuffled. Correlated columns stand in for one another."
        )
        yield self._table("Importance", caption, ["Input", "Worsening", "95% interval"], rows)
        caption = (
            "The mean probability of training rows that are all given one value, with their other "
            "columns as they are. None of this shows a cause."
        )
        if summary.effects and self.is_page:
            from medfast.report.model_plots import plot_effects

            yield Plot("Effects of the leading inputs", caption, partial(plot_effects, model))
        elif summary.effects:
            shown = model.shown_classes[:_MAX_ACROSS]
            if shown != model.shown_classes:
                caption += f" The first {len(shown)} classes; --json has them all."
            names = [f'Probability of "{model.class_names[at]}"' for at in shown]
            header = ["Input", "Value", *names]
            yield self._table("Effects", caption, header, list(_effect_rows(model, shown)))

    def _example(self) -> Iterator[str | Exhibit]:
        model = self.model
        pairs = zip(model.inputs, model.example, strict=True)
        header, rows = ["Input", "Value"], [[i.title, self._value(i, value)] for i, value in pairs]
        if model.card is not None:
            header, rows = with_points(model, header, rows)
        elif model.equation is not None and len(model.equation.classes) <= _MAX_ACROSS:
            header, rows = _with_sums(model, model.equation, header, rows)
        yield self._table("A made-up patient", "Usual values, and no one's row.", header, rows)
        yield words.example_sentence(model)


def _joined(lines: list[str]) -> str:
    """A line break in a name must not start a line of the model."""
    return "\n".join(map(printable, lines))


def _with_sums(
    model: Description, equation: Equation, header: list[str], rows: list[list[str]]
) -> tuple[list[str], list[list[str]]]:
    def cells(parts: Sequence[float]) -> list[str]:
        return [f"{part:z.4f}".replace("-", "−") for part in parts]

    names = [f"Adds to {model.class_names[label]}" for label in equation.classes]
    parts = equation.contributions(model.example[None])[0]
    return header + (names if len(names) > 1 else ["Adds"]), [
        ["Intercept", "", *cells(equation.intercepts.tolist())],
        *(row + cells(own) for row, own in zip(rows, parts, strict=True)),
        ["Score", "", *cells(equation.intercepts + parts.sum(axis=0))],
    ]


def _effect_rows(model: Description, classes: list[int]) -> Iterator[list[str]]:
    assert model.summary is not None
    items = {item.column.name: item for item in model.inputs}
    for name, table in model.summary.effects.items():
        item, title = items[name], items[name].title
        picked = np.unique(np.linspace(0, len(table) - 1, 4).round().astype(int))
        for value, *risks in table[picked] if item.is_number else table:
            yield [title, item.text(value), *(phrases.percent(risks[at]) for at in classes)]
            title = ""
