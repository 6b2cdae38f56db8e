"""Fixtures: `measure` checks an answer and then times it; others lower the instruction set."""

import ctypes
import math
import re
import sys
import time
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_features__

import medfast


def pytest_configure(config):
    config.addinivalue_line("markers", "target(ratio): how many times faster medfast should be")
    config.addinivalue_line("markers", "context: shown beside medfast, but not a peer")


def seconds(run, check, may_fail=False):
    start = time.perf_counter()
    answer = run()
    elapsed = time.perf_counter() - start
    try:
        check(answer)
    except AssertionError:
        if not may_fail:
            raise
        return math.inf
    return elapsed


def peak_megabytes(run):
    """How far a call makes the process grow, as Linux counts it."""

    def high_water_mark():
        return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # lowers the mark to the present size
    before = high_water_mark()
    run()
    return high_water_mark() - before


def use_isa(isa, monkeypatch):
    monkeypatch.setenv("MEDFAST_ISA", isa)
    assert medfast.info()["isa"] in (isa, "neon"), "this needs a process of its own"


@pytest.fixture
def baseline(monkeypatch):
    use_isa("baseline", monkeypatch)


@pytest.fixture
def avx2(monkeypatch):
    if not __cpu_features__.get("AVX512_SKX"):
        pytest.skip("the first column is already the best that this processor has")
    use_isa("avx2", monkeypatch)


@pytest.fixture
def measure(benchmark, request):
    """measure(run, ..., check=f): time the fastest of a library's settings, each checked by f."""

    def measure(*settings, check, memory=False):
        # A peer's setting that gives a wrong answer is passed over, if another is right.
        first = [seconds(run, check, may_fail=len(settings) > 1) for run in settings]
        assert min(first) < math.inf, "no setting gives the right answer"
        # A first call may pay for imports and caches, so quick settings get a second chance.
        best = [
            min(took, seconds(run, check)) if took < 1 else took
            for took, run in zip(first, settings, strict=True)
        ]
        target = request.node.get_closest_marker("target")
        benchmark.extra_info["target"] = target.args[0] if target else 2
        benchmark.extra_info["peer"] = request.node.get_closest_marker("context") is None
        took = min(best)
        rounds = 1 if took > 2 else min(max(3, int(0.4 / took)), 500)
        fastest = settings[best.index(took)]
        benchmark.pedantic(fastest, rounds=rounds)
        if memory and sys.platform == "linux":
            benchmark.extra_info["peak_mb"] = peak_megabytes(fastest)

    return measure
