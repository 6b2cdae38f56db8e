import logging

import numpy as np

from bench.data import SEED
from bench.support import peer

N_PARTICLES, N_AXES, N_ITERATIONS, LIMIT = 50, 30, 1000, 5.12


def sphere(x):
    return (x * x).sum(axis=-1)


def rastrigin(x):
    return (x * x - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=-1)


# Each with a value that any working swarm gets below; a random point scores 260 and 550.
OBJECTIVES = {"sphere": (sphere, 1), "rastrigin": (rastrigin, 200), "scalar-sphere": (sphere, 1)}


def checker(cell):
    def check(value):
        assert 0 <= value < OBJECTIVES[cell][1]

    return check


def minimize(fun, cell):
    from medfast import minimize_pso

    bounds, vectorized = [(-LIMIT, LIMIT)] * N_AXES, "scalar" not in cell
    return minimize_pso(fun, bounds, N_PARTICLES, N_ITERATIONS, None, vectorized, SEED).fun


def on_swarm(cell):
    fun = OBJECTIVES[cell][0]
    return (lambda swarm: np.array([fun(x) for x in swarm])) if "scalar" in cell else fun


class TestSwarm:
    """Particle swarm.

    50 particles in 30 dimensions make 1,000 moves on a NumPy objective, which takes the whole swarm
    or, in the `scalar` cell, one point. `objective` is the time of medfast's calls to it alone.
    Where that is nearly all the time, medfast must not be slower; on the sphere the target is 3×
    pyswarms.
    """

    cells, quick = OBJECTIVES, ("sphere",)

    def test_medfast(self, measure, cell):
        measure(lambda: minimize(OBJECTIVES[cell][0], cell), check=checker(cell))

    def test_pyswarms(self, measure, cell):
        GlobalBestPSO = peer("pyswarms.single").GlobalBestPSO
        logging.disable()

        def run(walls):
            np.random.seed(SEED)  # noqa: NPY002 (pyswarms draws from the global state)
            bounds = np.full(N_AXES, -LIMIT), np.full(N_AXES, LIMIT)
            options = {"w": 0.729, "c1": 1.494, "c2": 1.494}
            swarm = GlobalBestPSO(N_PARTICLES, N_AXES, options, bounds, bh_strategy=walls)
            return swarm.optimize(on_swarm(cell), N_ITERATIONS, verbose=False)[0]

        settings = lambda: run("periodic"), lambda: run("intermediate")
        measure(*settings, check=checker(cell), target=3 if cell == "sphere" else 1)

    def test_pygmo(self, measure, cell):
        pygmo = peer("pygmo")
        fun = OBJECTIVES[cell][0]

        class Problem:
            def fitness(self, x):
                return [fun(x)]

            def batch_fitness(self, flat):
                return fun(flat.reshape(-1, N_AXES))

            def get_bounds(self):
                return [-LIMIT] * N_AXES, [LIMIT] * N_AXES

        def run():
            swarm = pygmo.pso_gen(gen=N_ITERATIONS, neighb_type=1, seed=SEED)
            if "scalar" not in cell:
                swarm.set_bfe(pygmo.bfe(pygmo.member_bfe()))
            population = pygmo.population(Problem(), N_PARTICLES, seed=SEED)
            return pygmo.algorithm(swarm).evolve(population).champion_f[0]

        measure(run, check=checker(cell), target=2 if cell == "sphere" else 1)

    def test_objective(self, measure, cell):
        fun, seen = OBJECTIVES[cell][0], []
        minimize(lambda x: seen.append(x) or fun(x), cell)
        measure(lambda: [fun(x) for x in seen][-1].min(), check=checker(cell), target=None)
