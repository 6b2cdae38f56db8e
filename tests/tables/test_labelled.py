"""SPSS, Stata, SAS and R."""

import datetime
import sys
import types

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from medfast import InputError, inspect, read_table

CODED = pd.DataFrame(
    {
        "age": [40.0, 55, 77, 61] * 5,
        "pain": [0.0, 3, 5, 7, 10] * 4,
        "seen": [datetime.date(2024, 1, 31)] * 20,
        "stage": [1.0, 2, 3, 9] * 5,
        "sick": [1.0, 0] * 10,
    }
)
LABELS = {
    "pain": {0: "none", 10: "worst"},
    "stage": {1: "early", 2: "middle", 3: "late", 9: "unknown"},
    "sick": {0: "No", 1: "Yes"},
}
TITLES = {"age": "Age in years"}


@pytest.mark.parametrize("compression", [{}, {"compress": True}, {"row_compress": True}])
def test_spss(tmp_path, compression):
    missing = {"age": [{"lo": 70, "hi": 80}], "stage": [9]}
    options = {"variable_value_labels": LABELS, "missing_ranges": missing, **compression}
    pyreadstat.write_sav(CODED, path := tmp_path / "table", column_labels=TITLES, **options)
    frame = read_table(path)
    np.testing.assert_array_equal(frame["age"][:4], [40, 55, np.nan, 61])
    assert frame["stage"][:4].fillna("").tolist() == ["early", "middle", "late", ""]
    assert frame["pain"].tolist() == CODED["pain"].tolist()
    assert frame["seen"][0] == pd.Timestamp("2024-01-31")
    assert frame.attrs["labels"] == TITLES
    assert "declares 9 missing (5 cells)" in frame.attrs["findings"][1]
    assert inspect(path).positive == "Yes"


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    table = CODED.drop(columns="seen").assign(dose=np.float32(0.1))
    options = {"value_labels": LABELS, "variable_labels": TITLES, "version": version}
    table.to_stata(path := tmp_path / "table", write_index=False, **options)
    frame = read_table(path)
    assert frame.iloc[1].tolist() == [55, 3, "middle", "No", 0.1]
    assert frame.attrs["labels"] == TITLES


def test_statas_lettered_missing_values(tmp_path):
    table = pd.DataFrame({"x": [1.0, "a", 3.0], "y": [0, 1, 0]})
    pyreadstat.write_dta(table, path := tmp_path / "table", missing_user_values={"x": ["a"]})
    np.testing.assert_array_equal(read_table(path)["x"], [1, np.nan, 3])


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport(tmp_path, version):
    path = tmp_path / "table"
    pyreadstat.write_xport(CODED, path, column_labels=TITLES, file_format_version=version)
    frame = read_table(path)
    assert (frame["age"].tolist(), frame.attrs["labels"]) == (CODED["age"].tolist(), TITLES)


def test_sas_labels_come_from_the_catalog_beside_the_file(tmp_path, monkeypatch):
    pyreadstat.write_xport(
        CODED, path := tmp_path / "table.xpt", variable_format={"sick": "YESNO1."}
    )
    (tmp_path / "formats.sas7bcat").touch()
    # Only SAS itself writes a catalog.
    catalog = types.SimpleNamespace(value_labels={"YESNO": LABELS["sick"]})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalog))
    assert read_table(path)["sick"][:2].tolist() == ["Yes", "No"]


def test_r(tmp_path, monkeypatch):
    table = pd.DataFrame({"x": [1.5, np.nan, 3], "arm": pd.Categorical(["1", "2", "1"])})
    rdata.write_rds(path := tmp_path / "table", table)
    frame = read_table(path)
    np.testing.assert_array_equal(frame["x"], table["x"])
    assert frame["arm"].tolist() == ["1", "2", "1"]
    rdata.write_rds(tmp_path / "list", [1, 2])
    with pytest.raises(InputError, match="no data frame"):
        read_table(tmp_path / "list")
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(InputError, match=r"pip install rdata"):
        read_table(path)


def r_vector(kind, items, **attributes):
    """A vector as R writes it in text. Kinds: 13 integer, 14 real, 16 text, 19 list."""
    spelled = [f"262153\n{len(item)}\n{item}\n" if kind == 16 else f"{item}\n" for item in items]
    pairs = [f"1026\n1\n262153\n{len(name)}\n{name}\n{value}" for name, value in attributes.items()]
    flags = kind + 512 * bool(attributes) + 256 * ("class" in attributes)
    body = "".join(items if kind == 19 else spelled)
    return f"{flags}\n{len(items)}\n{body}" + "".join(pairs) + "254\n" * bool(attributes)


def test_rs_dates_and_labelled_vectors(saved):
    def texts(*items):
        return r_vector(16, items)

    labels = r_vector(14, [1, 2], names=texts("male", "female"))
    sex = {"labels": labels, "label": texts("Sex"), "class": texts("haven_labelled", "double")}
    columns = [r_vector(14, [19753, "NA"], **{"class": texts("Date")}), r_vector(14, [2, 1], **sex)]
    tibble = {"row.names": r_vector(13, ["NA", -2]), "class": texts("tbl_df", "data.frame")}
    content = "A\n2\n262914\n131840\n" + r_vector(19, columns, names=texts("seen", "sex"), **tibble)
    frame = read_table(saved(content))
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), "female"]
    assert frame.attrs["labels"] == {"sex": "Sex"}


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_file_cut_short_is_refused(tmp_path, write):
    write(CODED, path := tmp_path / "table")
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
