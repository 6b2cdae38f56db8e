import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, OptimizeResult, differential_evolution, rosen

from medfast import minimize_pso

pytestmark = pytest.mark.every_isa

BOX = [(-5, 5)] * 3


def sphere(x):
    return ((x - 1) ** 2).sum(axis=-1)


def test_finds_the_minimum_and_stops():
    result = minimize_pso(sphere, BOX, random_state=0)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert result.nit < 300
    assert_allclose(result.x, 1, atol=1e-4)


def test_agrees_with_differential_evolution_on_a_curved_valley_cut_by_a_bound():
    bounds = Bounds([-2, -2, -2], [0.5, 2, 2])
    peer = differential_evolution(rosen, bounds, seed=0)
    result = minimize_pso(lambda x: rosen(x.T), bounds, vectorized=True, random_state=0)
    assert_allclose(result.x, peer.x, atol=1e-3)
    assert result.x[0] == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(5))
def test_does_not_stick_to_a_wall_in_many_dimensions(seed):
    result = minimize_pso(sphere, [(-5, 1.5)] * 30, vectorized=True, random_state=seed)
    assert result.fun < 1e-4


@given(st.integers(1, 9), st.integers(1, 12), st.integers(0, 20), st.integers(0, 999))
def test_reports_the_best_of_what_it_tried_within_bounds(n_axes, n_particles, max_iter, seed):
    bounds = np.sort(np.random.default_rng(seed).normal(size=(n_axes, 2)))
    bounds[0, 1] = bounds[0, 0]
    seen = []
    result = minimize_pso(
        lambda x: seen.append(x) or sphere(x), bounds, n_particles, max_iter, None, False, seed
    )
    seen = np.array(seen)
    assert (result.nit, result.nfev, result.success) == (max_iter, len(seen), True)
    assert ((bounds[:, 0] <= seen) & (seen <= bounds[:, 1])).all()
    assert result.fun == sphere(result.x) == min(map(sphere, seen))


def flight(**options):
    """Positions as moves × particles × dimensions, in a box whose middle is best."""
    seen = []
    minimize_pso(lambda x: seen.append(x) or sphere(x), vectorized=True, random_state=0, **options)
    return np.array(seen)


def test_inertia_falls_linearly():
    seen = flight(bounds=BOX, max_iter=4, inertia=(0.6, 0.3), cognitive=0, social=0)
    steps = np.diff(seen, axis=0)
    assert_allclose(steps[1:], steps[:-1] * np.reshape([0.5, 0.4, 0.3], (3, 1, 1)), atol=1e-12)


def test_the_pull_is_a_uniform_fraction_of_the_way_to_the_best():
    start, moved = flight(bounds=BOX, n_particles=3000, max_iter=1, inertia=0, social=0.5)
    others = np.argsort(sphere(start))[1:]
    fractions = (moved - start)[others] / (start[sphere(start).argmin()] - start[others])
    assert_allclose(np.quantile(fractions, [0, 0.25, 0.5, 1]), [0, 0.125, 0.25, 0.5], atol=0.01)
    assert abs(np.corrcoef(fractions.T)[0, 1]) < 0.06


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_points_that_are_not_finite_lose(bad):
    def fun(x):
        return np.where(np.abs(x - 1).max(axis=1) < 0.8, sphere(x), bad)

    result = minimize_pso(fun, BOX, vectorized=True, random_state=0)
    assert_allclose(result.x, 1, atol=1e-3)
    nowhere = minimize_pso(lambda x: bad, BOX, max_iter=3, tol=None)
    assert (nowhere.success, nowhere.fun) == (False, np.inf)
    assert np.isfinite(nowhere.x).all()


def test_a_seed_repeats_and_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state = np.random.get_state()[1:3]  # noqa: NPY002
    plain, vectorized, other = (
        minimize_pso(sphere, BOX, max_iter=9, vectorized=flag, random_state=seed)
        for flag, seed in [(False, 7), (True, 7), (True, 8)]
    )
    assert_array_equal(plain.x, vectorized.x)
    assert plain.fun != other.fun
    assert not plain.success
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002
    assert not list(tmp_path.iterdir())


def test_callback_sees_each_move_and_can_stop():
    values = []
    result = minimize_pso(sphere, BOX, callback=lambda now: values.append(now.fun) or now.nit == 6)
    assert (result.nit, len(values), result.fun) == (6, 6, values[-1])
    assert values == sorted(values, reverse=True)
    assert minimize_pso(sphere, BOX, callback=lambda now: next(iter([]))).nit == 1


def test_start_is_tried_and_the_objective_may_change_its_argument():
    def fun(x):
        x -= 1
        return x @ x

    assert_array_equal(minimize_pso(fun, BOX, max_iter=2, x0=[1, 1, 1]).x, 1)


def test_the_objectives_mistakes_come_out():
    with pytest.raises(ZeroDivisionError):
        minimize_pso(lambda x: 1 / 0, BOX)
    with pytest.raises(TypeError, match="NoneType"):
        minimize_pso(lambda x: None, BOX)
    with pytest.raises(ValueError, match="one number for each particle"):
        minimize_pso(np.sum, BOX, vectorized=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(1, 0)]}, "above its upper"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [(0, None)]}, "finite"),
        ({"bounds": []}, "pair"),
        ({"n_particles": 0}, "n_particles"),
        ({"n_particles": 10**9}, "at most"),
        ({"inertia": -1}, "inertia"),
        ({"x0": [9, 9, 9]}, "within the bounds"),
        ({"x0": [0]}, "each dimension"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        minimize_pso(sphere, **{"bounds": BOX, **options})


def test_a_swarm_that_moves_in_pieces_moves_every_particle():
    seen = []

    def fun(points):
        seen.append(points)
        return (points**2).sum(axis=1)

    minimize_pso(fun, [(-1, 1)] * 3, 400_001, 1, None, True, 0)
    assert (seen[0] != seen[1]).all()
    assert np.abs(seen).max() <= 1
