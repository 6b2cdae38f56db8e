"""One table in many forms: every row gets the same probability, alone as in its file."""

import gzip
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

import medfast
from medfast.cli import app
from tests.tables.test_archives import zipped

SEXES = {1: "mężczyzna", 2: "kobieta"}


def cohort(seed, n_rows):
    generator = np.random.default_rng(seed)
    sick = np.arange(n_rows) % 2
    upper = generator.integers(100, 150, n_rows) + 10 * sick
    frame = pd.DataFrame(
        {
            "płeć": generator.choice([*SEXES.values()], n_rows),
            "creatinine": (generator.uniform(0.6, 1.8, n_rows) + 0.3 * sick).round(3),
            "platelets": generator.integers(1000, 9000, n_rows).astype(float),
            "weight": generator.integers(50, 110, n_rows).astype(float),
            "bp": [f"{high}/{high // 2 + 15}" for high in upper],
            "ward": generator.choice(["3E1", "0,5", "north"], n_rows),
            "smoker": generator.integers(0, 2, n_rows),
            "sick": np.where(sick, "yes", "no"),
        }
    )
    frame.loc[1::5, "weight"], frame.loc[2::7, "ward"] = np.nan, None
    return frame


def spelled(frame, thousands, decimal):
    marks = str.maketrans(",.", thousands + decimal)
    return frame.assign(
        creatinine=[f"{value:.3f}".translate(marks) for value in frame["creatinine"]],
        platelets=[f"{value:,.0f}".translate(marks) for value in frame["platelets"]],
        weight=frame["weight"].map("{:.0f} kg".format, na_action="ignore"),
    )


def text(frame, **options):
    return frame.to_csv(index=False, **options).encode(options.get("encoding", "utf-8"))


def spss(frame, path):
    coded = frame.assign(płeć=frame["płeć"].map({v: k for k, v in SEXES.items()}))
    options = {"variable_value_labels": {"płeć": SEXES}, "missing_ranges": {"weight": [1]}}
    pyreadstat.write_sav(coded.fillna({"weight": 1}), path, **options)


FORMS = {
    "csv": lambda frame, path: path.write_bytes(text(frame)),
    "english": lambda frame, path: path.write_bytes(text(spelled(frame, ",", "."))),
    "german": lambda frame, path: path.write_bytes(text(spelled(frame, ".", ","), sep=";")),
    "cp1250": lambda frame, path: path.write_bytes(text(frame, encoding="cp1250", na_rep="-")),
    "utf-16": lambda frame, path: path.write_bytes(text(frame, sep="\t", encoding="utf-16")),
    "no-header": lambda frame, path: path.write_bytes(text(frame.iloc[:, :-1], header=False)),
    "reversed": lambda frame, path: path.write_bytes(b"Ward list\n\n" + text(frame.iloc[:, ::-1])),
    "truths": lambda frame, path: path.write_bytes(text(frame.astype({"smoker": bool}))),
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(text(frame))),
    "zip": lambda frame, path: path.write_bytes(
        zipped({"a.csv": text(frame), "b.csv": "a,b\n1,2"})
    ),
    "xlsx": lambda frame, path: frame.astype({"smoker": bool}).to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "spss": spss,
}


@pytest.mark.parametrize(("seed", "trained_on"), list(enumerate(["english", "german", "spss"])))
def test_the_form_and_the_batch_do_not_matter(tmp_path, seed, trained_on):
    path, training, new = tmp_path / "table.xlsx", cohort(seed, 80), cohort(seed + 10, 6)
    if trained_on != "spss":  # one value that shows the decimal mark
        training.loc[0, "creatinine"] = 0.7
    FORMS[trained_on](training, path)
    medfast.train(path, model="logistic", folds=2, output=tmp_path / "model")
    model = medfast.load(tmp_path / "model")
    expected = medfast.train(training, model="logistic", folds=2).predict_proba(new)
    assert len(set(expected[:, 1])) == len(new)
    for name, write in FORMS.items():
        for rows in (slice(None), *(slice(row, row + 1) for row in range(len(new)))):
            write(new[rows], path)
            got = model.predict_proba(path)
            np.testing.assert_allclose(got, expected[rows], rtol=1e-9, err_msg=f"{name} {rows}")


def test_compare_gives_one_result_for_spss_and_a_zipped_csv(tmp_path):
    scores = []
    for form in ("spss", "zip"):
        FORMS[form](cohort(0, 80), path := tmp_path / form)
        arguments = ["compare", str(path), "--target", "sick", "--models", "logistic", "--json"]
        result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        scores.append(result["best_metrics"]["auc"]["value"])
    assert scores[0] == scores[1] > 0.7
