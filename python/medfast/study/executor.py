"""Running a study's tasks, on this machine's threads or on a Dask cluster.

Threads cost nothing to start, and the core releases the GIL. A task is given its cores as it
starts: one while many tasks wait, and more when there are too few tasks to fill the machine.
"""

import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from medfast.cancellation import Cancelled, polling
from medfast.study.cluster import Cluster
from medfast.study.thread_limits import thread_limit

_POLL_SECONDS = 0.05  # a wait without a timeout cannot be interrupted on every platform


@dataclass(frozen=True, eq=False)
class Task:
    """A call, and what to do with its result on the thread that waits for it.

    `cost` is its time beside the other tasks'. A `remote` one runs on the cluster if there is one.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    on_done: Callable[[Any], object]
    cost: float = 1
    remote: bool = False


class CoreQueue:
    """Tasks that wait for cores."""

    def __init__(self, n_cores: int) -> None:
        self.n_free = n_cores
        self.waiting: deque[Task] = deque()
        self._cost = 0.0

    def add(self, tasks: list[Task], first: bool = False) -> None:
        """Queue tasks in their order, unless they are so few that the longest decides the end."""
        if len(tasks) <= 2 * self.n_free:
            tasks = sorted(tasks, key=lambda task: (task.cost > 0, -task.cost))
        if first:
            self.waiting.extendleft(reversed(tasks))
        else:
            self.waiting.extend(tasks)
        self._cost += sum(task.cost for task in tasks)

    def start(self) -> Iterator[tuple[Task, int]]:
        """The tasks that can start now, each with its part, by cost, of the free cores.

        One of no cost holds none: that core would stand idle for as long as the others run.
        """
        while self.waiting and self.n_free:
            task = self.waiting.popleft()
            n_cores = 0
            if task.cost:
                fraction = task.cost / max(self._cost, task.cost)
                n_cores = max(math.floor(self.n_free * fraction + 0.5), 1)
            self.n_free, self._cost = self.n_free - n_cores, self._cost - task.cost
            yield task, n_cores


class Executor:
    """Runs tasks in a `CoreQueue`'s order. Leaving its block closes it."""

    def __init__(self, n_threads: int, cluster: Cluster | None = None) -> None:
        self._cluster = cluster
        self._pool = ThreadPoolExecutor(n_threads, "medfast")
        self._queue, self._lock = CoreQueue(n_threads), threading.Lock()
        self._done: queue.SimpleQueue[tuple[Task, Future[Any]]] = queue.SimpleQueue()
        self._n_pending, self._is_closed = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop every task, and wait for those of this machine to end."""
        with self._lock:
            self._is_closed = True
            self._queue.waiting.clear()
        self._pool.shutdown()

    def share(self, value: object) -> Any:
        """What to pass to remote tasks for `value`, so that each worker is sent it only once."""
        return value if self._cluster is None else self._cluster.share(value)

    def submit(self, tasks: Iterable[Task], first: bool = False) -> None:
        """Add tasks after those that wait, or else `first`."""
        with self._lock:
            local = []
            for task in tasks:
                self._n_pending += 1
                if task.remote and self._cluster is not None:
                    future = self._cluster.submit(task.function, *task.arguments)
                    future.add_done_callback(partial(self._report, task))
                else:
                    local.append(task)
            self._queue.add(local, first)
            self._start()

    def wait(self, until: Callable[[], bool] = lambda: False) -> None:
        """Hand each result to its task's `on_done`, which may submit more.

        This ends when no task is left, or `until` says so. A task's exception is raised here.
        """
        while self._n_pending and not until():
            try:
                task, future = self._done.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self._cluster is not None:
                    self._cluster.check()
            else:
                self._n_pending -= 1
                task.on_done(future.result())

    def map(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> list[Any]:
        """The results of `function` on each tuple of arguments, run on this machine."""
        results: dict[int, Any] = {}
        self.submit(
            Task(function, arguments, partial(results.__setitem__, index))
            for index, arguments in enumerate(calls)
        )
        self.wait()
        return [results[index] for index in range(len(results))]

    def _report(self, task: Task, future: Future[Any]) -> None:
        self._done.put((task, future))

    def _start(self) -> None:
        for task, n_cores in self._queue.start():
            future = self._pool.submit(self._run, task, n_cores)
            future.add_done_callback(partial(self._report, task))

    def _run(self, task: Task, n_cores: int) -> Any:
        try:
            with thread_limit(max(n_cores, 1)), polling(self._check_open):
                return task.function(*task.arguments)
        finally:
            # The next task starts from here, and does not wait for the caller to get the GIL.
            with self._lock:
                self._queue.n_free += n_cores
                self._start()

    def _check_open(self) -> None:
        if self._is_closed:
            raise Cancelled("interrupted")
