import json
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import medfast
from medfast.data.codebook import Legend
from medfast.tables.dictionary import read_dictionary
from tests.report.pages import MARKUP, Page

LEGENDS = {
    "v1": Legend("Age", "years"),
    "v2": Legend("Sex", "", {"1": "female", "2": "male, adult"}),
    "total": Legend("Total score"),
}
FILES = {
    "wide.csv": 'column,label,unit,levels\nv1,Age,years,\nv2,Sex,,"1=female; 2=male, adult"\n'
    "total,Total score,,\n",
    "colons.csv": 'Variable,Label,Units,Values\nv1,Age,years,\nv2,Sex,,"1.0: female | 2: male, '
    'adult"\ntotal,Total score,,\n',
    "long.tsv": "column\tvalue\tlabel\tunit\nv1\t\tAge\tyears\nv2\t\tSex\t\nv2\t1\tfemale\t\n"
    "\t2\tmale, adult\t\ntotal\t\tTotal score\t\n",
    "no header.csv": "v1;Age;years;\nv2;Sex;;1=female, 2=male, adult\ntotal;Total score;;\n",
    "redcap.csv": '"Variable / Field Name","Field Type","Field Label",'
    '"Choices, Calculations, OR Slider Labels",unit\nv1,text,Age,,years\n'
    'v2,radio,Sex,"1, female | 2, male, adult",\ntotal,calc,Total score,[a]+[b],\n',
    "labels.json": json.dumps({name: vars(legend) for name, legend in LEGENDS.items()}),
}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    stage = rng.choice(3, 200, p=[0.6, 0.2, 0.2])
    columns = {"v1": rng.normal(50 + 10 * (stage > 0), 9), "v2": rng.choice([1.0, 2.0], 200)}
    columns |= {"v3": rng.normal(size=200), "v4": np.where(rng.random(200) < 0.1, np.nan, 1)}
    return pd.DataFrame(columns | {"v4": columns["v4"] * rng.normal(size=200), "v5": stage})


@pytest.fixture(scope="module")
def labels():
    return {name: vars(legend) for name, legend in LEGENDS.items() if name != "total"} | {
        "v3": MARKUP,
        "v4": MARKUP,
        "v5": {"label": "Diagnosis", "levels": {0: "well", 1: "mild", 2: "severe"}},
    }


@pytest.mark.parametrize("name", FILES)
def test_a_dictionary_as_people_write_it(name, tmp_path):
    (tmp_path / name).write_text(FILES[name])
    assert read_dictionary(tmp_path / name) == LEGENDS


def test_every_table_and_figure_has_the_labels_and_no_score_changes(table, labels):
    options = {"models": "logistic", "positive": "1,2", "subgroup": "v2", "threshold": 0.3}
    study = medfast.compare(table, labels=labels, select=4, **options)
    html = study.to_html()
    page = Page(re.sub(r'(?s)<section id="findings">.*?</section>', "", html))
    shown = " ".join([page.text, *page.labels])
    assert not re.search(r"\bv\d\b(?!\])|1\+2", shown)
    for words in ("Predicting Diagnosis", "Age (years)", "Sex: female", "Sex = male, adult"):
        assert words in page.text
    assert {"mild or severe", "well", "Age (years)", "Sex"} <= {
        text.strip() for text in page.labels
    }
    assert f"{MARKUP} [v3]" in page.text
    assert "script" not in page.tags
    plain = medfast.compare(table, select=4, **options)
    assert plain.recommended_scores.metrics == study.recommended_scores.metrics


def test_a_model_keeps_its_labels_for_a_validation(table, labels, tmp_path):
    medfast.train(table, model="logistic", labels=labels, output=tmp_path / "model")
    model = medfast.load(tmp_path / "model")
    assert model.codebook.title("v1") == "Age (years)"
    page = Page(model.validate(table.head(150).rename(columns={"v5": "v6"}), "v6").to_html())
    assert not re.search(r"\bv\d\b(?!\])", " ".join([page.text, *page.labels]))
    assert "severe" in [text.strip() for text in page.labels]


def test_a_files_own_labels_stand_unless_others_are_given(table, tmp_path):
    names, levels = {"v1": "Alter", "v2": "Geschlecht"}, {"v2": {1: "w", 2: "m"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", column_labels=names, variable_value_labels=levels
    )
    assert medfast.inspect(tmp_path / "a.sav").codebook.value("v2", "w") == "Geschlecht: w"
    codebook = medfast.inspect(tmp_path / "a.sav", labels={"V2": vars(LEGENDS["v2"])}).codebook
    assert (codebook.name("v1"), codebook.value("v2", "w")) == ("Alter", "Sex: female")


def test_labels_that_do_not_fit_are_named(table, tmp_path):
    [*_, finding] = medfast.inspect(table, labels={"v1": "Age", "v9": "Height"}).findings
    assert finding.message == "--labels names columns that the table lacks: v9."
    (tmp_path / "bad.json").write_text("{")
    for labels, words in [
        ({"age": "Age"}, "names none of the table's columns"),
        ({"v2": {"levels": "female; male"}}, "must be written as 0=no; 1=yes"),
        ({"v2": {1: "female"}}, "a mapping of label, unit and levels"),
        (tmp_path / "bad.json", "--labels: "),
        (tmp_path / "absent.csv", "--labels: .*absent.csv"),
    ]:
        with pytest.raises(medfast.InputError, match=words):
            medfast.inspect(table, labels=labels)


def test_sites_and_the_time_column_are_named_too(table):
    rng = np.random.default_rng(1)
    times, sites = rng.exponential(8, 200).round(2) + 0.01, rng.choice([7, 8, 9], 200)
    table = table[["v1"]].assign(v2=sites, v3=times, v5=(table["v5"] > 0).astype(int))
    labels = {"v1": "Age", "v3": {"label": "Follow-up", "unit": "years"}, "v5": "Death"}
    labels["v2"] = {"label": "Hospital", "levels": "7=North; 8=South; 9=East"}
    options = {"models": "logistic", "site": "v2", "time": "v3", "horizon": 5, "baseline": "v1"}
    html = medfast.compare(
        table.assign(z=rng.normal(size=200)), "v5", labels=labels, **options
    ).to_html()
    page = Page("".join(re.findall(r"(?s)<figure.*?</figure>", html)))
    assert re.findall(r".{0,30}\bv\d\b", " ".join([page.text, *page.labels])) == []
    assert "Predicting Death by 5 years" in html
    assert {"North", "Follow-up (years)"} <= {text.strip() for text in page.labels}
