"""Table options as users type them: lists of names and values, and missing codes."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from medfast.errors import InputError
from medfast.options import Missing, Names
from medfast.tables.texts import key, tidy
from medfast.tables.wording import listed, quoted


def split(option: Names, whole: Collection[str] = ()) -> list[str]:
    """The items of an option. One that is among `whole` is not split at its commas."""
    if option is None:
        return []
    items = [option] if isinstance(option, str) or not isinstance(option, Iterable) else option
    parts = []
    for item in map(str, items):
        parts += [item] if "," in item and match_names([item], whole) else item.split(",")
    return [tidy(part) for part in parts if part.strip()]


def match_names(wanted: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Each wanted name that is there: exactly, or as the one that differs in case and spacing."""
    wanted, present = list(wanted), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        similar: dict[str, list[str]] = {}
        for name in present - set(found):
            similar.setdefault(_name_key(name), []).append(name)
        for name in wanted:
            if name not in found and len(similar.get(_name_key(name), [])) == 1:
                found[name] = similar.pop(_name_key(name))[0]
    return found


def find_column(name: object, names: Sequence[str], option: str) -> str:
    """The column that the user means by `name`."""
    if found := match_names([str(name)], names):
        return found[str(name)]
    close = difflib.get_close_matches(str(name), names[:5000], 3)
    hint = f"Did you mean {listed(close)}?" if close else f"The columns are {listed(names, 12)}."
    raise InputError(f"{option}: there is no column {quoted(str(name))}. {hint}")


def find_columns(option: Names, names: Sequence[str], flag: str) -> list[str]:
    """The columns that an option lists."""
    wanted = split(option, names)
    found = match_names(wanted, names)
    return [found.get(name) or find_column(name, names, flag) for name in wanted]


def missing_codes(option: Missing, names: Sequence[str]) -> dict[str, list[str]]:
    """The keys of the values that mean missing, for each column that has any."""
    pairs: list[tuple[Any, Names]] = []
    if isinstance(option, Mapping):
        pairs = list(option.items())
    elif option is not None:
        several = isinstance(option, Iterable) and not isinstance(option, str)
        for item in map(str, option if several else [option]):  # type: ignore[arg-type]
            pairs += _assignments(item, names)
    codes: dict[str, list[str]] = {}
    for column, values in pairs:
        keys = [key(value) for value in split(values)]
        keys += [key(values)] if isinstance(values, str) and "," in values else []
        for name in names if column is None else [find_column(column, names, "--missing")]:
            codes.setdefault(name, []).extend(keys)
    return codes


def _assignments(item: str, names: Sequence[str]) -> list[tuple[str | None, str]]:
    """`0`, `chol=0,-1` or `chol=0,bp=0`, as columns and their values."""
    column, _, values = item.rpartition("=")
    if column and match_names([column], names):
        return [(column, values)]
    parts = (re.fullmatch(r"(?s)(?:(.*?[^<>])=)?(.*)", p) for p in re.split(r",(?=[^,=]+=)", item))
    return [(part[1], part[2]) for part in parts if part]


def _name_key(name: str) -> str:
    return re.sub(r"[\s_()]|(?<=\w)[-.](?=[^\W\d])", "", key(name))
