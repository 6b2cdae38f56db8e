"""Date cells. A column is read in the one way that fits all of it, or stays text."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"[012]?\d:[0-5]\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    r"(?P<year_first>\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-[01]\d)"
    r"|(?P<year_last>\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{4})"
    rf"|(?P<named>(?:\d\d?[-. ]*{_MONTH}|{_MONTH}(?: \d\d?)?)[-, ]*\d{{4}})"
    rf"|\d\d?[-/.](?:\d\d?|{_MONTH})[-/.]\d\d"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[T, :]+{_TIME})?|{_TIME}", re.IGNORECASE)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def look_like_dates(sample: Sequence[str]) -> bool:
    """Whether nearly all of these distinct texts are dates or times."""
    return len([*filter(_DATE.fullmatch, sample)]) > 0.75 * len(sample)


def parse_dates(levels: pa.Array) -> NDArray[np.datetime64] | str:
    """The texts as dates, in UTC where they have an offset; or why they cannot be read."""
    first = _DATE.fullmatch(levels[0].as_py())
    formats = []
    if first and first["year_first"]:
        levels = pc.replace_substring_regex(levels, r"^(\d+)\.(\d+)\.", r"\1-\2-")
        formats = [["ISO8601"]]
    elif first and first["named"]:
        formats = [["mixed"]]
    elif first and first["year_last"]:
        # Nobody puts the month first between points.
        orders = ["%d-%m-%Y"] if first["mark"] == "." else ["%d-%m-%Y", "%m-%d-%Y"]
        formats = [[day.replace("-", first["mark"]) + time for time in _CLOCKS] for day in orders]
    elif first:
        return "they do not give the year in full"
    readings = [dates for ways in formats if (dates := _read(levels, ways)) is not None]
    if len(readings) == 2 and (readings[0] != readings[1]).any():
        return "nothing shows whether the day or the month comes first"
    if not readings or (formats == [["mixed"]] and not all(map(_is_named, levels.to_pylist()))):
        return "no one spelling fits them all"
    return readings[0]


def _is_named(text: str) -> bool:
    """Only with a month's name is there nothing for pandas' free parser to guess."""
    parts = _DATE.fullmatch(text)
    return bool(parts and parts["named"])


def _read(levels: pa.Array, formats: list[str]) -> NDArray[np.datetime64] | None:
    texts = levels.to_pandas()
    dates = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
    for spelling in formats:
        left = np.isnat(dates)
        parsed = pd.to_datetime(texts[left], format=spelling, errors="coerce", utc=True)
        dates[left] = parsed.dt.tz_localize(None).to_numpy()
        if not np.isnat(dates).any():
            return dates
    return None
