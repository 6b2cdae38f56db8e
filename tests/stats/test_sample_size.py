"""The expected values are those of pmsampsize 0.1.0, from PyPI."""

import numpy as np
import pandas as pd
import pytest

import medfast
from medfast.stats.sample_size import SampleSize


@pytest.mark.parametrize(
    ("prevalence", "n_parameters", "cautious", "auc", "at_auc", "with_follow_up"),
    [
        (0.174, 24, (2278, 747, 221), 0.89, (615, 660, 221), (2226, 731)),
        (0.5, 10, (753, 247, 385), 0.7, (696, 245, 385), (687, 225)),
        (0.05, 12, (2144, 709, 73), 0.8, (1673, 704, 73), (2144, 705)),
    ],
)
def test_sizes_are_pmsampsizes(prevalence, n_parameters, cautious, auc, at_auc, with_follow_up):
    def sizes(found):
        return found.shrinkage, found.optimism, found.overall_risk

    assert sizes(SampleSize.for_class(prevalence, n_parameters)) == cautious
    assert sizes(SampleSize.for_follow_up(prevalence, n_parameters)) == (*with_follow_up, None)
    # pmsampsize simulates the R² of an AUC, where we integrate.
    found = SampleSize.for_class(prevalence, n_parameters, auc)
    assert sizes(found) == pytest.approx(at_auc, rel=0.005)


def test_a_very_rare_class_needs_very_many():
    assert SampleSize.for_class(1e-5, 10).needed > 1e6


@pytest.mark.parametrize(("n_patients", "n_visits"), [(752, 1), (752, 2), (754, 1)])
def test_the_finding_counts_patients_and_each_category(n_patients, n_visits):
    rng, n_rows = np.random.default_rng(0), n_patients * n_visits
    table = pd.DataFrame(rng.normal(size=(n_rows, 7))).add_prefix("x")
    table["stage"] = rng.choice(list("abcd"), n_rows)
    table["patient"] = np.arange(n_rows) // n_visits
    table["ill"] = rng.permutation(np.arange(n_patients) % 2).repeat(n_visits)
    findings = medfast.inspect(table, group="patient").findings
    said = [finding.message for finding in findings if finding.kind == "few-events"]
    expected = ["Riley's criteria ask for 753 patients, and there are 752"] * (n_patients < 753)
    assert [message.partition(", so")[0] for message in said] == expected
