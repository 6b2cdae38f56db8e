"""A new table's cells as the values of one feature. Each is read by itself and by what training
learned, so that a patient's values depend neither on the other rows nor on the file's format."""

import functools
import math
from collections.abc import Iterable

import numpy as np

from medfast.data.arrays import Floats
from medfast.data.schema import Feature
from medfast.data.training_columns import UNSEEN, TrainingColumn
from medfast.errors import InputError
from medfast.tables.cells.missing import blank_texts
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.identifiers import words
from medfast.tables.numbers import Numbers, readings, unit_key
from medfast.tables.texts import key, missing_keys, tidy
from medfast.tables.wording import listed, number_text, quoted

#: As spreadsheets write them in their several languages.
_TRUTHS = {
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar"], "0"),
    **dict.fromkeys(["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], "1"),
}
#: Units that a name may state, as weight_kg does.
_UNITS = {"kg", "g", "lb", "oz", "cm", "mm", "year", "month", "week", "day"}
#: How far beyond the training range a reading of 1,267 is still plausible.
_REACH = 5


def read_feature(feature: Feature, training: TrainingColumn, parser: ColumnParser) -> Floats:
    """Numbers or category codes, with NaN and `UNSEEN`."""
    if feature.categories is not None:
        return read_categories(feature, parser)
    trained, shown = feature.notation.decimal_mark, parser.raw.shown_mark
    if (values := parser.cast(trained if shown == trained else None)) is None:
        parsed = parser.parse()
        _read_words(parsed, feature, training, parser)
        _check_units(parsed, feature, parser)
        parser.refuse_strays(parsed)
        _settle_marks(parsed, trained, training, parser)
        values = parser.spread(parsed)
    return parser.checked(values)


def read_categories(feature: Feature, parser: ColumnParser) -> Floats:
    """Each row's place among the feature's categories, however it is spelled."""
    categories = feature.categories or []
    spelling = functools.partial(_spelling, keeps_zeros=feature.notation.is_coded)
    exact, by_key = set(categories), _unique((spelling(text), text) for text in categories)
    if not parser.is_text:  # a workbook has made numbers of 007 and 3E1
        numbers = ((readings(text)[0], text) for text in categories)
        by_key = _unique((number_text(n), text) for n, text in numbers if n is not None) | by_key
    missing = missing_keys(categories).difference(by_key)
    own_labels, trained_labels = parser.notation.value_labels, feature.notation.value_labels

    def find(text: str) -> str | None:
        code = key(text)
        labelled = own_labels.get(code), text, None if own_labels else trained_labels.get(code)
        for spelled in filter(None, labelled):
            if found := tidy(spelled) if tidy(spelled) in exact else by_key.get(spelling(spelled)):
                return found
        return None if code in missing else text

    texts = blank_texts(parser.spelled, parser.notation.missing, parser.n_blanked)
    return feature.encode([*map(find, texts.levels.to_pylist())], texts.codes, UNSEEN)


def _spelling(text: str, keeps_zeros: bool) -> str:
    """A key under which 0,5 is 0.5 and TRUE is 1, and unless they are codes 007 is 7."""
    name = key(text)
    if name.isdecimal() and not keeps_zeros:
        return name.lstrip("0") or "0"
    return _TRUTHS.get(name) or (key(name.replace(",", ".")) if name[:1].isdigit() else name)


def _unique(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A mapping in which a key that two categories share leads to neither."""
    found: dict[str, str] = {}
    for name, category in pairs:
        found[name] = "" if name in found else category
    return found


def _read_words(
    parsed: Numbers, feature: Feature, training: TrainingColumn, parser: ColumnParser
) -> None:
    """TRUE in a column of 0 and 1, and a value's label in the place of its code."""
    codes = {key(label): code for code, label in feature.notation.value_labels.items()}
    codes |= _TRUTHS if training.low >= 0 and training.high <= 1 else {}
    for at in parsed.strays if codes else ():
        value = readings(codes.get(key(parser.text(at)), ""))[0]
        parsed.values[at] = math.nan if value is None else value
    parsed.strays = [at for at in parsed.strays if np.isnan(parsed.values[at])]


def _check_units(parsed: Numbers, feature: Feature, parser: ColumnParser) -> None:
    notation = feature.notation
    stated = _UNITS.intersection(map(unit_key, words(f"{feature.name} {notation.label}")))
    expected = {notation.unit} if notation.unit else stated
    if expected and (others := parsed.units.keys() - expected):
        fault = f"was {listed([*map(quoted, sorted(expected))])} in training, but is another"
    elif len(parsed.units) > 1:
        others, fault = set(parsed.units), "varies"
    else:
        for unit in () if expected else parsed.units:
            parser.note("number-format", f"the unit is {quoted(unit)}. Training stated none.")
        return
    cells = parser.show(at for unit in others for at in parsed.units[unit])
    raise InputError(
        f"the unit of the column {quoted(parser.name)} {fault} in {cells}. Convert those values."
    )


def _settle_marks(
    parsed: Numbers, trained: str, training: TrainingColumn, parser: ColumnParser
) -> None:
    """1,267 is a thousandfold larger with one decimal mark than with the other.

    It has the mark of training if its file shows that mark too. Otherwise the training range mostly
    tells; failing that the file does, and failing that training.
    """
    shown = parser.raw.shown_mark
    low = min(training.low * _REACH, training.low / _REACH)
    high = max(training.high * _REACH, training.high / _REACH)
    texts = parser.spelled.levels.take(np.array([*parsed.ambiguous], int)).to_pylist()
    for text, (at, with_comma) in zip(texts, parsed.ambiguous.items(), strict=True):
        by_mark = {".": float(parsed.values[at]), ",": with_comma}
        mark = shown or trained
        plausible = [sign for sign, value in by_mark.items() if low <= value <= high]
        if not (shown == trained and trained in text) and len(plausible) == 1:
            (mark,) = plausible
        parsed.values[at] = by_mark[mark]
        if mark != trained and not parser.findings:
            example = f"numbers like {quoted(text)} are read as {number_text(by_mark[mark])}."
            parser.note("number-format", example, "the decimal mark is not that of training.")
