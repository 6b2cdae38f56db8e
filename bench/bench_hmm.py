import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from threadpoolctl import threadpool_limits

import medfast
from bench.data import SEED
from bench.hmm_models import KINDS, N_ITERATIONS, build, dynamax_model, problem, random_parameters
from bench.support import peer

SHAPES = [(600, 5, 4), (2000, 100, 8), (100, 200, 32), (1, 200_000, 4)]
#: The other kinds differ only in their emissions, so two shapes tell as much as four.
CELLS = {
    f"{task} {kind} {shape[0]}x{shape[1]} states {shape[2]}": (task, kind, shape)
    for task in ("fit", "score", "viterbi")
    for kind in KINDS
    for shape in (SHAPES if kind in ("categorical", "gaussian", "full") else SHAPES[::2])
}


def runner(library, task, kind, shape, implementation):
    """The timed call. Its answer is a log-probability, which for a fit is the last iteration's."""
    X, lengths, start = problem(kind, shape)
    options = {"implementation": implementation}
    model = build(library, kind, start, **options)
    return {
        "fit": lambda: build(library, kind, start, **options).fit(X, lengths).monitor_.history[-1],
        "score": lambda: model.score(X, lengths),
        "viterbi": lambda: model.decode(X, lengths)[0],
    }[task]


def checker(task, kind, shape, rtol=1e-9):
    expected = runner(medfast, task, kind, shape, "log")()
    return lambda answer: np.testing.assert_allclose(answer, expected, rtol=rtol)


class TestRecursions:
    """Hidden Markov models.

    Cells are sequences x steps. A fit is ten Baum–Welch iterations from the same start values.
    Values have three dimensions and counts of categories four; `gaussian` has diagonal covariances,
    and a mixture two Gaussians for each state. dynamax runs in float32, on one batch of all
    sequences, compiled beforehand. A fit should be 20× hmmlearn, or 5× on one sequence.
    """

    cells = CELLS
    quick = tuple(f"{task} full 100x200 states 32" for task in ("fit", "score", "viterbi"))

    def test_medfast(self, measure, cell):
        task, kind, shape = CELLS[cell]
        measure(runner(medfast, task, kind, shape, "scaling"), check=checker(task, kind, shape))

    def test_hmmlearn(self, measure, cell):
        task, kind, shape = CELLS[cell]
        run = runner(peer("hmmlearn.hmm"), task, kind, shape, "scaling")
        target = 2 if task != "fit" else 20 if shape[0] > 1 else 5
        with threadpool_limits(1, "blas"):  # whose threads only slow its tiny products
            measure(run, check=checker(task, kind, shape), target=target)

    def test_dynamax(self, measure, cell):
        task, kind, shape = CELLS[cell]
        jax = peer("jax")
        if task == "fit" and kind in ("spherical", "full mixture") and shape != SHAPES[0]:
            pytest.skip("dynamax takes minutes for this, or does not end")
        X, _, start = problem(kind, shape)
        model, parameters, properties = dynamax_model(kind, start)
        parameters = jax.tree.map(jax.numpy.asarray, parameters)
        batch = X.reshape(*shape[:2], *[1] * (kind == "multinomial"), -1)

        def each(method):
            return jax.jit(lambda values, batch: jax.vmap(lambda one: method(values, one))(batch))

        def fit(values, batch):
            return model.fit_em(values, properties, batch, num_iters=N_ITERATIONS, verbose=False)

        score = each(model.marginal_log_prob)
        compiled = {"fit": jax.jit(fit), "score": score, "viterbi": each(model.most_likely_states)}[
            task
        ]

        def run():
            return jax.block_until_ready(compiled(parameters, batch))

        def check(answer):
            if task == "viterbi":  # it gives the path alone
                expected = build(medfast, kind, start).predict(X, np.full(shape[0], shape[1]))
                assert np.mean(np.ravel(answer) == expected) > 0.95
            else:
                check_value(np.sum(answer if task == "score" else score(answer[0], batch)))

        check_value = checker(task, kind, shape, rtol=0.02)
        run()
        measure(run, check=check)


N_STATES, N_ASKED = 4, 100
SEQUENCES = {
    "100x10, 2 classes": (100, 10, 2),
    "1000x20, 3 classes": (1000, 20, 3),
    "1000x20, 20 classes": (1000, 20, 20),
}
TABLES = {
    "100x21": (100, 21, 3),
    "1000x21": (1000, 21, 3),
    "10000x21": (10_000, 21, 3),
    "600x5000": (600, 5000, 3),
    "1000x21, 20 classes": (1000, 21, 20),
}


def posteriors(library, kind, shape):
    X, lengths, start = problem(kind, shape)
    model = build(library, kind, start, implementation="scaling")
    expected = build(medfast, kind, start, implementation="log").predict_proba(X, lengths)
    return (
        lambda: model.predict_proba(X, lengths),
        lambda found: np.testing.assert_allclose(found, expected, atol=1e-8),
    )


def sample(library, kind, n_steps):
    model = build(library, kind, random_parameters(kind, N_STATES, 0))

    def check(states):
        shares = np.bincount(states, minlength=N_STATES) / n_steps
        np.testing.assert_allclose(shares, model.get_stationary_distribution(), atol=0.1)

    return lambda: model.sample(n_steps, random_state=0)[1], check


def one_model_per_class(library, kind, sequences, y):
    """The classes of the first sequences."""
    options = {
        "n_iter": N_ITERATIONS,
        "tol": -np.inf,
        "implementation": "scaling",
        "random_state": 0,
    }
    if kind == "categorical":
        options |= {"n_features": sequences.max() + 1, "emissionprob_prior": 1.05}
    make = library.CategoricalHMM if kind == "categorical" else library.GaussianHMM
    classes, sizes = np.unique(y, return_counts=True)
    scores = []
    for label, size in zip(classes, sizes, strict=True):
        model = make(N_STATES, **options)
        model.fit(np.concatenate(sequences[y == label]), np.full(size, sequences.shape[1]))
        scores.append([model.score(one) + np.log(size) for one in sequences[:N_ASKED]])
    return classes[np.argmax(scores, axis=0)]


def better_than_chance(y):
    def check(predicted):
        assert (predicted == y[:N_ASKED]).mean() > 1 / len(np.unique(y))

    return check


def classify_sequences(library, kind, shape):
    n_sequences, length, n_classes = shape
    sources = [build(medfast, kind, random_parameters(kind, N_STATES, k)) for k in range(n_classes)]
    y = np.arange(n_sequences) % n_classes
    listed = [sources[label].sample(length, random_state=row)[0] for row, label in enumerate(y)]
    model = medfast.HMMClassifier(
        N_STATES, n_iter=N_ITERATIONS, tol=-np.inf, n_init=1, random_state=0
    )

    def run():
        if library is medfast:
            return model.fit(listed, y).predict(listed[:N_ASKED])
        return one_model_per_class(library, kind, np.array(listed), y)

    return run, better_than_chance(y)


def classify_table(library, kind, shape):
    n_rows, n_columns, n_classes = shape
    rng, y = np.random.default_rng(SEED), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_columns)) + 2 * rng.normal(size=(n_classes, n_columns))[y]
    model = medfast.FisherHMMClassifier(10, N_STATES, n_iter=N_ITERATIONS, n_init=1, random_state=0)

    def run():
        if library is medfast:
            return model.fit(X, y).predict(X[:N_ASKED])
        best = SelectKBest(k=10).fit_transform(X, y)
        symbols = 2 * np.arange(10) + (best > np.median(best, axis=0))
        return one_model_per_class(library, kind, symbols[..., None], y)

    return run, better_than_chance(y)


USES = {
    **{
        f"posteriors {kind} {shape[0]}x{shape[1]} states {shape[2]}": (posteriors, kind, shape)
        for kind in ("categorical", "gaussian")
        for shape in [(600, 5, 4), (1, 200_000, 4)]
    },
    **{f"sample {kind} 2000 steps": (sample, kind, 2000) for kind in ("categorical", "gaussian")},
    **{
        f"HMMClassifier {kind} {name}": (classify_sequences, kind, shape)
        for kind in ("categorical", "gaussian")
        for name, shape in SEQUENCES.items()
    },
    **{
        f"FisherHMMClassifier {name}": (classify_table, "categorical", shape)
        for name, shape in TABLES.items()
    },
}


def measure_cell(measure, library, cell):
    task, kind, size = USES[cell]
    run, check = task(library, kind, size)
    measure(run, check=check, target=1)


class TestUses:
    """Posteriors, sampling and classifying with HMMs.

    A classifier is fitted and predicts 100 sequences or rows. Its peer is one hmmlearn model per
    class, and both run ten iterations with four states. On a table, the peer's sequences are the
    ten columns with the best F, cut at their medians. medfast must not be slower.
    """

    cells = USES

    def test_medfast(self, measure, cell):
        measure_cell(measure, medfast, cell)

    def test_hmmlearn(self, measure, cell):
        measure_cell(measure, peer("hmmlearn.hmm"), cell)
