import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medfast import InputError
from medfast.stats.sampling import assign_folds, stratified_sample


@given(st.lists(st.integers(0, 3), min_size=6, max_size=80), st.integers(2, 6), st.integers(0, 99))
def test_each_class_is_spread_evenly(labels, n_folds, seed):
    counts = pd.crosstab(np.array(labels), assign_folds(labels, None, n_folds, seed))
    assert counts.shape[1] == n_folds
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1


@pytest.mark.parametrize("n_groups", [40, 100_000])
def test_groups_stay_whole_and_classes_even(n_groups):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(n_groups).repeat(rng.integers(1, 6, n_groups)))
    labels = (groups % 3 == 0) ^ (rng.random(len(groups)) < 0.1)
    folds = assign_folds(labels, 7 * groups + 2000)
    assert pd.Series(folds).groupby(groups).nunique().max() == 1
    counts = pd.crosstab(labels, folds)
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 4


def test_seeds_differ_even_where_group_sizes_do():
    groups = np.arange(20).repeat(np.arange(10, 30))
    first, again, other = (assign_folds(groups % 2, groups, 5, seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_too_few_groups():
    with pytest.raises(InputError, match="5 folds need as many groups of rows, and there are 2"):
        assign_folds([0, 1] * 5, ["a", "b"] * 5)


def test_a_sample_keeps_proportions_and_rare_classes():
    labels = np.repeat([0, 1, 2], [7000, 2998, 2])
    rows = stratified_sample(np.arange(10_000), labels, 1000, 0)
    assert np.bincount(labels[rows]).tolist() == [700, 299, 2]


def test_fractional_groups_stay_apart():
    folds = assign_folds([0, 1] * 5, n_folds=5, groups=np.repeat([0.1, 0.2, 0.3, 0.4, 0.5], 2))
    assert sorted(folds[::2]) == [0, 1, 2, 3, 4]
