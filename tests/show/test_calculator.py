"""The calculator, driven in Chromium as a user would: by its labels and its visible options."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from medfast.errors import InputError
from tests.browser import browse
from tests.report.pages import Page
from tests.show.clinic import CASES, EXTREME, HOSTILE, RARE, clinic
from tests.show.conftest import trained

# A frame sets the width, since headless windows cannot be as narrow as a phone.
DRIVER = """<meta charset="utf-8"><body><script>
function drive(frame) {
  const page = frame.contentDocument, text = id => page.getElementById(id).textContent;
  const read = () => ({
    risks: [...page.querySelectorAll("output")].map(o => [o.dataset.probability, o.textContent]),
    decision: text("decision"), filled: text("filled"), outside: text("outside"),
    reasons: [...page.querySelectorAll("#reasons:not([hidden]) li")].map(li => li.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: page.images.length,
  });
  const found = JSON.parse(frame.dataset.rows).map(row => {
    for (const label of page.querySelectorAll("label")) {
      const control = label.control, value = row[label.textContent];
      if (!control.options) control.value = value;
      else control.selectedIndex = value === "" ? 0 : [...control.options].findIndex(
        (option, at, all) => option.text === value || at === all.length - 1);
      control.dispatchEvent(new Event("input", {bubbles: true}));
    }
    return read();
  });
  page.getElementById("clear").click();
  const result = document.createElement("pre");
  result.textContent = JSON.stringify([frame.name, [...found, read()]]);
  document.body.append(result);
}
</script>"""
TYPED = ["61.5", "61,5", " 6.15e1 ", "\uff16\uff11.\uff15", "61 years", "1,267", "0x3d", "1e999"]


def typed(model, rows):
    book = model.codebook
    return [
        {
            book.title(name): "" if pd.isna(value) else book.level(name, str(value))
            for name, value in row.items()
        }
        for row in rows.to_dict("records")
    ]


@pytest.fixture(scope="module")
def driven(cases, tmp_path_factory):
    """For each case, what the page shows for each row, and then once it is cleared."""
    folder, (model, rows) = tmp_path_factory.mktemp("calculator"), cases["logistic"]
    runs = {name: (model, typed(model, rows)) for name, (model, rows) in cases.items()}
    runs["typing"] = model, [typed(model, rows)[9] | {"Age (years)": text} for text in TYPED]
    frames = []
    for index, (name, (model, entries)) in enumerate(runs.items()):
        model.export(folder / f"{index}.html")
        frames.append(
            f'<iframe name="{name}" src="{index}.html" width="{(320, 1200)[index % 2]}" '
            f'data-rows="{html.escape(json.dumps(entries))}" onload="drive(this)"></iframe>'
        )
    (folder / "driver.html").write_text(DRIVER + "".join(frames), encoding="utf-8")
    dom = browse(folder / "driver.html", "--allow-file-access-from-files", "--dump-dom").decode()
    return dict(json.loads(html.unescape(text)) for text in re.findall(r"<pre>(.*?)</pre>", dom))


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_predict_gives(cases, driven, case):
    (model, rows), (*seen, cleared) = cases[case], driven[case]
    expected = model.predict(rows, extrapolate=True)
    names = [f"probability_{model.classes[at]}" for at in model.show().shown_classes]
    for shown, (_, row) in zip(seen, expected.iterrows(), strict=True):
        assert (shown["overflow"], shown["images"]) == (0, 0)
        if pd.isna(row["prediction"]):
            assert shown["decision"].startswith("Too few values")
            assert {text for _, text in shown["risks"]} == {"–"}
            continue
        risks = row[names].to_numpy(float)
        np.testing.assert_allclose([float(exact) for exact, _ in shown["risks"]], risks, atol=1e-9)
        percents = [float(text.strip("<>%")) for _, text in shown["risks"]]
        np.testing.assert_allclose(percents, 100 * risks, atol=0.1)
        assert shown["decision"].startswith(f"Predicted: {row['prediction']} (")
        assert bool(shown["filled"]) == bool(re.search("filled in|unseen", row["warning"]))
        assert not shown["outside"] or "outside training range" in row["warning"]
        assert len(shown["reasons"]) == len(model.columns)
    assert (cleared["risks"][0], cleared["reasons"]) == (["", "–"], [])


def test_it_says_what_was_filled_in_and_what_is_out_of_range(cases, driven):
    seen = driven["logistic"]
    assert HOSTILE in seen[3]["filled"]
    assert seen[5]["outside"] == "Outside the training range: Age, crp."
    terms = cases["logistic"][0].show().to_dict()["terms"]
    (smoking,) = (term["odds_ratio"]["value"] for term in terms if term["column"] == "smokes")
    factors = {text for row in seen for text in row["reasons"] if text.startswith("smokes×")}
    assert factors in [{"smokes× 1.00", f"smokes× {ratio:.2f}"} for ratio in (smoking, 1 / smoking)]


def test_a_number_is_read_as_typed_or_refused(driven):
    seen = driven["typing"][:-1]
    assert len({row["risks"][0][0] for row in seen[:4]} - {""}) == 1
    assert all(row["decision"].startswith("Predicted") for row in seen[:4])
    assert [(row["decision"], row["risks"]) for row in seen[4:]] == [
        ("Correct Age.", [["", "–"]])
    ] * 4


def test_it_can_fetch_nothing_and_holds_no_row(cases, tmp_path):
    (finding,) = cases["logistic"][0].export(tmp_path / "calculator.html")
    text = (tmp_path / "calculator.html").read_text("utf-8")
    page = Page(text)
    assert re.search(r"default-src 'none';[^>]*script-src 'sha256-[^ ]+'; form-action 'none'", text)
    assert (page.addresses, page.tags.count("script"), "img" in page.tags) == ([], 2, False)
    assert "not a medical device" in page.text
    assert str(EXTREME)[:6] not in text
    assert RARE in page.text
    assert finding.columns == ["ward"]


def test_other_models_and_formats_are_refused(cases, tmp_path):
    with pytest.raises(InputError, match=r"tree does not\. Train one with --model logistic"):
        trained("tree", clinic()).export(tmp_path / "calculator.html")
    with pytest.raises(InputError, match=r"must end in \.html"):
        cases["logistic"][0].export(tmp_path / "calculator.pdf")
    assert not list(tmp_path.iterdir())
