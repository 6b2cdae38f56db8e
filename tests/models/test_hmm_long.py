"""A long sequence is swept in windows. The answers are those of one sweep in logarithms."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.hmm_models import chain, draw, parameters, random_model

pytestmark = pytest.mark.every_isa

LENGTHS = [7, 16_384, 16_383, 26_001, 3]


def answers(model, X, lengths, **options):
    model = copy.deepcopy(model).set_params(n_iter=2, **options)
    found = [model.score_sequences(X, lengths), model.predict_proba(X, lengths)]
    found += model.decode(X, lengths)
    model.fit(X, lengths, repeats=np.arange(len(lengths)) + 2)
    return [*found, parameters(model), model.history_]


def check(model, X, lengths):
    alone = answers(model, X, lengths, n_threads=1)
    exact_answers = answers(model, X, lengths, implementation="log", n_threads=1)
    for ours, exact in zip(alone, exact_answers, strict=True):
        assert_allclose(ours, exact, rtol=1e-9, atol=1e-12)
    for ours, shared in zip(alone, answers(model, X, lengths, n_threads=3), strict=True):
        assert_array_equal(ours, shared)
    in_logs = answers(model, X, lengths, implementation="log", n_threads=3)
    for ours, shared in zip(exact_answers, in_logs, strict=True):
        assert_array_equal(ours, shared)
    parts = np.split(X, np.cumsum(lengths)[:-1])
    assert_array_equal(alone[0], [model.score(part) for part in parts])


@pytest.mark.parametrize("kind", ["categorical", "multinomial", "full mixture"])
@pytest.mark.parametrize("lengths", [LENGTHS, [25_000]])
def test_a_chain_that_forgets(kind, lengths):
    model = random_model(kind, 3)
    check(model, draw(model, sum(lengths), missing=0.1), lengths)


def test_states_so_far_apart_that_they_underflow():
    model = random_model("gaussian", 10)
    model.means_ *= 25
    check(model, draw(model, 25_000), [25_000])


@pytest.mark.parametrize(
    "transition",
    [np.eye(2), [[0, 1], [1, 0]], [[0.9999, 0.0001], [0, 1]], [[0.97, 0.03], [0.03, 0.97]]],
    ids=["apart", "periodic", "left to right", "slow"],
)
def test_a_chain_that_remembers(transition):
    model = chain([0.9, 0.1], transition, [[0.5, 0.5], [0.49, 0.51]])
    check(model, draw(model, sum(LENGTHS)), LENGTHS)


@pytest.mark.parametrize("gap", [slice(7_700, 8_192), slice(8_192, 8_700)], ids=["before", "after"])
def test_a_gap_on_one_side_of_a_seam_is_bridged(gap):
    model = chain([0.5, 0.5], [[0.999, 0.001], [0.001, 0.999]], [[0.9, 0.1], [0.1, 0.9]])
    X = draw(model, 25_000)
    X[gap] = -1
    check(model, X, [25_000])


def test_an_impossible_step_in_a_late_window():
    model = chain([0.5, 0.5], np.full((2, 2), 0.5), [[1, 0], [1, 0]])
    X = np.arange(25_000) == 20_000
    assert model.score(X) == -np.inf
    with pytest.raises(ValueError, match="sequence 0 has probability zero"):
        model.fit(X)
