"""Any source of bytes as a file that Arrow can read at any place, without calling back."""

import bz2
import errno
import gzip
import itertools
import lzma
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from medfast.errors import InputError
from medfast.tables import limits

_PIECE_BYTES = 2**20
_MEMORY_BYTES = 2**24
#: By the bytes that a compressed file starts with. R writes all three.
COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def open_file(path: str | os.PathLike[str], is_limited: bool) -> pa.NativeFile:
    """A file, a pipe or "-"."""
    if path == "-":
        return spool(pieces(sys.stdin.buffer), is_limited)
    try:
        with open(name := os.path.expanduser(path), "rb") as file:
            if not os.path.isfile(name):
                return spool(pieces(file), is_limited)
            opened = pa.OSFile(name)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if is_limited:
        check_size(opened.size())
    return opened


def section(file: pa.NativeFile, start: int = 0, end: int | None = None) -> pa.NativeFile:
    """A stream of some bytes, with a position of its own."""
    return file.get_stream(start, (file.size() if end is None else end) - start)


def pieces(stream: Any) -> Iterator[Any]:
    """The rest of a stream of bytes or text."""
    while piece := stream.read(_PIECE_BYTES):
        yield piece


def count_lines(stream: pa.NativeFile) -> int:
    """The number of line ends, of whichever kind."""
    arrays = (np.frombuffer(piece, np.uint8) for piece in pieces(stream))  # bytes.count is slower
    counts = (np.count_nonzero(a == ord("\n")) or np.count_nonzero(a == ord("\r")) for a in arrays)
    return int(sum(counts))


def spool(parts: Iterable[bytes], is_limited: bool = True) -> pa.NativeFile:
    """The bytes in memory or, if they are many, in a file that has no name to leave behind."""
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as file:
        for part in parts:
            file.write(part)
            if is_limited:
                check_size(file.tell())
        if file.tell() <= _MEMORY_BYTES or os.name != "posix":
            file.seek(0)
            # Arrow's threads may drop its own buffers without the interpreter's lock.
            (copy := pa.BufferOutputStream()).write(file.read())
            return pa.BufferReader(copy.getvalue())
        file.flush()
        return pa.OSFile(f"/dev/fd/{file.fileno()}")


def decompress(file: pa.NativeFile, opener: Callable[[Any], Any]) -> pa.NativeFile:
    """The content of a compressed file."""
    with refusing("the compressed file is damaged"):
        # Tables shrink about fivefold. What shrank far more is measured before it fills a disk.
        file.seek(0)
        opener(file).read(_MEMORY_BYTES)
        if file.tell() < _MEMORY_BYTES / 20:
            for n_bytes in itertools.accumulate(map(len, pieces(opener(section(file))))):
                check_size(n_bytes)
        return spool(pieces(opener(section(file))))


@contextmanager
def refusing(message: str) -> Iterator[None]:
    """Turn what a library raises on a damaged file, which may be anything, into an `InputError`."""
    try:
        yield
    except BaseException as error:
        # A Rust panic arrives as a class that cannot be imported.
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        is_full = isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.ENOSPC
        if not is_failure or is_full or isinstance(error, InputError):
            raise
        raise InputError(f"{message}: {str(error).partition(chr(10))[0]}") from error


def check_size(n_bytes: int) -> None:
    """Refuse a file, packed or not, of more than the limit."""
    limits.check_limit(n_bytes, limits.MAX_FILE_BYTES, "bytes in the file")
