"""Choosing the table among a workbook's sheets or an archive's members."""

from collections.abc import Callable, Collection

from medfast.errors import InputError
from medfast.tables.names import match_names
from medfast.tables.wording import listed, quoted


def choose_table(
    names: list[str], columns_of: Callable[[str], list[str]], wanted: Collection[str], part: str
) -> str:
    """The one sheet or member, as `part` calls it, whose table has the most `wanted` columns."""
    n_found, faults = {}, []
    for name in names:
        try:
            if len(columns := columns_of(name)) > 1:
                n_found[name] = len(match_names(wanted, columns))
        except InputError as error:
            faults.append(f" In {name}, {error}.")
    if not n_found:
        raise InputError(f"no {part} holds a table. The {part}s are {listed(names)}.")
    most = max(n_found.values())
    best = [name for name in n_found if n_found[name] == most]
    if wanted and not most and (len(best) > 1 or faults):
        message = f"none of the {part}s {listed(best)} has {listed(list(wanted), 3)}."
        raise InputError(message + "".join(faults[:1]))
    if len(best) > 1:
        have = f"have {listed(list(wanted), 3)}" if wanted else "hold tables"
        raise InputError(f"the {part}s {listed([*map(quoted, best)])} {have}. Choose with --sheet.")
    return best[0]
