import re
import shlex

import numpy as np
import pandas as pd
import pytest

import medfast
from tests.reference.survival import aalen_johansen, cohort

OPTIONS = {"target": "status", "time": "years", "horizon": 2}


def table(**settings):
    return cohort(600, **settings)[0]


def message(found, kind):
    return " ".join(finding.message for finding in found.findings if finding.kind == kind)


def test_the_time_is_no_predictor_and_every_row_stays():
    frame = table(competing=0.2)
    found = medfast.inspect(frame, positive=1, **OPTIONS)
    by_then = frame.years <= 2
    assert list(found.features) == ["marker", "age", "noise", "smoker"]
    assert found.labels.tolist() == (by_then & (frame.status == 1)).tolist()
    assert found.to_dict()["follow_up"] == {
        "time": "years",
        "horizon": 2,
        "censored": ["0"],
        "events": sum(by_then & (frame.status == 1)),
        "competing_events": sum(by_then & (frame.status == 2)),
        "event_free": sum(~by_then),
        "censored_early": sum(by_then & (frame.status == 0)),
        "risk": pytest.approx(aalen_johansen(frame.years, frame.status, 2)),
    }
    assert "2 competes" in message(found, "horizon")


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["alive", "dead", "dead"], {}, [0, 1, 1]),
        (["no", "yes", "no"], {}, [0, 1, 0]),
        ([1, 2, 2], {"positive": 2}, [0, 1, 1]),
        ([1, 2, 2], {"censored": 1}, [0, 1, 1]),
        ([1, 0, 0], {"positive": 0}, [0, 1, 1]),
        ([0, 1, 2], {"positive": 2}, [0, 2, 1]),
        ([0, 1, 2], {"positive": "1,2"}, [0, 1, 1]),
        (["C", "D", "CL"], {"positive": "D", "censored": "C,CL"}, [0, 1, 0]),
        (["lost", "relapse", "died"], {"positive": "relapse", "censored": "Lost"}, [0, 1, 2]),
        ([2, 1, 2], {"positive": 1, "censored": "none"}, [2, 1, 2]),
        ([1, 1, 1], {}, [1, 1, 1]),
    ],
)
def test_a_status_is_read_as_it_is_meant(labels, options, expected):
    frame = table(competing=0.2)
    found = medfast.inspect(
        frame.assign(status=np.take(labels, frame.status)), **OPTIONS, **options
    )
    assert found.follow_up.status.tolist() == np.take(expected, frame.status).tolist()
    assert found.positive == found.classes[1]


@pytest.mark.parametrize(
    ("change", "options", "error"),
    [
        ({}, {"horizon": None}, "--time needs --horizon"),
        ({}, {"time": None}, "--horizon needs --time"),
        ({}, {"time": None, "horizon": None, "censored": 0}, "--censored needs --time"),
        ({}, {"horizon": 0}, "above 0"),
        ({}, {"horizon": float("nan")}, "above 0"),
        ({}, {"horizon": "five"}, "above 0"),
        ({}, {"horizon": 1826}, "beyond follow-up: no row"),
        ({}, {"horizon": 1e-9}, "no row has the event"),
        ({}, {"time": "yeras"}, "Did you mean years"),
        ({}, {"time": "status"}, "also named"),
        ({}, {"keep": "years"}, "also named"),
        ({}, {"censored": 7}, "--censored: .* no class"),
        ({}, {"censored": 1, "positive": 1}, "both name 1"),
        ({}, {"target": "years", "time": "status"}, "continuous"),
        ({"years": lambda t: t.years - 0.01}, {}, "is negative in"),
        ({"years": np.nan}, {}, "empty"),
        ({"years": lambda t: np.where(t.status, "long", "short")}, {}, "holds text"),
        ({"years": lambda t: pd.to_datetime(t.years * 99, unit="D")}, {}, "holds dates"),
        ({"status": 0}, {}, "no event"),
        ({"status": lambda t: t.status + 1}, {}, "is the event"),
        ({"status": lambda t: t.status + t.smoker}, {}, "is the event"),
        ({"status": lambda t: t.status + t.smoker + 1}, {"positive": 3}, "with --censored"),
        ({"censored": lambda t: 1 - t.status}, {"target": "censored"}, "is the event"),
    ],
)
def test_bad_follow_up_gets_an_error_that_names_the_cause(change, options, error):
    with pytest.raises(medfast.InputError, match=error):
        medfast.inspect(table().assign(**change), **OPTIONS | options)


def test_the_advice_in_errors_works():
    frame = table()
    frame.loc[frame.years > 3, ["years", "status"]] = 3, 0
    with pytest.raises(medfast.InputError, match=r"risk up to") as error:
        medfast.inspect(frame, **OPTIONS | {"horizon": 36})
    horizon = float(str(error.value).split()[-1].rstrip("."))
    assert medfast.inspect(frame, **OPTIONS | {"horizon": horizon}).follow_up.horizon > 2.5
    frame.loc[:2, "years"] = -0.5
    with pytest.raises(medfast.InputError, match=r"negative in 3 rows.*--missing years=-0\.5"):
        medfast.inspect(frame, **OPTIONS)
    found = medfast.inspect(frame, missing="years=-0.5", **OPTIONS)
    assert len(found.labels) == 597
    assert "no status or no years: 3 rows" in message(found, "no-target")


def test_thin_follow_up_gets_a_caveat():
    frame = table()
    assert not medfast.inspect(frame, **OPTIONS).caveats
    horizon = frame.years.nlargest(12).min()
    assert (
        "reached the horizon" in medfast.inspect(frame, **OPTIONS | {"horizon": horizon}).caveats[0]
    )


def two_endpoints():
    """Relapse often comes before death, and both end with the same visit."""
    rng = np.random.default_rng(0)
    risk = rng.normal(size=800)
    end, relapse = rng.uniform(4, 10, 800), rng.exponential(8 * np.exp(-risk))
    death = np.minimum(relapse + rng.exponential(2, 800), rng.exponential(40, 800))
    seen = np.minimum(end, death)
    columns = {"risk": risk, "rec_time": np.minimum(seen, relapse), "relapse": relapse < seen}
    return pd.DataFrame(columns | {"os_time": seen, "death": death < end}).round(3)


@pytest.mark.parametrize(
    ("frame", "target", "time", "censored"),
    [
        (two_endpoints(), "death", "os_time", "False"),
        (two_endpoints(), "relapse", "rec_time", "False"),
        (two_endpoints().assign(death=lambda t: t.death + 1), "death", "os_time", "1"),
        (
            two_endpoints().assign(death=lambda t: np.where(t.death, 1 + t.relapse, 0)),
            "death",
            "os_time",
            "0",
        ),
    ],
)
def test_the_follow_up_finding_gives_options_that_work(frame, target, time, censored):
    (flags,) = re.findall(
        r"add (--time .*?)\.(?: |$)", message(medfast.inspect(frame, target), "follow-up")
    )
    words = shlex.split(flags)
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    found = medfast.inspect(frame, target, **options | {"horizon": float(options["horizon"])})
    assert found.follow_up.endpoint.time == time
    assert [label.lower() for label in found.follow_up.endpoint.censored] == [censored.lower()]
    assert list(found.features) == ["risk"]


@pytest.mark.parametrize("written", [lambda year: year, lambda year: [f"wave {y}" for y in year]])
def test_the_year_of_entry_is_left_out_unless_it_is_kept(written):
    frame = table(censoring=1e-9)
    year = np.random.default_rng(1).integers(0, 5, len(frame))
    end = 4.9 - year - np.random.default_rng(2).random(len(frame)) * 0.8
    frame["status"] *= frame.years < end
    frame = frame.assign(years=np.minimum(frame.years, end), entered=written(2010 + year))
    found = medfast.inspect(frame, **OPTIONS)
    assert list(found.features) == ["marker", "age", "noise", "smoker"]
    assert "entered tells who was censored early" in message(found, "censoring")
    kept = medfast.inspect(frame, keep="entered", **OPTIONS)
    assert "entered" in kept.features
    assert "Censoring depends on entered" in kept.caveats[-1]
