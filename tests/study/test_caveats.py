"""Whatever limits the score is in the conclusion, in every output."""

import numpy as np

import medfast
from tests.report.pages import Page
from tests.study.tables import table


def conclusions(study):
    """The conclusion in the terminal, the JSON and the report."""
    terminal = " ".join(repr(study).split("\n\n")[1].split())
    html = study.to_html()
    start = html.index('id="conclusion"')
    page = Page(html[start : html.index("</section>", start)]).text
    return terminal, " ".join(study.to_dict()["caveats"]), page


def test_a_near_perfect_score():
    frame = table(300, separation=0)
    frame.iloc[:, :4] += 2.2 * frame[["label"]].to_numpy()
    study = medfast.compare(frame, "label", models=[])
    assert all("near perfect" in text for text in conclusions(study))


def test_a_subgroup_whose_risks_are_wrong_is_named_and_sound_ones_are_not():
    frame = table(3000).assign(colour=np.resize(["red", "green", "blue", "grey", "pink"], 3000))
    options = {"models": [], "drop": "colour", "subgroup": "colour"}
    assert medfast.compare(frame, "label", **options).caveats == []
    frame.loc[frame.colour == "red", "x0"] += 1
    for text in conclusions(medfast.compare(frame, "label", **options)):
        assert "badly calibrated in these subgroups: colour: red (too high)." in text


def test_two_events_do_not_beat_the_majority_and_the_conclusion_says_why():
    frames = [table(1000, separation=0, seed=seed) for seed in range(12)]
    for frame in frames:
        frame["label"] = (frame.index < 2).astype(int)
    frames[0].iloc[:2, :2] += 2.5  # as chance can do
    studies = [medfast.compare(frame, "label", models="knn") for frame in frames]
    assert studies[0].models["logistic"].scores.metrics["auc"].value > 0.95
    assert {study.outcome for study in studies} == {"no_better_than_majority"}
    assert all("too few events" in text for text in conclusions(studies[0]))


def test_columns_that_were_left_out_as_leaks():
    study = medfast.compare(table().assign(copy=lambda t: 2 * t.label + 1), "label", models=[])
    assert all("copy" in text for text in conclusions(study))
