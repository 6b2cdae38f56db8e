import threading
import time

import pytest

from medfast import _core
from medfast.cancellation import checkpoint
from medfast.study.executor import CoreQueue, Executor, Task


def sizes(costs, n_cores):
    queue = CoreQueue(n_cores)
    queue.add([Task(print, (), print, cost) for cost in costs])
    return [size for _, size in queue.start()]


def test_few_tasks_share_all_cores_by_their_cost():
    assert sorted(sizes([1] * 5, 16)) == [3, 3, 3, 3, 4]
    assert sizes([3, 1], 8) == sizes([1, 3], 8) == [6, 2]
    assert sizes([0, 0, 1, 1], 8) == [0, 0, 4, 4]


def test_many_tasks_take_a_core_each():
    assert sizes([1] * 80, 16) == [1] * 16


def test_a_task_s_native_calls_use_the_cores_that_it_was_given():
    n_cores = _core.default_threads()
    with Executor(n_cores) as executor:
        assert executor.map(_core.default_threads, [()]) == [n_cores]
        assert executor.map(_core.default_threads, [()] * 4 * n_cores)[:n_cores] == [1] * n_cores


def test_a_failed_task_is_an_error_and_stops_the_others():
    started, ended = threading.Event(), threading.Event()

    def work(fails):
        if fails:
            started.wait()
            raise OSError("broken")
        try:
            started.set()
            while True:
                checkpoint()
                time.sleep(0.001)
        finally:
            ended.set()

    with pytest.raises(OSError, match="broken"), Executor(2) as executor:
        executor.map(work, [(False,), (True,)])
    assert ended.is_set()
