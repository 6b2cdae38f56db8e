"""Columns as clinicians write them, and advice that is safe to follow."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from medfast import InputError, inspect, read_table

ROWS = np.arange(120)
AGES = [str(20 + row * 7 % 61) for row in ROWS]


def table(saved, separator="\t", **columns):
    cells = {name: np.resize(values, len(ROWS)) for name, values in columns.items()}
    return saved(pd.DataFrame(cells | {"sick": ROWS // 3 % 2}).to_csv(sep=separator, index=False))


def advised(message, flag):
    """The values of a flag in a message, as a shell would pass them."""
    found = re.findall(rf"--{flag} ('[^']*'|\S+?)(?=\.?(?:\s|$))", str(message))
    return [shlex.split(value)[0] for value in found]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dx", ["0389", "389", "01882", "1882", "4280"]),
        ("dx", ["038.9", "250.1", "250.10", "428"]),
        ("ICD-9", ["4280", "25000", "486"]),
        ("area", ["02139", "10115", "94305"]),
        ("diag", [*map(str, range(300, 900, 20)), "V45", "250.01"]),
        ("diag", [*map(str, range(300, 900, 20)), "I21.4", "E11", "J18"]),
        ("decade", [*(f"{age}th" for age in range(10, 100, 10)), "Over 90th"]),
        ("births", [*map(str, range(12)), "12 or more"]),
    ],
)
def test_codes_and_bands_are_categories(saved, name, cells):
    frame = read_table(table(saved, **{name: cells}))
    assert frame[name][: len(cells)].tolist() == cells
    assert read_table(frame)[name].tolist() == frame[name].tolist()


@pytest.mark.parametrize(
    ("name", "cells"), [("age", ["063", "102"]), ("age", ["08", "45", "102"]), ("ICD", ["0", "1"])]
)
def test_padded_measurements_are_numbers(saved, name, cells):
    assert read_table(table(saved, **{name: cells}))[name][:2].tolist() == [*map(int, cells[:2])]


def test_a_column_that_looks_like_codes_is_named(saved):
    path = table(saved, thal=[3, 6, 7, 3], vessels=[0, 1, 2, 3, 1], age=AGES)
    (finding,) = (item for item in inspect(path).findings if item.kind == "likely-codes")
    cohort = inspect(path, categorical=advised(finding.message, "categorical"))
    assert list(cohort.features["thal"].cat.categories) == ["3", "6", "7"]
    assert cohort.features["vessels"].dtype == float


def test_a_blood_pressure_is_two_measurements(saved):
    path = table(saved, RR=["120/80", "135 / 95 mmHg", "NA", "0/0", "101/66"], age=AGES)
    frame = read_table(path, missing="RR=0/0")
    np.testing.assert_array_equal(frame["RR_systolic"][:5], [120, 135, np.nan, np.nan, 101])
    np.testing.assert_array_equal(frame["RR_diastolic"][:5], [80, 95, np.nan, np.nan, 66])
    assert list(inspect(path, drop="RR").features) == ["age"]
    assert read_table(path, categorical="RR")["RR"][0] == "120/80"
    for other in (["20/20", "20/40", "20/200"], ["03/24", "11/23"], ["3/4", "4/3"]):
        assert read_table(table(saved, x=other))["x"][0] == other[0]


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("slip", ["1.99.", "ca. 12,1", "1,2,3", "n=2", "it's lost", "1 1,9 9"])
def test_the_advice_for_a_slip_blanks_it_alone(saved, separator, slip):
    mark = "," if separator == ";" else "."
    cells = [slip, *[f"1{mark}99", "1", "2", "9", f"12{mark}1", "3", "12"] * 17]
    path = table(saved, separator, crp=cells, other=[1, 2])
    with pytest.raises(InputError, match="line 2") as error:
        read_table(path)
    flags = str(error.value).partition(" pass ")[2].removesuffix(" if it means missing.")
    for missing in (shlex.split(flags)[1], *[slip] * ("=" not in slip)):
        frame = read_table(path, missing=missing)
        assert frame.isna().sum().to_dict() == {"crp": 1, "other": 0, "sick": 0}
        assert "blanked 1 cell in crp" in frame.attrs["findings"][-1]


def test_a_code_with_a_decimal_comma_is_one_value(saved):
    path = table(saved, ";", crp=["-99,9", "9", "1,5", "-99", "4"])
    frame = read_table(path, missing=["crp=-99,9", "7,4"], literal="crp")
    assert frame["crp"].isna().tolist() == [True, False, False, False, False] * 24
    assert frame.attrs["findings"][-1] == '--missing "7,4" matches no cell.'


def test_a_code_is_found_in_float32():
    frame = pd.DataFrame({"x": np.float32([99.9, 99.5, 98])})
    assert read_table(frame, missing=99.9)["x"].isna().tolist() == [True, False, False]


def test_long_bad_columns_are_named_with_their_lines(saved):
    rows = "1,2,3\n" * 30_000
    with pytest.raises(InputError, match=r"(?s)line 30002.*line 30002.*line 30002"):
        read_table(saved(f"a,b,c\n{rows}x,y,z\n1,2,3\n"))


def test_one_run_names_every_bad_column(saved):
    path = table(saved, a=["about 60", *AGES], b=AGES, c=[*AGES[:5], "lost", *AGES], d=["inf", 1])
    with pytest.raises(InputError, match=r'(?s)"a".*line 2.*"c".*line 7.*"d" is infinite') as error:
        read_table(path)
    frame = read_table(path, missing=advised(error.value, "missing"))
    assert frame.isna().sum().tolist() == [1, 0, 1, 60, 0]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (range(20, 90), [999]),
        (range(100, 400, 5), [-9]),
        (range(100, 560, 5), [999, 999, -99, -9]),
        (np.linspace(-3, 3, 50), [-99.9]),
        ([0, 1] * 20, [-9, 99]),
        ([*range(80, 100)], [998, 999]),
        ([*range(85, 100)], []),
        ([*range(-9, 9)], []),
        ([*range(0, 900, 9), 999], []),
        ([0, *range(100, 400, 5)], []),
    ],
)
def test_far_out_codes_are_missing(values, codes):
    source = pd.DataFrame({"x": [*codes, *values]})
    frame = read_table(source)
    np.testing.assert_array_equal(frame["x"], [np.nan] * len(codes) + [*values])
    undone = read_table(source, literal=advised(frame.attrs.get("findings", [""])[0], "literal"))
    assert undone["x"].tolist() == source["x"].tolist()


def test_an_outcome_on_other_rows_than_its_predictors(saved):
    rows = "".join(f"{n},,{40 + n * 7 % 31},,{n % 2}\n{n},labs,,{n}.5,\n" for n in range(1, 30))
    path = saved("record_id,redcap_repeat_instrument,age,crp,sick\n" + rows)
    with pytest.raises(InputError, match="on different rows: crp is") as error:
        inspect(path, "sick")
    assert list(inspect(path, "sick", drop=advised(error.value, "drop")).features) == ["age"]


@pytest.mark.parametrize("summary", [np.sum, lambda values: np.mean(values).round(2)])
def test_totals_without_a_label_are_a_footer(summary):
    frame = pd.DataFrame({"age": 20 + ROWS * 7 % 61, "crp": ROWS / 8, "sick": ROWS % 3 // 2})
    totals = pd.DataFrame([{name: summary(values.to_numpy()) for name, values in frame.items()}])
    pd.testing.assert_frame_equal(read_table(pd.concat([frame, totals])), frame)


def test_numbers_below_words_are_a_footer(saved):
    rows = "age,sex,outcome\n" + "40,male,sick\n50,female,well\n" * 20
    assert len(read_table(saved(rows + "1,2,0\n0.025,0.05,0\n"))) == 40
    assert len(read_table(saved(rows + "60,2,well\n"))) == 41
