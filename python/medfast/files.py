"""Writing a file whole or not at all, and never over something that the user would miss."""

import errno
import os
import re
import secrets
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from medfast.errors import InputError

HTML = (".html", ".htm")

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_STREAM = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d+)")
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error.

    A name for an open stream, such as /dev/stdout, writes to that stream where it stands.
    """
    if (descriptor := _descriptor(path)) is not None:
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            yield stream
        return
    target = _writable(path)
    partial = target.with_name(f".medfast-{secrets.token_hex(8)}.part")
    try:
        with _removed_at_the_end(partial):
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


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with atomic_write(path) as file:
        file.write(text.encode(errors="replace"))


def write_html(path: str | os.PathLike[str], page: str) -> None:
    """Write a page, unless the name promises another format."""
    check_output(path, suffixes=HTML)
    write_text(path, page)


def check_output(
    output: str | os.PathLike[str] | None, *inputs: Any, suffixes: Collection[str] = ()
) -> None:
    """Refuse now, not after the work, a file that cannot or must not be written.

    If there are `suffixes`, its name must end in one of them, or have none.
    """
    if output is None:
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike) and _is_same_file(source, output):
            raise InputError(
                f"the output would overwrite {'the input' if source == '-' else source}"
            )
    name = Path(output).name.lower()
    if suffixes and Path(name).suffix and not name.endswith(tuple(suffixes)):
        raise InputError(f"cannot write {output}: its name must end in {', '.join(suffixes)}")
    if _descriptor(output) is None:
        with suppress(InterruptedError), atomic_write(output):
            raise InterruptedError


def _descriptor(path: str | os.PathLike[str]) -> int | None:
    if not (stream := _STREAM.fullmatch(os.fspath(path))):
        return None
    return {"out": 1, "err": 2}.get(stream[1]) or int(stream[2])


def _is_same_file(source: str | os.PathLike[str], output: str | os.PathLike[str]) -> bool:
    try:
        read = os.stat(0 if source == "-" else os.path.expanduser(source))
        written = os.stat(_descriptor(output) or os.path.expanduser(output))
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(read.st_mode) and os.path.samestat(read, written)


def _writable(path: str | os.PathLike[str]) -> Path:
    target = Path(os.path.expanduser(path)).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    # Renaming would not ask, and root may write anything.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"cannot write {path}: it is read-only")
    return target


@contextmanager
def _removed_at_the_end(path: Path) -> Iterator[None]:
    """Remove a file after the block, or before a signal that nobody handles ends the process."""

    def stop(number: int, frame: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _STOP_SIGNALS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
