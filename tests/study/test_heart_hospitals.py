"""The study in docs/sites.md runs as it is printed, and gives the figures beside it."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from medfast.cli import app

PAGE = Path(__file__).parents[2] / "docs" / "sites.md"


def numbers(text):
    return [float(x) for x in re.findall(r"(?<!\d)-?\d+\.\d+", text.replace("−", "-"))]


def test_the_manuals_study_by_site(real_files, tmp_path, monkeypatch):
    page = PAGE.read_text(encoding="utf-8").partition("## By site")[0]
    script = re.search(r"```sh\n(.*?)```", page, re.S)[1].replace("\\\n", "")
    joining, _, command = script.rpartition("medfast ")
    for file in real_files.glob("processed.*.data"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    monkeypatch.chdir(tmp_path)
    subprocess.run(["sh", "-ec", joining], check=True)
    output = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).stdout

    rows = re.findall(r"^\| ([a-z ]+) \| (\d*) ?\| (\d*) ?\| (\d.*)$", page, re.M)
    assert len(rows) == 6
    for name, n_rows, n_events, figures in rows:
        first, second = map(numbers, re.findall(rf"^  {name}  +(.*)$", output, re.M))
        printed = first + second[::3]
        if name == "at a new site":
            printed = first[1:3] + first[4:]
        assert numbers(figures) == pytest.approx(printed, rel=0.03, abs=0.02), name
        assert not n_rows or f"{name}: {n_rows} rows, {n_events} events" in output
    text = " ".join(output.split())
    assert len(re.findall(r"\(too (high|low)\)", text)) == 4
    assert "does better than age, sex, cp alone" in text
    gains = re.findall(r"^  (?:Brier score|net benefit).*  \+?(\S+ \(.* to .*\))$", output, re.M)
    assert [numbers(gain)[1] < 0 for gain in gains] == [True, True]
    assert "Forest plot of the sites" in (tmp_path / "heart.html").read_text(encoding="utf-8")
