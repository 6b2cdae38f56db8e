import importlib.util
import re
import sys
import warnings

import docx
import pytest

import medfast
from medfast.report import export
from medfast.report.page import Page
from medfast.report.word import word_document
from tests.report import pages
from tests.report.pages import MARKUP, MATH


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "notes.txt").write_text("mine")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no installed font")
        study.export(folder)
    return folder


def text_of(document):
    cells = (cell for table in document.tables for row in table.rows for cell in row.cells)
    return " ".join(part.text for part in [*document.paragraphs, *cells])


def test_each_figure_is_a_pdf_and_a_png_under_its_number(folder, study_page):
    document = docx.Document(folder / "report.docx")
    captions = [p.text for p in document.paragraphs if p.text.startswith("Figure ")]
    assert len(captions) == len(document.inline_shapes) == study_page.count('<figure class="plot')
    for number, caption in enumerate(captions, 1):
        title = re.sub(r"\W", "-", caption.split(". ")[1].lower())
        pdf = (folder / f"figure-{number:02}-{title}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
        assert (folder / f"figure-{number:02}-{title}.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "notes.txt").read_text() == "mine"


def test_the_word_file_has_every_word_and_number_of_the_page(folder, study_page):
    document = docx.Document(folder / "report.docx")
    text = f"{text_of(document)} {document.sections[0].footer.paragraphs[0].text}"
    body = re.sub(r"<small>TRIPOD.*?</small>|<wbr>", "", study_page).replace("<small>", " ")
    wanted = set(re.findall(r"\w+(?:\.\d+)?", pages.Page(body).text))
    assert wanted - set(re.findall(r"\w+(?:\.\d+)?", text)) == set()
    assert len(document.tables) == study_page.count("<table")
    assert MARKUP in text
    assert MATH in text
    assert "secret" not in text.lower()


def test_a_control_character_does_not_break_the_word_file(tmp_path):
    html = "<html><body><main><p>a\x00b\x1b <b>c</b>\n d</p></main></body></html>"
    (tmp_path / "a.docx").write_bytes(word_document(html, []))
    assert text_of(docx.Document(tmp_path / "a.docx")) == "a b c d"


def test_nothing_is_overwritten_and_the_refusal_comes_before_any_work(folder, tmp_path):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for place, words in (
        (folder, "nothing is overwritten"),
        (folder / "notes.txt", "not a folder"),
    ):
        with pytest.raises(medfast.InputError, match=words):
            medfast.compare(tmp_path / "absent.csv", export=place)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_file_that_appears_meanwhile_stays_and_no_part_of_the_export_does(study, tmp_path):
    (tmp_path / "report.docx").write_text("mine")
    page = Page("<html><body><main></main></body></html>", [("../ROC", study.plot_roc())])
    with pytest.raises(FileExistsError):
        export.export_page(page, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.docx": "mine"}


def test_without_the_extra_the_error_names_it_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "docx", None)
    assert importlib.util.find_spec("docx") is None
    with pytest.raises(medfast.InputError, match=r"pip install python-docx"):
        medfast.compare(tmp_path / "absent.csv", export=tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_train_exports_too_and_refuses_a_used_folder_before_it_reads(folder, tmp_path):
    with pytest.raises(medfast.InputError, match="nothing is overwritten"):
        medfast.train("absent.csv", export=folder)
    medfast.train(model="majority", select=2, folds=2, export=tmp_path)
    assert "The model in full" in text_of(docx.Document(tmp_path / "report.docx"))
