"""The sizes past which a table is refused. docs/tables.md states them."""

from medfast.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_LINE_BYTES = 16 * 2**20
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000
MAX_CATEGORIES = 1_000
MAX_CLASSES = 500
MAX_WORKBOOK_BYTES = 2**30
MAX_WORKBOOK_CELLS = 50_000_000
#: Of a workbook in whose ranges under one cell in a hundred has a value.
MAX_SPARSE_CELLS = 5_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse `count` of `what` if that is above `limit`."""
    if count > limit:
        raise InputError(f"too large: {count:,} {what}, and the limit is {limit:,}")
