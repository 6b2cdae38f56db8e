import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import medfast

LEVELS = ["baseline", "avx2", "avx512"]
ISA = medfast.info()["isa"]
LOWER = LEVELS[: LEVELS.index(ISA)] if ISA in LEVELS else []


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )


def test_kernels_pass_their_tests_at_every_lower_level():
    for isa in LOWER:
        chosen = python("-c", "import medfast; print(medfast.info()['isa'])", MEDFAST_ISA=isa)
        assert chosen.stdout.strip() == isa
        run = python("-m", "pytest", "-q", "-m", "every_isa", MEDFAST_ISA=isa)
        assert run.returncode == 0, run.stdout[-4000:]


def test_the_level_can_be_set_after_the_import(monkeypatch):
    monkeypatch.delenv("MEDFAST_ISA", raising=False)
    script = "import os, medfast; os.environ['MEDFAST_ISA'] = 'baseline'; print(medfast.info())"
    assert re.search("baseline|neon", python("-c", script).stdout)


def test_an_unknown_level_is_an_error():
    run = python("-m", "medfast", "info", MEDFAST_ISA="sse9")
    assert run.stderr.startswith("medfast: MEDFAST_ISA is 'sse9'")
    assert run.returncode == 2


@pytest.mark.skipif(sys.platform != "linux", reason="OpenMP and affinity masks are sure only here")
@pytest.mark.parametrize(
    "limit",
    [
        "os.environ['OMP_NUM_THREADS'] = '1'",
        "import medfast; os.environ['OMP_NUM_THREADS'] = '1'",
        "os.environ['OMP_THREAD_LIMIT'] = '1'",
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "import medfast, threadpoolctl; threadpoolctl.threadpool_limits(1)",
        "import medfast; medfast.info(); os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "import medfast, threadpoolctl; medfast.info(); threadpoolctl.threadpool_limits(1)",
    ],
)
def test_thread_limits_are_obeyed(limit):
    run = python("-c", f"import os; {limit}; import medfast; print(medfast.info()['threads'])")
    assert run.stdout.strip() == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_a_bound_worker_has_a_core_of_its_own():
    script = """
import os, numpy, medfast
X, model = numpy.random.default_rng(0).random((50_000, 8)), medfast.KNNClassifier(n_threads=2)
before = set(os.listdir("/proc/self/task"))
model.fit(X, X[:, 0] > 0.5).predict(X)
for task in set(os.listdir("/proc/self/task")) - before:
    print(len(os.sched_getaffinity(int(task)) | os.sched_getaffinity(0)))
"""
    run = python("-c", script, OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert run.stdout.split() == [str(min(2, len(os.sched_getaffinity(0))))], run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_the_thread_limit_also_binds_an_explicit_count():
    script = """
import os, numpy, medfast
X, model = numpy.random.default_rng(0).random((20_000, 8)), medfast.KNNClassifier(n_threads=8)
before = len(os.listdir("/proc/self/task"))
model.fit(X, X[:, 0] > 0.5).predict(X)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert python("-c", script, OMP_THREAD_LIMIT="3").stdout.strip() == "2"


def test_the_main_threads_limit_reaches_other_threads_and_theirs_stay_their_own():
    def threads():
        return medfast.info()["threads"]

    usual = threads()
    with ThreadPoolExecutor(1) as pool:
        with threadpool_limits(1):
            assert pool.submit(threads).result() == 1
        assert pool.submit(threads).result() == usual
        pool.submit(threadpool_limits, 1, "openmp").result()
        assert (pool.submit(threads).result(), threads()) == (1, usual)


@pytest.mark.skipif(sys.platform != "linux", reason="asks GCC's OpenMP")
@pytest.mark.parametrize(
    ("variables", "count"),
    [({}, "5000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "passive"}, "0")],
)
def test_idle_workers_soon_sleep_unless_the_user_chooses(variables, count):
    script = "import os, medfast; print(os.environ.get('GOMP_SPINCOUNT'))"
    run = python("-c", script, OMP_DISPLAY_ENV="verbose", **variables)
    assert f"GOMP_SPINCOUNT = '{count}'" in run.stderr
    assert run.stdout.strip() == str(variables.get("GOMP_SPINCOUNT"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_under_a_memory_cap_threads_are_given_up_and_then_comes_memory_error():
    script = """
import resource, numpy, medfast
X = numpy.random.default_rng(0).random((50_000, 8))
small, large = X[:3000], numpy.tile(X, (40, 1))
model = medfast.KNNClassifier(1, n_threads=16)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**23, -1))
labels = small[:, 0] > 0.5
print((model.fit(small, labels).predict(small) == labels).mean())
model.fit(large, large[:, 0] > 0.5)
"""
    run = python("-c", script)
    assert run.stdout.strip() == "1.0"
    assert "MemoryError" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize("order", [1, -1])
def test_other_openmp_libraries_share_the_process(order):
    uses = [
        "import medfast; found.append(medfast.KNNClassifier(1).fit(X, y).predict(X))",
        "from sklearn.neighbors import KNeighborsClassifier as K\n"
        "found.append(K(1).fit(X, y).predict(X))",
        "import lightgbm; found.append(lightgbm.LGBMClassifier(verbose=-1).fit(X, y).predict(X))",
        "import faiss; found.append(y[faiss.knn(X, X, 1)[1][:, 0]])",
    ][::order]
    setup = "import numpy; X = numpy.random.default_rng(0).random((2000, 16)); y = X[:, 0] > 0.5"
    check = "assert all((labels == y).mean() > 0.99 for labels in found)"
    run = python("-c", "\n".join([setup, "found = []", *uses, *uses, check]))
    assert run.returncode == 0, run.stderr


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, medfast.cli; print(*sys.modules)").stdout.split()
    assert "medfast.cli" in loaded
    assert not {"numpy", "pandas", "sklearn", "matplotlib", "rich"} & set(loaded)
