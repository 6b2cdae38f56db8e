"""Writing a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from medfast.errors import InputError

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error."""
    target = Path(os.path.expanduser(path)).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")
    partial = target.with_name(f".medfast-{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno in _NO_ROOM or error.filename == str(partial):
            error.filename = os.fspath(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def check_output(output: str | os.PathLike[str] | None, *inputs: Any) -> None:
    """Refuse now, not after the work, a file that cannot or must not be written."""
    if output is None:
        return
    for source in inputs:
        with suppress(OSError):
            is_path = isinstance(source, str | os.PathLike)
            if is_path and os.path.samefile(*map(os.path.expanduser, (source, output))):
                raise InputError(f"the output would overwrite {source}")
    with suppress(InterruptedError), atomic_write(output):
        raise InterruptedError
