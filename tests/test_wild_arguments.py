"""No argument crashes or hangs the interpreter. The calls run in a process with capped memory."""

import contextlib
import inspect
import signal
import subprocess
import sys
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.utils.validation import has_fit_parameter

import medfast
from tests.estimators import ESTIMATORS, answers, configured, noisy_table

HUGE = [10**9, 2**63, 1e308, np.inf, (10**5, 10**5)]
VALUES = [*HUGE, 0, -1, 1e-320, np.nan, None, "text", [], object()]
X, y = noisy_table(30, 4)
# Settings under which other code reads the parameters.
VARIANTS = {
    "cosine knn": medfast.KNNClassifier(metric="cosine"),
    "lbfgs": medfast.MLPClassifier(4, solver="lbfgs"),
    "tied hmm": configured(ESTIMATORS["gaussian hmm"], covariance_type="tied"),
    "spherical mixture": configured(ESTIMATORS["mixture hmm"], covariance_type="spherical"),
}


def fit_and_answer(estimator, X=X, y=y, **parameters):
    return answers(configured(estimator, **parameters).fit(X, y), X)


def fit_with_weights(estimator, weight=1):
    weights = np.ones(len(y), dtype=object)
    weights[0] = weight
    return answers(configured(estimator).fit(X, y, sample_weight=weights), X)


def add_batch(estimator, X=X, y=y, **arguments):
    model = configured(estimator).partial_fit(*noisy_table(30, 4), classes=[0, 1, 2])
    return model.partial_fit(X, y, **arguments).predict_proba(X)


def fit_cox(X=X, time=X[:, 0] ** 2, event=y > 0, competing=None, groups=None, by=1, **parameters):
    model = medfast.CoxModel(**parameters).fit(X, time, event, competing=competing, groups=groups)
    return model.predict_risk(X, by)


def calls():
    """Each function under test, with the names of its arguments."""
    for name, estimator in (ESTIMATORS | VARIANTS).items():
        quick = configured(estimator, random_state=0, max_iter=3, n_iter=3)
        yield name, partial(fit_and_answer, quick), ["X", "y", *quick.get_params()]
        if has_fit_parameter(quick, "sample_weight"):
            yield name, partial(fit_with_weights, quick), ["weight"]
        if hasattr(quick, "partial_fit"):
            yield name, partial(add_batch, quick), ["X", "y", "classes", "sample_weight"]
    search = medfast.PSOSearchCV(
        medfast.SVMClassifier(), {"C": (1, 9)}, n_particles=2, max_iter=1, cv=2
    )
    # A huge n_jobs would really ask for that many processes.
    yield (
        "search",
        partial(fit_and_answer, search),
        search.get_params(deep=False).keys() - {"n_jobs"},
    )
    follow_up = ["X", "time", "event", "competing", "groups", "by"]
    yield "cox", fit_cox, [*follow_up, *medfast.CoxModel().get_params()]
    hmm = medfast.GaussianHMM(2, random_state=0).fit(X)
    counts = np.c_[y, 9 - y]
    for call in (
        partial(hmm.sample),
        partial(medfast.PoissonHMM(2, random_state=0).fit(counts).sample),
        partial(medfast.MultinomialHMM(2, 9, random_state=0).fit(counts).sample),
        partial(hmm.decode, X=X),
        partial(medfast.GaussianHMM(2).fit, X=X),
        partial(medfast.KNNClassifier().fit(X, y).kneighbors, X=X),
        partial(medfast.KNNClassifier().fit(X, y).kneighbors_graph, X=X),
        partial(medfast.minimize_pso, fun=np.sum, bounds=[(0, 1)], max_iter=3),
    ):
        yield call.func.__name__, call, inspect.signature(call).parameters


def attempt(call, excuses):
    """A call may raise one of the excuses, or be long if it then answers Ctrl-C."""
    start = time.thread_time()
    with contextlib.suppress(KeyboardInterrupt, *excuses):
        signal.setitimer(signal.ITIMER_PROF, 0.03)
        try:
            found = call()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        assert not isinstance(found, np.ndarray) or np.isfinite(found).all()
    assert time.thread_time() - start < 2


def leave_memory(n_bytes):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + n_bytes, -1))


def try_everything():
    warnings.simplefilter("ignore")
    cases, large = list(calls()), noisy_table(200_000, 20)
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    resource.setrlimit(resource.RLIMIT_CPU, (120, -1))
    leave_memory(2**30)
    for name, call, arguments in cases:
        for argument, value in product(arguments, VALUES):
            print(name, argument, value, flush=True)
            attempt(partial(call, **{argument: value}), [ValueError, TypeError, MemoryError])
    for name, estimator in ESTIMATORS.items():
        print(name, "without memory", flush=True)
        leave_memory(2**23)
        attempt(partial(fit_and_answer, estimator, *large), [MemoryError])
    print("done")


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_a_wild_argument_or_lack_of_memory_is_an_exception_at_worst():
    run = subprocess.run(
        [sys.executable, "-m", "tests.test_wild_arguments"],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert run.stdout.splitlines()[-1:] == ["done"], run.stderr[-2000:]


if __name__ == "__main__":
    import resource

    try_everything()
