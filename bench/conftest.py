"""Each test runs once for each of its class's `cells`, and hands its calls to `measure`."""

import json
import math
import statistics
import time

import pytest

#: Seconds. A longer call is timed on the run that is checked, unless it is a process's first.
LONG = 3
#: Seconds to spend on repeating a quick call.
ENOUGH = 0.25


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only each class's `quick` cells")


def pytest_generate_tests(metafunc):
    is_quick = metafunc.config.getoption("--quick")
    cells = getattr(metafunc.cls, "quick", []) if is_quick else metafunc.cls.cells
    metafunc.parametrize("cell", list(cells), ids=str)


def pytest_collection_modifyitems(items):
    for item in items:
        # Peers warn of the few epochs and iterations that cells allow them.
        item.add_marker(pytest.mark.filterwarnings("ignore"))


def seconds(run, check=None, may_fail=False):
    start = time.perf_counter()
    answer = run()
    elapsed = time.perf_counter() - start
    try:
        if check:
            check(answer)
    except AssertionError:
        if not may_fail:
            raise
        return math.inf
    return elapsed


@pytest.fixture(scope="session")
def measured():
    """The cells that this process has timed."""
    return []


@pytest.fixture
def measure(cell, record_property, measured):
    def measure(*settings, check, target=2, memory=None, rounds=None):
        """Time the fastest of a library's settings, of those whose answer passes `check`.

        `target` is how many times faster medfast should be, or None if this is no peer. `memory`
        takes the fastest setting, and gives its megabytes.
        """
        times = [seconds(run, check, may_fail=len(settings) > 1) for run in settings]
        assert min(times) < math.inf, "no setting gives the right answer"
        # A first call may pay for imports, caches and workers, so those that may win run again.
        limit = LONG if measured and not rounds else math.inf
        measured.append(cell)
        if (least := min(times)) < limit:
            again = [took < min(limit, 20 * least) for took in times]
            times = [seconds(s) if a else t for s, a, t in zip(settings, again, times, strict=True)]
        fastest, found = settings[times.index(min(times))], [min(times)]
        rounds = rounds or (1 if found[0] > 1 else min(max(3, int(ENOUGH / found[0])), 500))
        found += [seconds(fastest) for _ in range(rounds - 1)]
        timing = {"seconds": statistics.median(found), "target": target}
        record_property(str(cell), json.dumps(timing | {"peak_mb": memory and memory(fastest)}))

    return measure
