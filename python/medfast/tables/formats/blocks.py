"""A text file as blocks of whole lines in UTF-8."""

import codecs
import os
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer
import numpy as np

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.limits import MAX_LINE_BYTES, check_limit

BLOCK_BYTES = 2**23
_LONG_LINE = 4096
#: What spreadsheets save. Among all that the library knows, short Western text is often misjudged.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "cp949", "gb18030"]


def text_blocks(file: BinaryIO, findings: list[Finding]) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. The last holds the whole of any footer."""
    pending = b""
    for data in _utf8(file, findings):
        # A piece that is not full is the file's end, and stays with the lines before it.
        if len(data) >= BLOCK_BYTES // 4 and (end := _end_of_record(pending)):
            yield pending[:end], False
            pending = pending[end:]
        elif len(pending) > MAX_LINE_BYTES and not _end_of_record(pending):
            check_limit(len(pending), MAX_LINE_BYTES, "bytes in one line")
        pending += data
    yield pending.removesuffix(b"\x1a"), True  # how DOS ends a file


def count_lines(block: bytes) -> int:
    """The number of line ends, of any of the three kinds."""
    returns = _count(block, b"\r") - block.count(b"\r\n") if b"\r" in block else 0
    return _count(block, b"\n") + returns


def _count(block: bytes, byte: bytes) -> int:
    """Several times quicker than `bytes.count`."""
    end = block.rfind(byte) + 1
    return int(np.count_nonzero(np.frombuffer(block, np.uint8, end) == ord(byte)))


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines hold whole characters. In UTF-16, which has zeros, any even size does."""
    start = file.peek()[:_LONG_LINE]  # type: ignore[attr-defined]
    # Each block costs a few calls for each column, so long lines get larger blocks.
    size = BLOCK_BYTES * (1 if b"\n" in start else 4)
    while file.peek():  # type: ignore[attr-defined]
        if b"\0" in start:
            yield file.read(size)
        elif file.seekable():  # measuring the piece first spares a copy
            begin = file.tell()
            end = file.seek(min(begin + size, max(begin, file.seek(0, os.SEEK_END))))
            end += len(file.readline(MAX_LINE_BYTES))
            yield file.read(end - file.seek(begin))
        else:
            yield file.read(size) + file.readline(MAX_LINE_BYTES)


def _utf8(file: BinaryIO, findings: list[Finding]) -> Iterator[bytes]:
    decoder = None
    for data in _pieces(file):
        if decoder is None and not data.isascii():
            matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=2)
            # Other encodings are hardly ever valid UTF-8, however odd its symbols look.
            match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
            if match is None:
                raise InputError("this is no table in a known format. Save it as UTF-8 CSV.")
            if not match.encoding.startswith("utf"):
                message = f"The file is not UTF-8, and is read as {match.encoding}."
                findings.append(Finding("encoding", [], message))
            encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            data = decoder.decode(data).encode() if decoder else data
        except UnicodeError as error:
            raise InputError("the file mixes text encodings. Save it as UTF-8.") from error
        yield data.replace(b"\0", b"") if b"\0" in data else data  # replace alone is slower


def _end_of_record(block: bytes) -> int:
    """Just past the last line end that is outside quotes, or 0."""
    end = block.rfind(b"\n") + 1
    last = end = max(end, block.rfind(b"\r", end, -1) + 1)
    n_quotes = _count(block, b'"') - block.count(b'"', end)
    for _ in range(1000):
        if n_quotes % 2 == 0:
            return end or last
        before = block.rfind(b"\n", 0, end - 1) + 1
        n_quotes, end = n_quotes - block.count(b'"', before, end), before
    return last  # the odd quote is an inch mark
