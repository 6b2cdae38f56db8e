"""Knowing a file's format by its first bytes, and opening the archives that hold one."""

import os
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from medfast.data.finding import Finding
from medfast.errors import InputError
from medfast.tables.formats import arff, frames, labelled, streams
from medfast.tables.formats.choice import choose_table
from medfast.tables.formats.delimited import read_delimited
from medfast.tables.formats.encoding import as_utf8
from medfast.tables.formats.objects import as_frame
from medfast.tables.formats.raw import RawTable, Request
from medfast.tables.names import match_names
from medfast.tables.wording import listed, quoted

#: A path, "-" for standard input, a pandas or Polars frame, an array, a dictionary or records.
Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Any

_MAGIC = {
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[^ -~]",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01\0",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "rds": rb"X\n\0\0\0|A\r?\n[23]\r?\n\d{6}\s",
}
_UNREAD = {
    "a PDF": rb"%PDF",
    "an R workspace": rb"RD[AX][23]\n",
    "XML": rb"<\?xml",
    "a web page": rb"<html|<!DOCTYPE",
    "JSON": rb'\[?\s*\{\s*"',
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_NO_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX|readme|licen[cs]e)|(/|\.(md|names|pdf|docx?))$")
_MAX_NESTING = 3


def read_runs(source: Source, request: Request, findings: list[Finding]) -> Iterator[RawTable]:
    """The table in runs of one row or more; in a single run unless the request is streamed."""
    if isinstance(source, str | os.PathLike):
        file = streams.open_file(source, not request.is_streamed)
        runs = _read_file(file, Path(source).expanduser(), request, findings, 0)
    else:
        runs = iter([frames.read_frame(as_frame(source))])
    is_empty = True
    for run in filter(len, runs):
        is_empty = False
        yield run
    if is_empty:
        raise InputError("the table has no rows")


def _read_file(
    file: pa.NativeFile, path: Path | None, request: Request, findings: list[Finding], depth: int
) -> Iterator[RawTable]:
    if depth > _MAX_NESTING:
        raise InputError("the table is packed too many times over. Unpack it.")
    start = streams.section(file).read(32)
    kind = next((kind for kind, magic in _MAGIC.items() if re.match(magic, start)), "text")
    opener = next((o for magic, o in streams.COMPRESSIONS.items() if re.match(magic, start)), None)
    if what := next((what for what, magic in _UNREAD.items() if re.match(magic, start)), None):
        raise InputError(f"{path or 'the file'} is {what}. Save the table as CSV, xlsx or Parquet.")
    if opener:
        yield from _read_file(streams.decompress(file, opener), path, request, findings, depth + 1)
    elif kind == "zip" and _WORKBOOK_PARTS.isdisjoint((archive := _open_zip(file)).namelist()):
        yield from _read_archive(archive, request, findings, depth + 1)
    elif kind in ("zip", "xls"):
        from medfast.tables.formats.workbook import read_workbook  # with its two libraries

        yield read_workbook(file, request, findings)
    elif request.sheet is not None:
        raise InputError(f"--sheet: {path or 'the file'} is not a workbook")
    elif kind == "parquet":
        yield from frames.read_parquet(file, request)
    elif kind == "rds":
        yield labelled.read_rds(file)
    elif kind != "text":
        yield labelled.read_labelled(file, kind, path, request)
    elif arff.START.match(streams.section(text := as_utf8(file, request, findings)).read(2**20)):
        yield from arff.read_arff(text, request)
    else:
        yield from read_delimited(text, request, findings)


def _open_zip(file: pa.NativeFile) -> zipfile.ZipFile:
    with streams.refusing("this is no archive or workbook that can be read"):
        return zipfile.ZipFile(file)


def _read_archive(
    archive: zipfile.ZipFile, request: Request, findings: list[Finding], depth: int
) -> Iterator[RawTable]:
    """The member that `--sheet` names, or else the one that has the wanted columns."""
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    # No member yields more than it states.
    streams.check_size(sum(archive.getinfo(name).file_size for name in names))

    def read(name: str, request: Request, findings: list[Finding]) -> Iterator[RawTable]:
        with streams.refusing(f"cannot unpack {name}"):
            member = streams.spool(streams.pieces(archive.open(name)))
        return _read_file(member, None, request, findings, depth)

    def columns_of(name: str) -> list[str]:
        runs = read(name, replace(request, is_streamed=True), [])
        return next((run.names for run in runs), [])

    short = {PurePosixPath(name).stem: name for name in names} | {name: name for name in names}
    if request.sheet and (found := match_names([request.sheet], short)):
        chosen, request = short[found[request.sheet]], replace(request, sheet=None)
    elif len(names) == 1:
        chosen = names[0]
    elif request.sheet and not any(re.search(r"(?i)\.(xls[xm]?|ods)$", name) for name in names):
        raise InputError(f"--sheet: the members are {listed(names)}, not {quoted(request.sheet)}")
    else:
        chosen = choose_table(names, columns_of, request.wanted, "member")
        findings.append(Finding("sheet", [], f"The table is the member {quoted(chosen)}."))
    yield from read(chosen, request, findings)
