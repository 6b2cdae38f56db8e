"""SPSS, Stata, SAS and R."""

import datetime
import random
import struct
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

from medfast import InputError, inspect, read_table
from medfast.tables import limits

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


def sas_catalog(name, labels):
    """The least that ReadStat takes for a catalog: a header, an index and one format."""
    block = bytearray(106)
    struct.pack_into("<8s22x2I", block, 8, name.ljust(8).encode(), len(labels), len(labels))
    for at, code in enumerate(labels):
        block += struct.pack("<2xH6xI8x", 24, at) + struct.pack(">d", -float(code))
    for text in labels.values():
        block += struct.pack("<8xH", len(text)) + text.encode() + b"\0"
    header, index, page = bytearray(4096), bytearray(4096), bytearray(4096)
    header[12:32] = bytes.fromhex("c2ea8163b31411cfbd92080009c7318c181f1011")
    header[37], header[70] = 1, 20  # little-endian, UTF-8
    struct.pack_into("<3I8x8s", header, 196, 4096, 4096, 4, b"9.0401M6")
    struct.pack_into("<4sIH40xc", index, 856, b"XLSR", 4, 16, b"O")
    struct.pack_into(f"<6xH8x{len(block)}s", page, 16, len(block), block)
    return header + bytes(4096) + index + bytes(4096) + page


@pytest.mark.parametrize("style", ["YESNO.", "YESNO1.", "yesno3."])
def test_sas_labels_come_from_the_catalog_beside_the_file(tmp_path, style):
    pyreadstat.write_xport(CODED, path := tmp_path / "table.xpt", variable_format={"sick": style})
    (tmp_path / "formats.sas7bcat").write_bytes(sas_catalog("YESNO", LABELS["sick"]))
    assert read_table(path)["sick"][:2].tolist() == ["Yes", "No"]
    (tmp_path / "table.sas7bcat").write_bytes(b"no catalog")
    with pytest.raises(InputError, match=r"table\.sas7bcat, which holds the value labels"):
        read_table(path)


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


def test_value_labels_that_crash_the_library_are_refused(tmp_path):
    pyreadstat.write_sav(CODED, path := tmp_path / "table", variable_value_labels=LABELS)
    # The labels of `sick`, the fifth variable, are given to one that does not exist.
    path.write_bytes(path.read_bytes().replace(*(struct.pack("<3i", 4, 1, at) for at in (5, 36))))
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


WRITERS = {
    "sav": lambda path: pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS),
    "dta": lambda path: pyreadstat.write_dta(CODED, path, variable_value_labels=LABELS),
    "xpt": lambda path: pyreadstat.write_xport(CODED, path),
    "rds": lambda path: rdata.write_rds(path, CODED.drop(columns="seen"), compression=None),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_with_flipped_bits_is_read_or_refused(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "table")
    content, generator = path.read_bytes(), random.Random(0)
    used = [at for at, byte in enumerate(content) if byte not in b"\0 "]
    n_trials, n_refused = 8 if kind == "sav" else 100, 0  # SPSS starts a process each time
    for _ in range(n_trials):
        changed = bytearray(content)
        for at in generator.sample(used, generator.choice([1, 3, 9])):
            changed[at] ^= 1 << generator.randrange(8)
        path.write_bytes(changed)
        try:
            inspect(path).to_dict()
        except InputError:
            n_refused += 1
    assert 0 < n_refused < n_trials


@pytest.mark.parametrize("kind", WRITERS)
def test_too_many_cells_are_refused(tmp_path, monkeypatch, kind):
    WRITERS[kind](path := tmp_path / "table")
    monkeypatch.setattr(limits, "MAX_CELLS", 60)
    with pytest.raises(InputError, match="cells, and the limit is 60"):
        read_table(path)
