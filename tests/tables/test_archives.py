"""Encodings, compressed files and archives."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from medfast import InputError, inspect, read_table
from medfast.tables import limits
from medfast.tables.formats import streams
from tests.tables.test_formats import CLEAN, FILES


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize(
    ("encoding", "names", "words"),
    [
        ("cp1252", "age;creatinine µmol/L", ["yes", "no"]),
        ("cp1252", "temperature °C;fever", ["yes", "no"]),
        ("cp1252", "Temp °C;Kreatinin µmol/l", ["ja", "nein"]),
        ("cp1252", "NHC;Diagnóstico", ["Sí", "No"]),
        ("cp949", "나이;성별", ["남", "여"]),
        ("cp1252", "Größe;Befund", ["auffällig", "gesund"]),
        ("cp1252", "âge;décès", ["décédé", "vivant"]),
        ("cp1252", "años;infección", ["Sí", "No"]),
        ("cp1252", "pressão;saída", ["óbito", "não"]),
        ("cp1254", "Doğum ağırlığı;Çıkış şekli", ["Sağlıklı", "Hayır"]),  # noqa: RUF001
        ("cp1251", "Возраст;Диагноз", ["здоров", "болен"]),
        ("cp1253", "Ηλικία;Διάγνωση", ["υγιής", "ασθενής"]),
        ("cp932", "年齢;診断の結果", ["あり", "なし"]),
        ("utf-16-le", "âge;décès", ["décédé", "vivant"]),
        ("utf-8", "µ;°", ["±", "≥"]),
    ],
)
def test_text_is_read_as_typed(saved, encoding, names, words):
    text = names + "\n" + "".join(f"{40 + row};{words[row % 2]}\n" for row in range(30))
    frame = read_table(saved(text.encode(encoding)))
    assert (";".join(frame), frame.iloc[:2, 1].tolist()) == (names, words)


def test_a_guess_is_shown_and_can_be_overruled(saved):
    path = saved("wiek;płeć\n40;mężczyzna\n50;kobieta\n".encode("cp1250"))
    (finding,) = read_table(path).attrs["findings"]
    assert list(read_table(path))[1] in finding
    assert "--encoding" in finding
    assert read_table(path, encoding="cp1250")["płeć"][0] == "mężczyzna"
    for wrong, message in ("utf-8", "not UTF-8"), ("ascii", "not ascii"), ("klingon", "no encod"):
        with pytest.raises(InputError, match=message):
            read_table(path, encoding=wrong)


def test_a_late_letter_decides_the_encoding(saved):
    text = "x,site\n" + "1,Porto\n" * 200_000 + "2,São Paulo\n"
    assert read_table(saved(text.encode("cp1252")))["site"].iloc[-1] == "São Paulo"


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, "zip"])
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("memory", [100, 2**24])
def test_a_packed_file_is_its_content(saved, monkeypatch, pack, kind, memory):
    monkeypatch.setattr(streams, "_MEMORY_BYTES", memory)
    content = FILES[kind]()
    packed = zipped({"a/table": content, "__MACOSX/._a": "x"}) if pack == "zip" else pack(content)
    assert_frame_equal(read_table(saved(packed)), CLEAN)


def test_bzip2_at_any_level(saved):
    assert_frame_equal(read_table(saved(bz2.compress(FILES["csv"](), 1))), CLEAN)


def test_the_member_with_the_target_is_taken(saved):
    other = pd.DataFrame({"code": [1, 2], "meaning": ["a", "b"]}).to_csv(index=False)
    path = saved(zipped({"codes.csv": other, "data.csv": FILES["csv"](), "figure.png": b"\x89\0"}))
    assert inspect(path, "outcome").class_counts == {"sick": 8, "well": 4}
    assert list(read_table(path, sheet="codes")) == ["code", "meaning"]
    with pytest.raises(InputError, match=r'"codes\.csv", "data\.csv" hold tables.*--sheet'):
        read_table(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_the_limit_holds_once_unpacked(saved, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="bytes in the file"):
        read_table(saved(pack(b"x,y\n" + b"1,2\n" * 5000)))


def test_packing_without_end_is_refused(saved):
    content = b"x,y\n1,2\n"
    for _ in range(6):
        content = gzip.compress(content)
    with pytest.raises(InputError, match="too many times"):
        read_table(saved(content))
