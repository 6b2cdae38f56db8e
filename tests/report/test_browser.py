"""The report in headless Chromium, from a local file."""

import json
import re

import pytest

from tests.browser import browse

# A frame sets the width, since headless windows cannot be as narrow as a phone.
MEASURE = """<body><script>
function measure(frame) {
  const page = frame.contentDocument, box = element => element.getBoundingClientRect();
  const plots = [...page.querySelectorAll("figure svg")];
  const isCut = (text, plot) =>
    box(text).left < box(plot).left - 2 || box(text).right > box(plot).right + 2;
  document.body.append("FOUND" + JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    plots: plots.filter(plot => box(plot).width > 200 && box(plot).height > 40).length,
    cut: plots.flatMap(plot => [...plot.querySelectorAll("text")]
      .filter(text => isCut(text, plot)).map(text => text.textContent)),
    scripts: page.scripts.length,
  }) + "END");
}
</script>
<iframe src="report.html" width="1200" onload="measure(this)"></iframe>
<iframe src="report.html" width="380" onload="measure(this)"></iframe>"""


@pytest.fixture
def browser(tmp_path, study_page):
    (tmp_path / "report.html").write_text(study_page, encoding="utf-8")
    return lambda page, *options: browse(tmp_path / page, *options)


def test_nothing_spills_or_is_cut_on_a_desk_or_a_phone(browser, tmp_path):
    (tmp_path / "measure.html").write_text(MEASURE)
    dom = browser("measure.html", "--allow-file-access-from-files", "--dump-dom").decode()
    found = [json.loads(text) for text in re.findall(r"FOUND(\{.*?\})END", dom)]
    assert found == [{"overflow": 0, "plots": 9, "cut": [], "scripts": 0}] * 2


def test_it_prints_on_a_few_pages(browser, tmp_path):
    browser("report.html", f"--print-to-pdf={tmp_path}/report.pdf")
    pages = re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())
    assert 3 <= len(pages) <= 9
