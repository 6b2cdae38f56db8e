import numpy as np
import pandas as pd

import medfast
from medfast.report.cohort import characteristics, missing_cells


def cells(summary):
    return {row.name: row.cells for row in summary.rows}


def test_summaries_by_class():
    table = pd.DataFrame(
        {
            "weight": [*range(60, 69), np.nan, *range(71, 91, 2)],
            "smoker": [1, 0, 0, 0, 0] * 4,
            "sex": ["f", "m", "f", "m", "f"] * 4,
            "ill": ["no"] * 10 + ["yes"] * 10,
        }
    )
    cohort = medfast.inspect(table, keep="weight")
    found = cells(characteristics(cohort))
    assert found["weight"][1:] == [("64", "62 to 66"), ("80", "75.5 to 84.5")]
    assert found["smoker = 1"][0] == ("4", "20.0%")
    assert found["sex = m"][2] == ("4", "40.0%")
    missing = cells(missing_cells(cohort))
    assert missing == {"weight": [("1", "5.0%"), ("1", "10.0%"), ("0", "0.0%")]}


def test_what_describes_few_patients_is_withheld_however_many_rows_they_have():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "patient": [0] * 10 + list(range(1, 51)),
            "job": ["astronaut"] * 10 + ["cook", "nurse"] * 25,
            "level": [*rng.normal(size=10)] + [np.nan] * 50,
            "kind": ["rare"] * 10 + list(rng.choice(["a", "b"], 50)),
        }
    )
    summary = characteristics(medfast.inspect(table, group="patient", keep="job,level"))
    assert [name for name, _ in summary.sizes] == ["All rows", "a", "b"]
    assert list(cells(summary)) == ["job", "cook", "nurse", "rarer values", "level"]
    assert cells(summary)["level"][0] == ("–", "")
