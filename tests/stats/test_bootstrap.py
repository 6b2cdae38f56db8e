import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from medfast import _core
from medfast.stats.bootstrap import MAX_CLUSTERS, Bootstrap
from medfast.study.thread_limits import thread_limit
from tests.reference import metrics as reference

pytestmark = pytest.mark.every_isa


@given(
    st.integers(1, 40), st.sampled_from([1, 3, 1000]), st.sampled_from([1, 5, 70]), st.integers(0)
)
def test_auc_and_sums_match_their_definitions(n_rows, n_values, width, seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(n_values, size=(n_rows, 2)).astype(float)
    labels, folds, patients = (rng.integers(top, size=n_rows) for top in (3, 2, 37))
    weights = rng.choice([0, 1, 2, 255], (37, width)).astype(np.uint8)
    expected = [
        [reference.auc(scores[:, c], labels == c, folds, w[patients]) for w in weights.T * 1.0]
        for c in range(2)
    ]
    assert_allclose(_core.metrics_auc(scores, labels, folds, patients, weights, 1), expected)
    values = rng.normal(size=(3, 37))
    assert_allclose(_core.metrics_sums(values, weights, 1), values @ weights, atol=1e-9)


def test_resamples_are_multinomial_at_any_thread_count():
    with thread_limit(1):
        weights = Bootstrap.draw(None, 200, 1).weights
    assert_array_equal(weights, Bootstrap.draw(None, 200, 1).weights)
    assert (weights.sum(axis=0) == 200).all()
    assert (weights[:, 1:] == 0).mean() == pytest.approx(1 / np.e, abs=0.005)
    assert_allclose(weights.mean(axis=1), 1, atol=0.1)


def test_clusters_keep_patients_whole_and_the_variance_right():
    groups = np.arange(20_000).repeat(2)
    bootstrap = Bootstrap.draw(groups, len(groups), 0)
    assert len(bootstrap.weights) == MAX_CLUSTERS
    assert_array_equal(bootstrap.clusters[::2], bootstrap.clusters[1::2])
    values = np.sort(np.random.default_rng(0).normal(size=20_000)).repeat(2)
    total, count = bootstrap.sums([values, np.ones(len(values))])
    assert (total / count).std() == pytest.approx(20_000**-0.5, rel=0.07)


@pytest.mark.parametrize(
    "call",
    [
        lambda w: _core.metrics_auc([[0.0]], [0], [0], [2], w, 1),
        lambda w: _core.metrics_auc([[0.0]], [0, 1], [0], [0], w, 1),
        lambda w: _core.metrics_auc([[np.nan]], [0], [0], [0], w, 1),
        lambda w: _core.metrics_sums([[1.0]], w, 1),
        lambda w: _core.metrics_folds([0, 5], [0, 1], 2, 0),
        lambda w: _core.metrics_folds([0, 1], [0, -1], 2, 0),
        lambda w: _core.metrics_folds([0, 1], [0, 1], 0, 0),
    ],
)
def test_the_core_checks_its_arguments(call):
    with pytest.raises(ValueError, match=r"must|no weights"):
        call(np.ones((2, 3), np.uint8))
