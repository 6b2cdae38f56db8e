"""Text files as people save them give the clean file's table, or an error that names the cause."""

import io
import sys
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from medfast import InputError, read_table
from medfast.tables.formats import delimited

CLEAN = pd.DataFrame(
    {
        "id": [f"P{row}" for row in range(12)],
        "age": np.arange(12) * 3 + 40,
        "weight": [70.5, np.nan, 81.25, 64.0] * 3,
        "site": ["Zürich", "São Paulo, SP", "Zürich"] * 4,
        "outcome": ["sick", "well"] * 6,
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


def csv(**options):
    return CLEAN.to_csv(index=False, lineterminator="\n", **options)


SAME = {
    "clean": TEXT,
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "doubled-returns": TEXT.replace("\n", "\r\r\n"),
    "no-last-newline": TEXT.rstrip(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": csv(sep="\t").encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "decomposed": TEXT.replace("ü", "u\u0308"),
    "semicolons": csv(sep=";", decimal=","),
    "bars": csv(sep="|"),
    "spaces": csv(sep=" ", na_rep="NA").replace(" s", "   s"),
    "spaces-decimal-comma": csv(sep=" ", na_rep="NA", decimal=","),
    "quoted": csv(quoting=1),
    "quoted-decimal-comma": csv(decimal=","),
    "space-after-separator": csv(sep="\t")
    .replace("São Paulo, SP", '"São Paulo, SP"')
    .replace("\t", ", "),
    "separator-line": "sep=;\n" + csv(sep=";"),
    "trailing-separator": TEXT.replace("\n", ",\n"),
    "trailing-separator-in-data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing-separator-in-header": HEADER + ",\n" + BODY,
    "empty-first-column": "," + TEXT.replace("\n", "\n,").removesuffix(","),
    "title": "Study of things\n\n" + TEXT,
    "padded-title": "Study 2024,,,,\n,,,,\n" + TEXT,
    "export-details": "Exported,2024-01-31\nBy,the registry\n# rows: 12, sites: 2\n" + TEXT,
    "group-names": "Patient,,Measured,,\n" + TEXT,
    "column-numbers": "1,2,3,4,5\n" + TEXT,
    "units": HEADER + "\n,years,kg,,\n" + BODY,
    "empty-rows": TEXT.replace("\nP3", "\n\n,,,,\n  \nP3") + ",,,,\n\n",
    "total": TEXT + "Total,678,647.25,,\n",
    "notes": TEXT + "\nSource: the registry, 2024\nWeights are in kg,,,,\n",
    "prose": TEXT + "* estimated, not measured\nExported by the registry, version 2\n\x1a",
    "summary-after-gap": TEXT + ",,,,\n,56.5,71.9,,\n",
    "fence": f"```csv\n{TEXT}```\n",
    "stray-spaces": TEXT.replace("P2,46,", "P2 ,\t46\u00a0,").replace("age", " age "),
    "spellings": TEXT.replace("sick", "SICK", 1).replace("well", "Well.", 1),
    "markers": TEXT.replace(",,", ",?,", 1).replace(",,", ",#N/A,", 1).replace(",,", ", n/a ,"),
    "full-width": TEXT.replace("70.5", "\uff17\uff10.5", 1),
    "whole-with-point": TEXT.replace(",40,", ",40.0,"),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_table(saved, name):
    assert_frame_equal(read_table(saved(SAME[name])), CLEAN)


@pytest.mark.parametrize("name", ["clean", "crlf", "cr", "utf-16", "semicolons", "notes"])
def test_blocks_do_not_change_the_table(saved, monkeypatch, name):
    lines = (SAME[name].decode("utf-16") if name == "utf-16" else SAME[name]).splitlines(True)
    text = lines[0] + "".join(lines[1:13]) * 100 + "".join(lines[13:])
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    frame = read_table(saved(text.encode("utf-16" if name == "utf-16" else "utf-8")))
    assert_frame_equal(frame, pd.concat([CLEAN] * 100, ignore_index=True))


def test_what_comes_late_in_a_long_file_counts(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    start = "x,note,y\n" + '1,"two\nlines",a\n2,None,b\n' * 5000
    frame = read_table(saved(start + "0.5,é,a\n<5,,b\n"))
    assert frame["x"].tolist() == [1, 2] * 5000 + [0.5, 5]
    assert frame["note"].value_counts().to_dict() == {"two lines": 5000, "None": 5000, "é": 1}
    with pytest.raises(InputError, match=r'line 15002 \("high"\)'):
        read_table(saved(start + "high,,a\n"))
    with pytest.raises(InputError, match="line 15003 has 2 fields"):
        read_table(saved(start + "1,,a\n2,b\n3,,a\n"))


def test_standard_input(monkeypatch):
    stream = io.BufferedReader(io.BytesIO(TEXT.encode()))
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(buffer=stream))
    assert_frame_equal(read_table("-"), CLEAN)


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ["1", "2", "3", "4", "5"], 12),
        ("Title\n" + BODY, ["1", "2", "3", "4", "5"], 12),
        ("?,?,?,?,1\n" + "1.5,2,3,7,0\n" * 5, ["1", "2", "3", "4", "5"], 6),
        ("a,x\nb,y\n" * 5, ["1", "2"], 10),
        ("cough,flu\n" + "yes,no\nno,yes\n" * 5, ["cough", "flu"], 10),
        ("0,1,2,3\n" + "0.5,7,2.5,1\n" * 5, ["0", "1", "2", "3"], 5),
        ("0,1,2,y\n" + "0.5,7,2.5,1\n" * 5, ["0", "1", "2", "y"], 5),
        ("400,410,420,class\n" + "0.5,7,2.5,a\n" * 5, ["400", "410", "420", "class"], 5),
        ("id,30,60,120,y\n" + "40,1,2,3,0\n50,5,1,3,1\n" * 5, ["id", "30", "60", "120", "y"], 10),
        ("a,a,a.1,,A\n1,2,3,4,5\n", ["a", "a.2", "a.1", "4", "A"], 1),
        ("sex,site\nM,Porto\n", ["sex", "site"], 1),
        ("age\n40\n\n50\n", ["age"], 2),
        ("blood pressure\n120\n130\n", ["blood pressure"], 2),
        ('"x" "y"\n"1" 2.5 "a"\n"2" 3.5 "b"\n"3" 1 "a"\n', ["1", "x", "y"], 3),
        ("name,age,y\nAnn,40,0\nBo,50,1\nMax,60,1\n", ["name", "age", "y"], 3),
        ("surgery,age,y\ntotal,40,0\npartial,50,1\ntotal,60,1\n", ["surgery", "age", "y"], 3),
        ("id,a,b,c,y\n1,2,3,4,0\n2,2,3,4,1\n\n3,,,,\n", ["id", "a", "b", "c", "y"], 3),
    ],
)
def test_headers_and_last_rows(saved, text, names, n_rows):
    frame = read_table(saved(text))
    assert (list(frame), len(frame)) == (names, n_rows)


def column(saved, cells, separator="\t", **options):
    lines = [f"x{separator}y", *(f"{cell}{separator}a" for cell in cells)]
    return read_table(saved("\n".join(lines)), **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<5", "7", "≥ 90", "90+"], [5, 7, 90, 90]),
        (["1,234.5", "12", "1,234"], [1234.5, 12, 1234]),
        (["1.234,5", "12", "1.234"], [1234.5, 12, 1234]),
        (["1\u00a0234,5", "1'234", "2,50,000"], [1234.5, 1234, 250000]),
        (["5.2", "5,3", ".7"], [5.2, 5.3, 0.7]),
        (["−1.5", "+2", "1E3"], [-1.5, 2, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["12%", "7.5 %", "3%"], [12, 7.5, 3]),
        (["70 kg", "81kg", "64"], [70, 81, 64]),
        (["1", "None", "-", "#DIV/0!", "2"], [1, np.nan, np.nan, np.nan, 2]),
    ],
)
def test_numbers(saved, cells, values):
    np.testing.assert_array_equal(column(saved, cells)["x"].to_numpy(float), values)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["None", "mild", "NA", "unknown"], ["None", "mild", None, "unknown"]),
        (["+", "-", "++"], ["+", "-", "++"]),
        (["Crohn's", "Crohn’s", "Crohn's"], ["Crohn's"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["1", "1.0", "1", "3a", "3b", "3a"], ["1", "1", "1", "3a", "3b", "3a"]),
        (["10-19", "20-29", "10-19"], ["10-19", "20-29", "10-19"]),
        (["90071992547409931", "90071992547409932"], ["90071992547409931", "90071992547409932"]),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        (["31/01/24", "15/02/24"], ["31/01/24", "15/02/24"]),
    ],
)
def test_text(saved, cells, values):
    assert [None if pd.isna(cell) else cell for cell in column(saved, cells)["x"]] == values


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"],
)
def test_dates(saved, spelling):
    dates = pd.to_datetime(["2024-02-01", "2024-01-31"])
    assert column(saved, dates.strftime(spelling))["x"].tolist() == dates.tolist()


def test_interpretations_are_reported(saved):
    assert "day or the month" in column(saved, ["01/02/2024", "03/04/2024"]).attrs["findings"][0]
    assert '"<5" as 5' in column(saved, ["<5", "7"]).attrs["findings"][0]
    assert "as 1234" in column(saved, ['"1,234"', "950"], ",").attrs["findings"][0]
    assert "line 14" in read_table(saved(SAME["total"])).attrs["findings"][0]


@pytest.mark.parametrize("option", ["pending,-9", ["x=pending", "x=-9.0"], {"x": ["Pending", -9]}])
def test_missing_codes(saved, option):
    frame = column(saved, ["1", "2", "pending", "-9"], missing=option)
    np.testing.assert_array_equal(frame["x"], [1, 2, np.nan, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER + "\n", "no rows"),
        (TEXT.replace("P4,52", "P4,52,1"), "line 6 has 6 fields"),
        (TEXT.replace("P4,52,", "P4,"), "line 6 has 4 fields"),
        (TEXT.replace("P0,40,", "P0,"), "line 2 has 4 fields"),
        (TEXT + "P12,7", "line 14 has 2 fields"),
        (TEXT + "P12", "line 14 has 1 field"),
        ("x,y\n" + "70,5,a\n" * 9, "line 2 has 3 fields"),
        (TEXT.replace("81.25", "haemolysed", 1), r'"weight".*line 4 \("haemolysed"\)'),
        (TEXT.replace("70.5", "pending", 1), r'"weight".*line 2 \("pending"\)'),
        (BODY.replace("70.5", "pending", 1), r'"3".*line 1 \("pending"\)'),
        (TEXT.replace("81.25", "179 lb", 1), "179 lb"),
        (TEXT.replace("81.25", "inf", 1), "infinite in line 4"),
        ("x;y\n1.5;b\n(2.5);a\n0.5-;a\n(3.5);b\n", r'line 3 \("\(2.5\)"\), line 4'),
        ("x;y\n1.5;b\n(2.5);a\n(3);a\n4-;b\n", r"line 3 .*line 4 .*line 5"),
        ("x;y\n1.234;a\n950;b\n", r'thousands in line 2 \("1.234"\)'),
        ("x\ty\n1,234\ta\n2,345\tb\n", "thousands in line 2"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,x\n7,8,y\n', "line 3 has a quote"),
        ('a,b,c\n1,"x,0\n2,y,1\n3,z",0\n4,y,1\n', "line 2 has a quote"),
        (b"\x1f\x8b\x08", "compressed file is damaged"),
        (bytes(range(128, 256)) + bytes(range(32)) * 9, "no table"),
    ],
)
def test_errors_name_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


def test_a_missing_file_and_a_wrong_type(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, np.zeros(3), None):
        with pytest.raises(InputError):
            read_table(source)


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=30),
    st.sampled_from([(",", "."), ("\t", "."), (";", ","), (";", "."), ("|", ".")]),
)
def test_numbers_come_back_exactly(tmp_path_factory, values, style):
    frame = pd.DataFrame({"x": [0.25, *values], "y": "a"})
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    frame.to_csv(path, sep=style[0], decimal=style[1], index=False)
    assert read_table(path, literal="x")["x"].tolist() == frame["x"].tolist()


@pytest.mark.parametrize(
    "levels",
    [
        ["<50", ">=50"],
        ["0", "trace", "1+", "2+", "3+"],
        ["1", "2", "3a", "4"],
        ["None", ">7", ">8"],
    ],
)
def test_bands_grades_and_stages_are_categories(levels):
    assert read_table(pd.DataFrame({"x": levels * 5}))["x"].tolist() == levels * 5


def test_one_column_with_decimal_commas(saved):
    assert read_table(saved("bmi\n26,8\n27\n24,45\n"))["bmi"].tolist() == [26.8, 27, 24.45]


def test_identifiers_keep_their_leading_zeros(saved):
    assert read_table(saved("mrn,x\n007,1\n120,2\n"))["mrn"].tolist() == ["007", "120"]


def test_a_late_bound_keeps_the_earlier_decimal_commas(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    frame = read_table(saved("x;y\n" + "1,234;0,5\n" * 2000 + "<0,5;1\n"))
    assert frame["x"].tolist() == [1.234] * 2000 + [0.5]


NAMED = "name,age,crp,y\nAnn Lee,40,2.5,0\nBo Berg,50,3.5,1\nCy Roy,60,1.5,1\n"


@pytest.mark.parametrize(
    ("end", "last"),
    [
        ("Smith,,,\n", "Smith"),
        ("Maria de la Cruz,,,\n,,,\n", "Maria de la Cruz"),
        ("Max,70,4.5,\n", "Max"),
        ("Eva Wu,,,\nTotal,150,7.5,\nSource: the registry\n", "Eva Wu"),
        ("Total,150,7.5,\nMax,60,3.5,\nChecked,,,\n", "Cy Roy"),
        ("\nNotes,,,\nAges are given in whole years,,,\n", "Cy Roy"),
    ],
)
def test_a_last_patient_with_only_a_name_is_no_footer(saved, end, last):
    assert read_table(saved(NAMED + end))["name"].iloc[-1] == last


def test_a_last_row_cut_short_after_the_name_is_an_error(saved):
    with pytest.raises(InputError, match="line 5 has 1 field"):
        read_table(saved(NAMED + "Eva Wu"))


def test_a_long_frame_is_not_shared_with_its_table():
    frame = pd.DataFrame({"x": np.arange(30_000) / 7, "y": 0.5})
    for source in (frame, frame.assign(site="a")):
        table = read_table(source)
        table.iloc[0, 0] = 9
        assert source.iloc[0, 0] == 0


@pytest.mark.parametrize(
    "row", ['1,"seen\nBP high, pulse low, pale",a', '1,a,"seen\nhigh, low, 7"']
)
def test_a_quoted_note_may_have_as_many_commas_as_a_row(saved, row):
    frame = read_table(saved("x,note,y\n" + "2,b,c\n" * 5 + row + "\n3,b,c\n"))
    assert frame["x"].tolist() == [2] * 5 + [1, 3]


def test_rs_row_names_have_no_header(saved):
    frame = read_table(saved('"age"\t"y"\n"GSM7"\t40\t1\n"GSM3"\t50\t0\n'))
    assert frame.to_dict("list") == {"1": ["GSM7", "GSM3"], "age": [40, 50], "y": [1, 0]}
