"""Table options as users type them: lists of names and values."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

from medfast.errors import InputError
from medfast.options import Names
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


def _name_key(name: str) -> str:
    return re.sub(r"[\s_()]|(?<=\w)[-.](?=[^\W\d])", "", key(name))
