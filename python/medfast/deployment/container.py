"""The bytes of a model file: a header in JSON, arrays, and a checksum. See docs/model-format.md."""

import hashlib
import itertools
import json
import math
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medfast.errors import InputError
from medfast.files import atomic_write
from medfast.tables.limits import check_limit

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 64 * 2**20

# The first and last bytes give away a transfer that changed the file as if it were text.
_MAGIC = b"\x89medfast\r\n\x1a\n"
_PREFIX = struct.Struct("<12sIQ")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_TYPES = {np.dtype(code).name: np.dtype(code).newbyteorder("<") for code in "?bhiqBHIQfd"}


def write_container(
    path: str | os.PathLike[str], content: Any, arrays: Sequence[NDArray[Any]]
) -> None:
    """Write `content`, which must suit JSON, and numeric arrays, whole or not at all."""
    index = [{"type": array.dtype.name, "shape": array.shape} for array in arrays]
    text = json.dumps({"arrays": index, "content": content}, allow_nan=False, separators=(",", ":"))
    check_limit(len(text), MAX_HEADER_BYTES, "bytes in the model's header")
    size = _PREFIX.size + len(text) + sum(array.nbytes for array in arrays) + _CHECKSUM_BYTES
    check_limit(size, MAX_MODEL_BYTES, "bytes in the model file")
    start = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(text)) + text.encode()
    checksum = hashlib.sha256()
    cells = (np.ascontiguousarray(a, _TYPES[a.dtype.name]).ravel().data for a in arrays)
    with atomic_write(path) as file:
        for part in itertools.chain([memoryview(start)], cells):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read_container(path: str | os.PathLike[str]) -> tuple[Any, list[NDArray[Any]]]:
    """The content and the arrays. A header that was forged can raise any ordinary exception."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            prefix = file.read(_PREFIX.size)
            n_header = _check_prefix(prefix, path)
            size = os.fstat(file.fileno()).st_size
            check_limit(size, MAX_MODEL_BYTES, "bytes in the model file")
            if n_header < size:  # otherwise the file is damaged, which the checksum will say
                check_limit(n_header, MAX_HEADER_BYTES, "bytes in the model's header")
            rest = memoryview(file.read(size))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    body, checksum = rest[:-_CHECKSUM_BYTES], hashlib.sha256(prefix)
    checksum.update(body)
    if checksum.digest() != rest[-_CHECKSUM_BYTES:]:
        raise InputError(f"{path} is damaged: it was cut short or altered, as its checksum shows")
    header = json.loads(bytes(body[:n_header]))
    arrays, offset = [], n_header
    for entry in header["arrays"]:
        kind, shape = _TYPES[entry["type"]], entry["shape"]
        if not all(type(length) is int and 0 <= length <= size for length in shape):
            raise ValueError("an array has an impossible shape")
        stored = np.frombuffer(body, kind, math.prod(shape), offset)
        offset += stored.nbytes
        arrays.append(stored.astype(entry["type"]).reshape(shape))
    if offset != len(body):
        raise ValueError("the arrays do not fill the file")
    return header["content"], arrays


def _check_prefix(prefix: bytes, path: str | os.PathLike[str]) -> int:
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise InputError(f"{path} is not a medfast model")
    if len(prefix) < _PREFIX.size:
        raise InputError(f"{path} is damaged: it was cut short")
    _, version, n_header = _PREFIX.unpack(prefix)
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this medfast reads up to {FORMAT_VERSION}. "
            "It is damaged, or needs a newer medfast."
        )
    return n_header
