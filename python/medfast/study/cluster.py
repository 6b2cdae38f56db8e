"""A Dask cluster as a place to run tasks."""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import medfast
from medfast.errors import InputError
from medfast.study.thread_limits import thread_limit

CONNECT_SECONDS = 4
WORKER_SECONDS = 10
_CHECK_SECONDS = 0.5
_LOST = "the connection to the Dask scheduler was lost"


class Cluster:
    """Dask repeats a dead worker's tasks by itself. This adds the errors where it would wait."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._futures: set[Any] = set()  # Dask forgets a task whose future is dropped
        self._checked = self._saw_workers = time.monotonic()

    def share(self, value: object) -> Any:
        """A future of `value`. Unlike scattered data, it outlives every worker that held it."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run a call on one of a worker's threads."""
        remote = self._client.submit(_on_one_thread, function, *arguments, pure=False)
        local: Future[Any] = Future()
        self._futures.add(remote)
        remote.add_done_callback(partial(self._fetch, local=local))
        return local

    def check(self) -> None:
        """Raise an error if the tasks that are waiting will never run."""
        if (now := time.monotonic()) - self._checked < _CHECK_SECONDS:
            return
        if self._client.status != "running":
            raise InputError(_LOST)
        try:
            workers = self._client.nthreads()
        except (OSError, CancelledError):
            raise InputError(_LOST) from None
        self._checked = now
        if workers:
            self._saw_workers = now
        elif now - self._saw_workers > WORKER_SECONDS:
            raise InputError("the Dask cluster has lost all of its workers")

    def _fetch(self, remote: Any, local: Future[Any]) -> None:
        # This waits if the result's worker has died since, so it must not run on the caller's
        # thread, which has to `check` meanwhile.
        try:
            local.set_result(self._result(remote))
        except Exception as error:
            reason = " ".join(str(error).split())
            failed = (
                f"a task failed on the Dask cluster ({type(error).__name__}: {reason}). The "
                f"scheduler and every worker need medfast {medfast.__version__} and enough memory."
            )
            local.set_exception(InputError(failed if self._client.status == "running" else _LOST))
        self._futures.discard(remote)

    def _result(self, remote: Any) -> Any:
        """An endless wait would outlast the client, and hold the one thread of Dask's callbacks."""
        seconds = _CHECK_SECONDS
        while True:
            try:
                return remote.result(timeout=seconds)
            except TimeoutError:
                if remote.status == "error" or self._client.status != "running":
                    raise
                seconds *= 2  # a large result may simply be slow


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """The cluster of the Dask scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask: pip install "dask[distributed]"') from None
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        _check_versions(client)
        yield Cluster(client)


def _check_versions(client: Any) -> None:
    # A lambda is sent by value, so it also runs, and fails, where medfast is not installed.
    found = client.run(lambda: __import__("medfast").__version__, on_error="return")
    for worker, version in found.items():
        if version != medfast.__version__ and not isinstance(version, OSError):
            raise InputError(f"worker {worker} needs medfast {medfast.__version__}, not: {version}")


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    with thread_limit(1):
        return function(*arguments)
