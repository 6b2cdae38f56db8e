"""Workbooks, ARFF, Parquet and frames, and files damaged at random."""

import datetime
import decimal
import functools
import io
import random
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from medfast import InputError, inspect, read_table
from medfast.tables.formats import workbook_size
from tests.tables.old_excel import compound_file, workbook_stream

CLEAN = pd.DataFrame(
    {
        "seen": pd.date_range("2024-01-25", periods=12, unit="us"),
        "age": np.arange(12) * 3 + 40,
        "gravity": [1.005, np.nan, 1.025] * 4,
        "site": ["São Paulo, SP", "O'Neill"] * 6,
        "outcome": ["sick", "sick", "well"] * 4,
    }
)
ARFF = r"""% A comment, with 'quotes
@RELATION study
@attribute 'blood pressure' numeric
@attribute site {'a, b', 'it\'s'}
@attribute class{yes,no}

@DATA
120,'a, b',yes
% another
?, 'it\'s', no,
"""
OLD_CELLS = {(0, 0): "x", (0, 1): "y"} | {
    (row, column): [1.5 * row, "ab"[row % 2]][column] for row in range(1, 5) for column in (0, 1)
}
OLD_EXCEL = compound_file(workbook_stream(OLD_CELLS))


def book(**sheets):
    content = openpyxl.Workbook()
    content.remove(content.active)
    for name, rows in sheets.items():
        sheet = content.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return content


def as_bytes(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


FILES = {
    "csv": lambda: CLEAN.to_csv(index=False).encode(),
    "xlsx": lambda: as_bytes(lambda f: CLEAN.to_excel(f, index=False, startrow=2, startcol=1)),
    "ods": lambda: as_bytes(lambda f: CLEAN.to_excel(f, index=False, engine="odf")),
    "parquet": lambda: as_bytes(CLEAN.set_axis(list("abcdefghijkl")).to_parquet),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_format_is_known_by_its_content(saved, kind):
    assert_frame_equal(read_table(saved(FILES[kind](), "table.dat")), CLEAN)


def test_frames():
    for frame in (CLEAN, CLEAN.astype(object), CLEAN.convert_dtypes(), pl.from_pandas(CLEAN)):
        assert_frame_equal(read_table(frame), CLEAN)


def test_other_types_in_frames():
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "code": pd.Categorical([3, 1]),
            "exact": [decimal.Decimal("1.5"), None],
            "mixed": [1.005, "<1"],
            "day": [datetime.date(2024, 1, 31), None],
            "nothing": None,
        },
        pd.Index(["a", "b"], name="patient"),
    )
    read = read_table(frame)
    assert read.iloc[0, :6].tolist() == ["a", "True", "3", 1.5, 1.005, pd.Timestamp("2024-01-31")]
    assert read["nothing"].isna().all()
    polars = pl.DataFrame({"site": pl.Series(["a", None], dtype=pl.Categorical), "x": [[1], [2]]})
    assert read_table(polars).iloc[0].tolist() == ["a", "[1]"]


def test_arff(saved):
    frame = read_table(saved(ARFF))
    assert list(frame) == ["blood pressure", "site", "class"]
    assert frame.fillna(0).to_numpy().tolist() == [[120, "a, b", "yes"], [0, "it's", "no"]]
    with pytest.raises(InputError, match="line 11 has 2 fields"):
        read_table(saved(ARFF + "1,no\n"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n% é\n"])
def test_plain_arff_rows_read_as_any_others(saved, end):
    head = "\ufeff% é\n@relation r\n@attribute x real\n@attribute c {1,2}\n@data\n"
    rows = ["1.5,2", "", "?,1", "3,2"]
    frame = read_table(saved(head + end.join(rows)))
    assert frame.fillna({"x": 0}).to_dict("list") == {"x": [1.5, 0, 3], "c": [*"212"]}
    with pytest.raises(InputError, match=r"line \d+ has 3 fields"):
        read_table(saved(head + end.join([*rows, "4,1,1"])))


def test_a_wide_frame_keeps_the_order_of_its_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 120))).add_prefix("x")
    frame = pd.concat([frame.iloc[:, :70], CLEAN, frame.iloc[:, 70:]], axis=1)
    assert_frame_equal(read_table(frame), frame)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_sheet_is_measured_as_calamine_holds_it(seed, engine):
    rng = np.random.default_rng(seed)
    cells = np.where(rng.random((9, 30)) < 0.1, rng.integers(1, 9, (9, 30)), np.nan)
    write = functools.partial(
        pd.DataFrame(cells).to_excel, index=False, header=False, engine=engine
    )
    content = io.BytesIO(as_bytes(write))
    (size,) = workbook_size._xml_sheets(zipfile.ZipFile(content))
    content.seek(0)
    book = CalamineWorkbook.from_filelike(content)
    last_row, last_column = book.get_sheet_by_index(0, load_merged_cells=False).end
    # pandas writes a blank as an empty text, which may count.
    assert last_row < size.n_rows <= 9
    assert last_column < size.n_columns <= 30
    assert np.isfinite(cells).sum() <= size.n_values <= cells.size


def test_far_cells_that_are_only_formatted_do_not_count(saved):
    content = book(Data=[["x", "y"], [1, 2], [3, 4]])
    content["Data"]["XFD1048576"].number_format = "0.0"
    assert read_table(saved(as_bytes(content.save))).shape == (2, 2)


def test_old_excel(saved):
    frame = read_table(saved(OLD_EXCEL))
    assert frame.to_dict("list") == {"x": [1.5, 3, 4.5, 6], "y": [*"baba"]}


def test_the_sheet_with_the_target_is_taken(saved):
    rows = [["x", "y"], [1, "a"], [2, "b"], [3, "a"]]
    other = [["x", "z"], *rows[1:]]
    path = saved(as_bytes(book(About=[["Our study"]], One=rows, Two=other, Three=other).save))
    assert inspect(path, "y").class_counts == {"a": 2, "b": 1}
    assert list(read_table(path, sheet="two")) == ["x", "z"]
    with pytest.raises(InputError, match='"Two", "Three" have z'):
        inspect(path, "z")
    with pytest.raises(InputError, match="The sheets are About, One"):
        read_table(path, sheet="Four")


def test_merged_cells_hold_for_each_row_and_errors_name_the_row(saved):
    content = book(Data=[["Title"], ["patient", "x"], ["a", 1], [None, 2], ["b", 3], ["c", 4]])
    content["Data"].merge_cells("A3:A4")
    assert read_table(saved(as_bytes(content.save)))["patient"].tolist() == ["a", "a", "b", "c"]
    content["Data"]["B5"] = "lost"
    with pytest.raises(InputError, match=r'row 5 \("lost"\)'):
        read_table(saved(as_bytes(content.save)))


PIECES = [
    *(bytes([byte]) for byte in b",;\t\"'\n\r -.<%#{e9\0\xff\xc3"),
    *(b"", b"NaN", b"1e999", b"\n\n", "²٣".encode(), b"\xff\xff\xff\x7f"),
]
CELLS = [
    *(b"", b"0", b"-1", b"007", b"1,234", b"<5", b"9" * 20, b"4294967295", b"1e308", b"inf"),
    *(b"2024-13-45", b"9999-01-01", b"Total", b"id", b"ZZZ9", b"s", b"-", "\u0130\u200b".encode()),
]
#: A cell of text, an attribute's value, the text in a tag, or a whole tag.
PART = re.compile(rb"(?<=[,\n])[^,\n<]*|(?<==\")[^\"]*|(?<=>)[^<]+|<[^>]*>")


def damage(content, generator):
    """Bytes are changed at random, or whole parts become odd values or other parts."""
    parts = [found.span() for found in PART.finditer(content)] or [(0, 0)]
    changed = bytearray(content)
    for start, end in sorted(generator.choices(parts, k=generator.choice([1, 3, 9])))[::-1]:
        if generator.random() < 0.6:
            other = content[slice(*generator.choice(parts))]
            changed[start:end] = generator.choice([generator.choice(CELLS), other])
        else:
            at, piece = generator.randrange(len(changed) + 1), generator.choice(PIECES)
            changed[at : at + generator.choice([0, 10, len(piece), len(piece)])] = piece
    return bytes(changed[: generator.choice([None] * 9 + [generator.randrange(len(content) + 1)])])


def edited(content, edit, **parts):
    """A workbook with its sheet's XML edited and `parts` replaced, in an archive that is sound."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name, part in parts.items():
            new.writestr(f"xl/{name}.xml", part)
        for name in sorted(set(old.namelist()) - set(new.namelist()), key=old.namelist().index):
            is_sheet = name.endswith(("sheet1.xml", "content.xml"))
            new.writestr(name, edit(old.read(name)) if is_sheet else old.read(name))
    return out.getvalue()


@pytest.mark.parametrize("kind", [*FILES, "arff", "xls"])
def test_a_damaged_file_is_read_or_refused(saved, kind):
    generator = random.Random(0)
    content = {"arff": ARFF.encode(), "xls": OLD_EXCEL}.get(kind) or FILES[kind]()
    n_refused = 0
    for trial in range(150):
        harm = functools.partial(damage, generator=generator)
        is_inside = content.startswith(b"PK") and trial % 2
        try:
            inspect(saved(edited(content, harm) if is_inside else harm(content))).to_dict()
        except InputError:
            n_refused += 1
    assert 0 < n_refused < 150


def test_arff_as_its_specification_says(saved):
    head = "@relation r\n@attribute x real % cm\n@attribute grade {1,2,3}\n@attribute c {a,'%'}\n"
    rows = "@data\n1.5,2,a % a comment, too\n2\t3\t'%'\n3 1 a\n{0 4, 2 '%'}\n"
    frame = read_table(saved(head + rows))
    assert frame.to_dict("list") == {"x": [1.5, 2, 3, 4], "grade": [*"2311"], "c": [*"a%a%"]}


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 11, 2), pd.Index(["b", "a", "b"])])
def test_parquet_reads_as_its_frame(saved, index):
    columns = {
        "record": [decimal.Decimal(123456789012345678 + row) for row in range(3)],
        "stay": pd.to_timedelta([36, 12, None], unit="h"),
        "grade": pd.Categorical([1, 2, 1]),
    }
    frame = pd.DataFrame(columns, index.rename("patient"))
    read = read_table(saved(as_bytes(frame.to_parquet)))
    assert_frame_equal(read, read_table(frame))
    assert read.iloc[1].tolist() == [index[1], "123456789012345679", 0.5, "2"]
