"""Replay a study's tasks on more cores than this machine has.

    python -m bench.many_cores [--cores 16] [--rows 100000]

The study runs with its own queue of tasks, but on a simulated clock. Each task is run alone and
timed. One that is given several cores is timed on one thread and on two, and Amdahl's law gives
its time on more. "Busy" is the part of the cores' time that tasks hold, from the first task's start
to the last one's end. "Speed-up" is against one core, and also counts all that runs outside tasks.
"""

import argparse
import heapq
import itertools
import time
from contextlib import ExitStack
from unittest.mock import patch

import medfast
from bench.data import labelled, synthetic
from medfast.study.executor import CoreQueue, Executor, Task
from medfast.study.thread_limits import thread_limit

TRAINED = ("logistic", "additive", "forest", "boosting", "blend", "mlp")


def timed(task: Task, n_threads: int) -> tuple[object, float]:
    with thread_limit(n_threads):
        start = time.perf_counter()
        return task.function(*task.arguments), time.perf_counter() - start


class Replay(Executor):
    def __init__(self, n_cores: int) -> None:
        super().__init__(1)
        self.queue, self.order = CoreQueue(n_cores), itertools.count()
        self.running: list[tuple[float, int, int, Task, object]] = []
        self.clock = self.held = self.work = self.measuring = 0.0

    def submit(self, tasks, first=False) -> None:
        self.queue.add(list(tasks), first)

    def wait(self, until=lambda: False) -> None:
        while (self.queue.waiting or self.running) and not until():
            for task, n_cores in self.queue.start():
                self._begin(task, n_cores)
            self.clock, _, n_cores, task, result = heapq.heappop(self.running)
            self.queue.n_free += n_cores
            task.on_done(result)

    def _begin(self, task: Task, n_cores: int) -> None:
        result, on_one = timed(task, 1)
        on_two = timed(task, 2)[1] if n_cores > 1 else 0.0
        parallel = min(max(2 * (1 - on_two / on_one), 0), 1)
        seconds = on_one * (1 - parallel + parallel / max(n_cores, 1))
        self.work, self.held = self.work + on_one, self.held + n_cores * seconds
        self.measuring += on_one + on_two
        entry = self.clock + seconds, next(self.order), n_cores, task, result
        heapq.heappush(self.running, entry)


def replay(title: str, job, n_cores: int) -> None:
    executor = Replay(n_cores)
    with ExitStack() as patches:
        for module in ("run", "final_model", "importance"):
            patches.enter_context(patch(f"medfast.study.{module}.Executor", lambda *_: executor))
        start = time.perf_counter()
        job()
        outside = time.perf_counter() - start - executor.measuring
    busy = executor.held / (n_cores * executor.clock)
    speed_up = (executor.work + outside) / (executor.clock + outside)
    cells = (
        f"{executor.work:.1f} | {executor.clock:.2f} | {outside:.2f} | {busy:.0%} | {speed_up:.1f}×"
    )
    print(f"| {title} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, default=16)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    table = labelled(*synthetic(options.rows, 30))
    medfast.compare(table[:300])  # imports
    print(f"\n## A study of {options.rows:,} x 30 on {options.cores} simulated cores\n")
    print(
        f"| job | tasks on 1 core, s | on {options.cores}, s | outside tasks, s | busy | speed-up |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    replay("`compare`", lambda: medfast.compare(table), options.cores)
    for name in TRAINED:
        replay(
            f"`train --model {name}`", lambda m=name: medfast.train(table, model=m), options.cores
        )


if __name__ == "__main__":
    main()
