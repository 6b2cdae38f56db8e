"""The name of an output gives its format, and nothing of the user's is lost or left behind."""

import csv
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast import InputError
from medfast.files import check_output, write_text
from tests.deployment.patients import patients

ROWS = patients(20)
posix = pytest.mark.skipif(os.name != "posix", reason="descriptors and signals")


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_the_name_gives_the_format(model, tmp_path, name):
    model.predict_file(ROWS, path := tmp_path / name)
    separator = "\t" if "TSV" in name else ","
    written = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, sep=separator)
    np.testing.assert_allclose(written.filter(like="probability"), model.predict_proba(ROWS))


def test_a_name_for_another_format_is_refused(model, tmp_path):
    for write in (
        lambda: model.predict_file(ROWS, tmp_path / "out.xlsx"),
        lambda: model.validate(ROWS, report=tmp_path / "report.pdf"),
        lambda: model.validate(ROWS).save_report(tmp_path / "report.docx"),
        lambda: medfast.compare(ROWS, report=tmp_path / "report.pdf"),
        lambda: model.save(tmp_path / "model.onnx"),
    ):
        with pytest.raises(InputError, match="cannot write"):
            write()
    assert not list(tmp_path.iterdir())


def test_a_read_only_file_stays(model, tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        model.predict_file(ROWS, path)
    assert path.read_text() == "earlier"


@posix
def test_standard_input_is_not_overwritten(tmp_path):
    (path := tmp_path / "in.csv").write_text("x\n1\n")
    usual = os.dup(0)
    try:
        with path.open() as file:
            os.dup2(file.fileno(), 0)
        with pytest.raises(InputError, match="overwrite the input"):
            check_output(path, "-")
    finally:
        os.dup2(usual, 0)
        os.close(usual)


@posix
def test_an_open_stream_is_appended_to(tmp_path):
    (path := tmp_path / "log").write_text("earlier\n")
    with path.open("a") as log:
        check_output(name := f"/dev/fd/{log.fileno()}")
        write_text(name, "later\n")
    assert path.read_text() == "earlier\nlater\n"


@posix
def test_a_stopped_process_leaves_nothing(tmp_path):
    code = (
        "import signal; from medfast.files import atomic_write\n"
        "with atomic_write('out.csv') as file:\n"
        "    file.write(b'a patient'); signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_no_separator_makes_a_formula(model, tmp_path):
    notes = ["a;=1+2", "a; @b;;-c", 'a;"=1', "a\n=1+2", "a\t+1", "plain; text"]
    model.predict_file(ROWS[:6].assign(note=notes), path := tmp_path / "out.csv", keep="note")
    for separator in ",;\t":
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]
    assert pd.read_csv(path)["note"].str.replace("'", "").tolist() == notes
