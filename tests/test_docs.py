"""The examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SURVIVAL = ROOT / "docs" / "survival.md"
#: The pages that work on files which the project does not ship.
STUDIES = [SURVIVAL]
MODULES = [module.name for module in pkgutil.walk_packages(medfast.__path__, "medfast.")]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_examples(page):
    exec(compile("\n".join(python_blocks(page)), str(page), "exec"), {"__name__": "example"})


def run_study(page, folder):
    """Run a page's Python on a copy of these files, then its commands, and give their JSON."""
    for path in folder.iterdir():
        shutil.copyfile(path, path.name)
    run_examples(page)
    commands = re.findall(r"^medfast (?!.*FILE)(.*)", page.read_text(encoding="utf-8"), re.M)
    runs = [CliRunner().invoke(app, [*shlex.split(command), "--json"]) for command in commands]
    assert [run.exit_code for run in runs] == [0] * len(runs)
    return [json.loads(run.stdout) for run in runs]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if python_blocks(p) and p not in STUDIES], ids=lambda page: page.stem
)
def test_page_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_rotterdam_on_gbsg_gives_what_the_manual_shows(followup_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained, validated = run_study(SURVIVAL, followup_data)
    names = "auc", "c_index", "brier", "calibration_slope", "observed_expected"
    rows = re.findall(r"^\| (?:Rotterdam|GBSG).*?\|(.*)\|", SURVIVAL.read_text("utf-8"), re.M)
    for found, row in zip((trained, validated), rows, strict=True):
        shown = [float(cell) for cell in row.split("|")]
        assert [found["metrics"][name]["value"] for name in names] == pytest.approx(shown, abs=0.02)
    assert trained["model"] == "additive"
    assert "Kaplan–Meier" in Path("validation.html").read_text("utf-8")


def test_docstring_examples_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def test_links_lead_to_files():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
