"""Targets, identifiers, groups and leaks."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from medfast import InputError, inspect

N_ROWS = 300


def table(**columns):
    generator = np.random.default_rng(0)
    y = columns.pop("y", np.arange(N_ROWS) // 5 % 2)
    return pd.DataFrame({"x": generator.normal(size=len(y)), **columns, "y": y})


def found(cohort, kind):
    return [name for item in cohort.findings if item.kind == kind for name in item.columns]


def kinds(cohort):
    return {column.name: column.kind for column in cohort.columns}


def test_kinds_and_what_is_used():
    rows = np.arange(N_ROWS)
    frame = table(
        sex=np.where(rows % 3, "F", "M"),
        seen=pd.date_range("2020-01-01", periods=N_ROWS),
        visit_date=45000 + rows * 7 % 100,
        note=[f"seen again after {row} days" for row in rows],
        code=[f"K{row * 7}" for row in rows],
        blank=np.nan,
        same=1,
        unwanted=["1", "2", "3", "4", "5", "?!"] * 50,
    )
    cohort = inspect(frame, drop="unwanted")
    assert list(kinds(cohort).values()) == [
        *["numeric", "categorical", "date", "date", "text", "identifier", "empty"],
        *["numeric", "categorical", "numeric"],
    ]
    assert cohort.features.dtypes.astype(str).to_dict() == {"x": "float64", "sex": "category"}
    assert (found(cohort, "constant"), found(cohort, "target")) == (["same"], ["y"])
    assert "K7" not in json.dumps(cohort.to_dict(), allow_nan=False)


def test_rows_without_a_target_are_left_out_and_counted():
    frame = table(y=["1.0", "1", "0", None, "?"] * 20, site=["a", "b", "a", "c", "c"] * 20)
    cohort = inspect(frame, "Y", keep="site")
    assert (cohort.class_counts, cohort.positive) == ({"0": 20, "1": 40}, "1")
    assert cohort.features["site"].cat.categories.tolist() == ["a", "b"]
    assert any("40 rows" in finding.message for finding in cohort.findings)


@pytest.mark.parametrize(
    ("labels", "option", "classes", "positive"),
    [
        (["No", "YES"], None, ["No", "YES"], "YES"),
        ([True, False], None, ["False", "True"], "True"),
        ([1, 2], None, ["1", "2"], None),
        (["M", "B"], None, ["B", "M"], None),
        ([0, 1], 0, ["0", "1"], "0"),
        (["a, b", "c"], "A, B", ["a, b", "c"], "a, b"),
        ([0, 2, 10], None, ["0", "2", "10"], None),
        ([0, 2, 10], "10,2.0", ["0", "2+10"], "2+10"),
        ([0, 2, 10], [2], ["0+10", "2"], "2"),
        (range(50), None, [str(label) for label in range(50)], None),
    ],
)
def test_classes(labels, option, classes, positive):
    cohort = inspect(table(y=list(labels) * 10), positive=option)
    assert (cohort.classes, cohort.positive) == (classes, positive)
    named = cohort.frame["y"].astype(str).str.removesuffix(".0").map(cohort.class_of)
    assert named.tolist() == [classes[label] for label in cohort.labels]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x"}, "continuous.*Likely columns for --target: y"),
        ({"target": "age"}, "continuous"),
        ({"target": "same"}, "only one class"),
        ({"target": "agee"}, "Did you mean age"),
        ({"positive": "2"}, "Its classes are 0, 1"),
        ({"positive": "0,1"}, "every class"),
        ({"drop": "y", "target": "y"}, "is the target"),
        ({"drop": "x", "keep": "x"}, "also named"),
        ({"group": "same"}, "two different values"),
        ({"drop": "x,age"}, "no column is left.*constant: same"),
        ({"missing": "chol=0"}, 'no column "chol"'),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(InputError, match=message):
        inspect(table(age=np.arange(N_ROWS) % 60 + 20, same=1), **options)


def test_a_column_with_too_many_categories_is_text():
    frame = table(y=np.arange(5005) % 2, drug=[f"c{row % 1001}" for row in range(5005)])
    assert found(inspect(frame), "text") == ["drug"]


IDENTIFIERS = "ID,MRN,patient,PatientID,subject#,Record no.,FileName,patient_nbr,subjid,id_x"
MEASURES = "lipid,thyroid,patient_age,Subject weight,fluid,platelets,n_records,drug name"


@pytest.mark.parametrize("name", f"{IDENTIFIERS},{MEASURES}".split(","))
def test_an_identifier_is_known_by_its_name_and_not_by_being_unique(name):
    values = np.random.default_rng(0).choice(400_000, N_ROWS, replace=False)
    cohort = inspect(table(**{name: values}))
    assert (name in cohort.features) == (name in MEASURES.split(","))
    assert cohort.groups is None


@pytest.mark.parametrize("name", ["Case", "Sample", "specimen"])
def test_a_case_or_sample_number_is_an_identifier_but_a_code_of_that_name_is_not(name):
    numbers = np.random.default_rng(0).choice(9000, N_ROWS, replace=False)
    assert found(inspect(table(**{name: numbers})), "identifier") == [name]
    assert inspect(table(**{name: np.repeat(numbers[:60], 5)})).group == name
    assert name in inspect(table(**{name: numbers % 3})).features


def test_row_counters_and_long_first_numbers():
    rows = np.arange(N_ROWS)
    shuffled = np.random.default_rng(0).permutation(N_ROWS)
    cohort = inspect(table(a=rows + 1, b=shuffled, c=rows + rows // 9, age=rows + 18))
    assert found(cohort, "identifier") == ["a", "b", "c"]
    headless = pd.DataFrame({0: 1_000_000 + 17 * shuffled, 1: shuffled * 1.5, 2: rows % 2})
    assert found(inspect(headless), "identifier") == ["0"]
    assert "0" in inspect(headless, keep=0).features


def test_an_identifier_that_repeats_is_the_patient():
    rows = np.arange(N_ROWS)
    frame = table(site_id=rows % 4, doctor_id=rows % 15, patient=rows // 5, ward=rows % 7)
    cohort = inspect(frame)
    assert cohort.group == "patient"
    np.testing.assert_array_equal(cohort.groups, rows // 5)
    named = inspect(frame, group="ward")
    assert (named.groups.max(), list(named.features)) == (6, ["x"])
    assert inspect(frame, drop="patient").group == "patient"
    assert inspect(frame[["site_id", "x", "y"]]).groups is None


@pytest.mark.parametrize(
    ("pattern", "n_groups"),
    [
        ("S{person}_{visit}", 60),
        ("s{person:02}v{visit}.wav", 60),
        ("{person}{letter}", 60),
        ("{label}_{row:03}", None),
        ("P{row:04}", None),
        ("{label}_{within:03}", None),
        ("V{visit}_{person}", None),
    ],
)
def test_stems(pattern, n_groups):
    names = [
        pattern.format(
            row=row,
            person=row // 5,
            visit=row % 5,
            letter="abcde"[row % 5],
            label=("control", "case")[row // 5 % 2],
            within=row // 10 * 5 + row % 5,
        )
        for row in range(N_ROWS)
    ]
    groups = inspect(table(file=names)).groups
    assert (None if groups is None else groups.max() + 1) == n_groups


def test_equal_rows_share_a_fold_only_beyond_chance():
    generator = np.random.default_rng(0)
    answers = pd.DataFrame(generator.choice(["yes", "no"], (N_ROWS, 5))).add_prefix("q")
    assert inspect(answers.assign(y=generator.integers(2, size=N_ROWS))).groups is None
    source = generator.integers(100, size=N_ROWS)
    copies = pd.DataFrame(generator.normal(size=(100, 3))[source]).add_prefix("x")
    copies["x0"] = copies["x0"].mask(copies["x0"] > 1)
    cohort = inspect(copies.assign(y=generator.integers(2, size=N_ROWS)))
    np.testing.assert_array_equal(cohort.groups, pd.factorize(source)[0])
    both = inspect(copies.assign(id=np.minimum(np.arange(N_ROWS), 290), y=cohort.labels))
    assert both.groups.max() == cohort.groups.max() + 1 - len(set(source[290:]))


def test_copies_of_the_target_are_left_out_until_kept():
    rows = np.arange(N_ROWS)
    y = rows // 5 % 2
    subtype = y * 3 + rows % 3
    one_hot = {f"is{level}": subtype == level for level in range(6)}
    frame = table(
        treated=np.where(y ^ (rows < 12), "yes", "no"),
        fair=y ^ (rows < 18),
        subtype=subtype,
        **dict(list(one_hot.items())[:2]),
        rare=rows % 50 == 7,
        **dict(list(one_hot.items())[2:]),
        marker=y + rows / 1000,
    )
    cohort = inspect(frame)
    assert list(cohort.features) == ["x", "fair", "rare", "marker"]
    assert found(cohort, "strong-predictor") == ["marker"]
    assert "subtype" in inspect(frame, keep="subtype").features
    without_first = inspect(table(**dict(list(one_hot.items())[1:])))
    assert list(without_first.features) == ["x"]


def test_many_levels_and_a_patients_own_values_are_no_copies():
    rows = np.arange(N_ROWS)
    assert "town" in inspect(table(town=[f"t{row * 7 % 250}" for row in rows])).features
    assert "town" in inspect(table(id=rows // 5, town=[f"t{row // 5}" for row in rows])).features


def test_iris_loses_nothing():
    cohort = inspect(load_iris(as_frame=True).frame)
    assert cohort.features.shape == (150, 4)
    assert "petal width (cm)" in found(cohort, "strong-predictor")


def test_likely_missing_codes_are_named_and_can_be_applied():
    generator = np.random.default_rng(0)
    frame = table(
        chol=np.r_[np.zeros(20), generator.integers(120, 400, 280)],
        age=np.r_[999, generator.integers(20, 90, 299)],
        births=generator.poisson(5, N_ROWS),
    )
    assert found(inspect(frame), "missing-code") == ["age", "chol"]
    cohort = inspect(frame, missing="chol=0,age=999")
    assert cohort.features.isna().sum().tolist() == [0, 20, 1, 0]


def test_the_command_is_light_and_keeps_text_harmless(saved):
    path = saved("x,\x1b]0;t\x07y\n" + "1,[red]a\n2,b\n3,b\n4,[red]a\n")
    code = (
        "import sys; from medfast.cli import app; app(standalone_mode=False);"
        "assert not {'sklearn', 'matplotlib', 'scipy'} & set(sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code, "inspect", path], capture_output=True)
    assert run.returncode == 0, run.stderr
    assert b"[red]a (2)" in run.stdout
    assert b"\x1b" not in run.stdout


@pytest.mark.parametrize(
    "name",
    ["patient ID (anon)", "Sample code number", "Patientennummer", "uniquepid", "SEQN", "visitid"],
)
def test_identifiers_as_exports_name_them(name):
    assert inspect(table(**{name: 5000 + 7 * (np.arange(N_ROWS) // 5)})).group == name


@pytest.mark.parametrize("name", ["PT index", "ID score", "LV ID", "ID_mm", "anti-ID", "NO"])
def test_measurements_that_sound_like_identifiers(name):
    assert name in inspect(table(**{name: 60 + np.arange(N_ROWS) * 7 % 50})).features


@pytest.mark.parametrize(
    ("name", "spelling"), [("code", "P{0:03}"), ("patient_id", "{0}.{1}"), ("mrn", "{0:06}")]
)
def test_visits_stay_with_their_patient(saved, name, spelling):
    frame = table()
    frame.insert(0, name, [spelling.format(row // 5, row % 5 + 1) for row in range(N_ROWS)])
    cohort = inspect(saved(frame.to_csv(index=False)))
    assert list(cohort.features) == ["x"]
    np.testing.assert_array_equal(cohort.groups, np.arange(N_ROWS) // 5)


def test_a_first_name_is_not_the_patient():
    rows = np.arange(N_ROWS)
    assert inspect(table(first_name=np.array([*"abc"])[rows % 3], mrn=rows // 5)).group == "mrn"


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("No.", range(2, 42)),
        ("k", range(40, 0, -1)),
        ("k", [*range(1, 20), None, *range(21, 41)]),
        ("k", [*range(1, 20), 19, *range(20, 40)]),
    ],
)
def test_counters_with_flaws(name, numbers):
    frame = table(y=np.arange(40) // 20)
    frame.insert(0, name, list(numbers))
    assert kinds(inspect(frame))[name] == "identifier"


def test_rows_without_a_target_do_not_hide_a_counter():
    frame = table(k=np.arange(N_ROWS), y=np.resize([0, None, 1, None], N_ROWS))
    assert kinds(inspect(frame))["k"] == "identifier"


@pytest.mark.parametrize(("yes", "no"), [("Checked", "Unchecked"), (1, 2), ("x", None)])
def test_one_hot_copies_however_they_say_yes(yes, no):
    kind = np.arange(N_ROWS) % 4
    columns = {f"k{at}": [yes if k == at else no for k in kind] for at in range(4)}
    assert list(inspect(table(**columns, y=kind % 2)).features) == ["x"]


def test_many_numeric_codes_are_a_copy_but_a_u_shaped_measurement_is_not():
    values = 120 + np.arange(N_ROWS) % 40
    assert "icd" not in inspect(table(icd=values, y=values // 3 % 2)).features
    assert "sodium" in inspect(table(sodium=values, y=abs(values - 140) > 10)).features


def test_notes_beside_the_table_are_not_the_target():
    assert inspect(table().assign(note=["see", "above"] + [None] * (N_ROWS - 2))).target == "y"


def test_shareable_findings_quote_no_cell(saved):
    rows = "".join(
        f"Smith,{'<7.77' if n == 3 else n},{'Jo' if n else 'JO'},{n % 2}\n" for n in range(9)
    )
    findings = inspect(saved(f"ward,crp,by,y\n{rows}Jones left the study\n")).findings
    for cell in ("Smith", "7.77", "JO", "Jones"):
        assert any(cell in finding.message for finding in findings)
        assert not any(cell in finding.shareable for finding in findings)
