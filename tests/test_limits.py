"""Past each limit in the docs, a process with little memory and time says so and lives on."""

import json
import struct
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from medfast import InputError, read_table
from medfast.tables import limits
from tests.tables.old_excel import compound_file, workbook_stream
from tests.tables.test_archives import zipped
from tests.tables.test_formats import FILES, OLD_EXCEL, as_bytes, book, edited

CHILD = """
import json, os, resource, sys, time
import rdata
from medfast import InputError, inspect, load
inspect()
with open("/proc/self/statm") as file:
    size = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name in sys.argv[1:]:
    start, message = time.process_time(), "accepted"
    try:
        load(name) if "model" in name else inspect(name, keep="x" if name == "categories" else None)
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "MemoryError"
    print(json.dumps([name, [message, time.process_time() - start]]), flush=True)
"""
MODEL = b"\x89medfast\r\n\x1a\n\x01\0\0\0"


def far_cell():
    content = book(Data=[["x", "y"], [1, 2]])
    content["Data"]["AZ1048576"] = 1
    return as_bytes(content.save)


def repeated(n_rows, n_columns, inside=b""):
    rows = (
        b'<table:table-row table:number-rows-repeated="%d"><table:table-cell office:value="1" '
        b'office:value-type="float" table:number-columns-repeated="%d">%s</table:table-cell>'
        b"</table:table-row></table:table>"
    ) % (n_rows, n_columns, inside)
    return edited(FILES["ods"](), lambda xml: xml.replace(b"</table:table>", rows))


def shared_text():
    cells = b"<row>%s</row></sheetData>" % (b'<c t="s"><v>0</v></c>' * 2000)
    content = edited(FILES["xlsx"](), lambda xml: xml.replace(b"</sheetData>", cells))
    return edited(content, lambda xml: xml, sharedStrings=b"<si><t>%s</t></si>" % (b"a" * 10**6))


def unplaced_cells():
    """Rows and cells need not state their places."""
    rows = b"<row/>" * 9000 + b"<row>%s<c><v>1</v></c></row></sheetData>" % (b"<c/>" * 9000)
    return edited(FILES["xlsx"](), lambda xml: xml.replace(b"</sheetData>", rows))


def parquet_text():
    """One text of a megabyte, which 5,000 rows point to."""
    cells = pa.DictionaryArray.from_arrays([0] * 5000, ["a" * 10**6])
    table = pa.table({"x": cells})
    return as_bytes(lambda file: pyarrow.parquet.write_table(table, file, store_schema=False))


def r_sequence():
    """R's own form of 1:2e9."""
    kind = "2\n1\n262153\n14\ncompact_intseq\n2\n1\n262153\n4\nbase\n2\n13\n1\n13\n254\n"
    return f"A\n3\n262914\n197888\n5\nUTF-8\n238\n{kind}14\n3\n2e9\n1\n1\n254\n".encode()


def sparse_arff():
    names = b"".join(b"@attribute a%d real\n" % at for at in range(1000))
    return b"@relation r\n" + names + b"@data\n" + b"{}\n" * 600_000


def huge_sectors():
    content = bytearray(OLD_EXCEL)
    content[30] = 33
    return content


def stated_size(n_bytes):
    """A workbook whose directory gives this size for its last part."""
    content = bytearray(FILES["xlsx"]())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, n_bytes)
    return content


def stated_member(n_bytes):
    """An archive of two members, each of which says that it has this size."""
    content = bytearray(zipped({"a.csv": "x,y\n1,2", "b.csv": "x,y\n1,2"}))
    for at in (content.index(b"PK\x01\x02"), content.rindex(b"PK\x01\x02")):
        struct.pack_into("<I", content, at + 24, n_bytes)
    return content


def levels(header, row):
    return (header + "".join(row.format(at % 1001, at % 2) for at in range(5005))).encode()


#: The start of the file, the size to which a hole extends it, and the message.
CASES = {
    "file": (lambda: b"x,y\n", 2**32 + 1, "bytes in the file"),
    "zip": (lambda: stated_member(2**32 - 2), 0, "bytes in the file"),
    "line": (lambda: b"a" * (2**24 + 1), 0, "bytes in one line"),
    "columns": (lambda: (b"a," * 100_000 + b"y\n1") * 2, 0, "columns, and the limit is 100,000"),
    "categories": (lambda: levels("x,y\n", "c{},{}\n"), 0, "categories, and the limit is 1,000"),
    "classes": (lambda: levels("x,y\n", "{1},c{0}\n"), 0, "classes, and the limit is 500"),
    "unpacked": (lambda: stated_size(2**30), 0, "bytes when the workbook is unpacked"),
    "understated": (lambda: stated_size(10), 0, "no workbook that can be read"),
    "shared-text": (shared_text, 0, "bytes when the workbook is unpacked"),
    "far-xlsx": (far_cell, 0, "row 1,048,576 and column 52"),
    "unplaced-cells": (unplaced_cells, 0, "lie far from the table"),
    "xls-sectors": (huge_sectors, 0, "no workbook that can be read"),
    "parquet-text": (parquet_text, 0, "5,000,000,000 bytes"),
    "r-sequence": (r_sequence, 0, "2,000,000,000 cells"),
    "sparse-arff": (sparse_arff, 0, "600,000,000 cells"),
    "far-xls": (
        lambda: compound_file(workbook_stream({(0, 0): "x", (65535, 255): 1})),
        0,
        "row 65,536 and column 256",
    ),
    "repeated-cells": (lambda: repeated(900_000, 100), 0, "cells in the sheets' ranges"),
    "repeated-spaces": (lambda: repeated(900_000, 1, b'<text:s text:c="9999"/>'), 0, "unpacked"),
    "within-the-limits": (lambda: repeated(400_000, 100), 0, "MemoryError"),
    "model": (lambda: MODEL + bytes(8), 2**32 + 1, "bytes in the model file"),
    "model-header": (lambda: MODEL + struct.pack("<Q", 2**30), 2**31, "the model's header"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, size, _) in CASES.items():
        with open(folder / name, "wb") as file:
            file.truncate(max(file.write(content()), size))
    run = subprocess.run([sys.executable, "-c", CHILD, *CASES], cwd=folder, capture_output=True)
    for name in CASES:
        (folder / name).unlink()
    assert run.returncode == 0, run.stderr
    return dict(map(json.loads, run.stdout.splitlines()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", CASES)
def test_the_refusal_is_quick_and_clear(outcomes, name):
    message, seconds = outcomes[name]
    assert CASES[name][2] in message
    assert seconds < 5


def test_a_text_file_with_too_many_cells_is_not_split(tmp_path, monkeypatch):
    (tmp_path / "table").write_text("x,y\n" + "1,2\n" * 600)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="1,200 cells"):
        read_table(tmp_path / "table")


def test_a_file_that_states_too_many_cells_is_not_read_to_its_end(tmp_path, monkeypatch):
    pd.DataFrame({"x": range(3 * 2**20), "y": 0}).to_parquet(tmp_path / "table")
    monkeypatch.setattr(limits, "MAX_CELLS", 2**20)
    with pytest.raises(InputError, match="6,291,456 cells"):
        read_table(tmp_path / "table")
