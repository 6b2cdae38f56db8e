"""The bytes of a model file: a header in JSON, arrays, and a checksum. See docs/model-format.md."""

import hashlib
import itertools
import json
import math
import os
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medfast.errors import InputError
from medfast.files import atomic_write
from medfast.tables.limits import check_limit

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 64 * 2**20
_MAX_AXES = 8

# The first and last bytes give away a transfer that changed the file as if it were text.
_MAGIC = b"\x89medfast\r\n\x1a\n"
_PREFIX = struct.Struct("<12sIQ")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_TYPES = {np.dtype(code).name: np.dtype(code).newbyteorder("<") for code in "?bhiqBHIQfd"}


def write_container(path: str | os.PathLike[str], content: Any) -> None:
    """Write JSON in which numeric arrays may stand, whole or not at all."""
    arrays: list[NDArray[Any]] = []

    def set_aside(array: NDArray[Any]) -> dict[str, int]:
        arrays.append(array)
        return {"array": len(arrays) - 1}

    body = json.dumps(content, allow_nan=False, separators=(",", ":"), default=set_aside)
    index = json.dumps([{"type": array.dtype.name, "shape": array.shape} for array in arrays])
    text = f'{{"arrays":{index},"content":{body}}}'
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


def read_container(path: str | os.PathLike[str]) -> tuple[int, Any]:
    """The format version and the content. A forged header can raise any ordinary exception."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            prefix = file.read(_PREFIX.size)
            version, n_header = _check_prefix(prefix, path)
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
    arrays, offset = {}, n_header
    for index, entry in enumerate(header["arrays"]):
        kind, shape = _TYPES[entry["type"]], entry["shape"]
        if len(shape) > _MAX_AXES or not all(type(n) is int and 0 <= n <= size for n in shape):
            raise ValueError("an array has an impossible shape")
        stored = np.frombuffer(body, kind, math.prod(shape), offset)
        offset += stored.nbytes
        arrays[index] = stored.astype(entry["type"]).reshape(shape)
    if offset != len(body):
        raise ValueError("the arrays do not fill the file")
    return version, _with_arrays(header["content"], arrays)


def _with_arrays(content: Any, arrays: dict[int, NDArray[Any]]) -> Any:
    match content:
        case {"array": int(index)}:
            return arrays.pop(index)  # once, or a small file could stand for a huge model
        case dict():
            return {key: _with_arrays(item, arrays) for key, item in content.items()}
        case list():
            return [_with_arrays(item, arrays) for item in content]
    return content


def _check_prefix(prefix: bytes, path: str | os.PathLike[str]) -> tuple[int, int]:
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
    return version, n_header
