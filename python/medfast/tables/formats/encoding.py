"""A text file in UTF-8."""

import codecs
import io
import re

import pyarrow as pa

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats.raw import Request
from medfast.tables.formats.streams import pieces, section, spool
from medfast.tables.wording import quoted

ADVICE = "Save it as UTF-8 text, or pass --encoding."

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
#: What spreadsheets save. EUC-KR is cp949 without the rare syllables that °C and µm also spell.
_CODE_PAGES = [*(f"cp{page}" for page in range(1251, 1257)), "cp932", "euc-kr", "gb18030"]
#: Short Western text is often taken for these, so they are used only if a model's words show them.
_RARELY_TOLD = ["cp1250", "cp1257", "cp1258", "cp874", "cp949", "big5"]
_CELL = re.compile(rb'[^,;\t\r\n"]+')
_SAMPLE_CELLS = 2000


def as_utf8(file: pa.NativeFile, request: Request, findings: list[Finding]) -> pa.NativeFile:
    """The file itself, or a copy of it in UTF-8."""
    encoding = str(request.encoding or _detect(file, request, findings))
    try:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            return file
        text = io.TextIOWrapper(section(file), encoding, newline="")
        return spool((piece.encode() for piece in pieces(text)), not request.is_streamed)
    except LookupError as error:
        raise InputError(f"--encoding: {quoted(encoding)} is no encoding. Try cp1252.") from error
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding} throughout. {ADVICE}") from error


def _detect(file: pa.NativeFile, request: Request, findings: list[Finding]) -> str:
    if not (sample := _sample(file)):
        return "utf-8"
    import chardet

    candidates = _UNICODE + _code_pages(sample, request)
    found = chardet.detect(sample, include_encodings=candidates, compat_names=False)
    if (encoding := found["encoding"]) is None:
        raise InputError(f"this is no table in a known format. {ADVICE}")
    if not encoding.startswith("utf"):
        word = quoted(sample.split(b",")[0].decode(encoding, "replace"))
        message = f"The file is not UTF-8, and is read as {encoding}"
        advice = "If that is wrong, pass --encoding."
        findings.append(
            Finding("encoding", [], f"{message}, as in {word}. {advice}", f"{message}.")
        )
    return encoding


def _sample(file: pa.NativeFile) -> bytes:
    """The cells that are not ASCII: among digits, the few letters would carry no weight."""
    if b"\0" in (start := section(file).read(4096))[:100]:  # wide characters, or no text
        return start
    cells: list[bytes] = []
    stream = io.BufferedReader(section(file))
    for piece in pieces(stream):
        if not piece.isascii():
            piece += stream.readline(2**20)  # whole lines hold whole characters
            lines = [line for line in piece.splitlines() if not line.isascii()][:_SAMPLE_CELLS]
            cells += [cell for cell in _CELL.findall(b"\n".join(lines)) if not cell.isascii()]
            if len(cells) >= _SAMPLE_CELLS:
                break
    return b",".join(dict.fromkeys(cells))


def _code_pages(sample: bytes, request: Request) -> list[str]:
    """A model guesses nothing again: the pages in which the file spells the most of its words."""
    words = [word for word in (*request.header, *request.categories) if not word.isascii()]
    n_found = {
        page: sum(word.encode(page, "xmlcharrefreplace") in sample for word in words[:1000])
        for page in _CODE_PAGES + _RARELY_TOLD
    }
    most = max(n_found.values())
    return [page for page in n_found if n_found[page] == most] if most else _CODE_PAGES
