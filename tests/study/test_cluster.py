"""A real scheduler and worker processes, all on loopback."""

import os
import signal
import socket
import sys
import threading
from concurrent.futures import Future

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker

import medfast
from medfast.study import cluster as remote
from medfast.study.executor import Executor, Task
from tests.study.tables import QUICK, hospitals, table, without_times

LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}


def run(**options):
    study = medfast.compare(table(400), "label", models=QUICK, sensitivity=0.9, **options)
    return without_times(study.to_dict())


def test_a_cluster_gives_the_local_scores_also_when_a_worker_is_killed():
    expected = run()
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        with Client(cluster, set_as_default=False) as client:
            pids = list(client.run(os.getpid).values())

        def kill_one(done, _):
            if done > 0.3 and len(pids) == 2:
                os.kill(pids.pop(), signal.SIGKILL)

        assert run(scheduler=cluster.scheduler_address, progress=kill_one) == expected
        assert len(pids) == 1


def one_worker():
    return LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK)


@pytest.mark.parametrize(
    "options",
    [
        {"site": "hospital", "baseline": "x0"},
        {"split_at": "year=2003", "drop": "hospital"},
        {"time": "days", "horizon": 50, "drop": "hospital"},
    ],
    ids=["site", "year", "horizon"],
)
def test_every_scheme_and_outcome_gives_the_local_scores(options):
    frame, rng = hospitals(), np.random.default_rng(0)
    frame["year"] = rng.integers(2000, 2005, len(frame))
    if "time" in options:
        frame["days"] = rng.uniform(1, 200, len(frame)).round()

    def scores(**more):
        study = medfast.compare(frame, "ill", models="blend", **options, **more)
        assert not study.unfinished
        return without_times(study.to_dict())

    with one_worker() as cluster:
        assert scores(scheduler=cluster.scheduler_address) == scores()


def remotely(address, function):
    results = []
    with remote.connect(address) as cluster, Executor(1, cluster) as executor:
        executor.submit([Task(function, (), results.append, remote=True)])
        executor.wait()
    return results[0]


def test_tasks_run_on_the_workers_and_their_errors_come_back():
    with one_worker() as cluster:
        address = cluster.scheduler_address
        assert remotely(address, lambda: get_worker().address).startswith("tcp://127.0.0.1")
        with pytest.raises(medfast.InputError, match=r"failed on the Dask cluster.*no_such_module"):
            remotely(address, lambda: __import__("no_such_module"))


def test_the_last_worker_is_lost_for_good(monkeypatch):
    monkeypatch.setattr(remote, "WORKER_SECONDS", 0.5)
    with (
        one_worker() as cluster,
        pytest.raises(medfast.InputError, match="lost all of its workers"),
    ):
        run(scheduler=cluster.scheduler_address, progress=lambda *_: cluster.scale(0))


def test_a_result_that_is_lost_for_good_is_given_up_when_the_client_closes():
    with one_worker() as cluster, Client(cluster, set_as_default=False) as client:
        lost, local = client.submit(abs, 1, resources={"none has this": 1}), Future()
        fetching = threading.Thread(target=remote.Cluster(client)._fetch, args=(lost, local))
        fetching.daemon = True
        fetching.start()
    assert isinstance(local.exception(timeout=30), medfast.InputError)


def test_the_table_outlives_every_worker_that_held_it():
    with one_worker() as cluster:
        replaced = []

        def replace_worker(*_):
            if not replaced:
                with Client(cluster, set_as_default=False) as client:
                    replaced.extend(client.nthreads())
                    cluster.sync(next(iter(cluster.workers.values())).close)
                cluster.scale(2)

        assert run(scheduler=cluster.scheduler_address, progress=replace_worker) == run()
        assert replaced


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(medfast.InputError, match="cannot reach a Dask scheduler"):
            run(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_scheduler_without_workers(monkeypatch):
    monkeypatch.setattr(remote, "WORKER_SECONDS", 0.3)
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        pytest.raises(medfast.InputError, match="has no workers"),
    ):
        run(scheduler=cluster.scheduler_address)


def test_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(medfast.InputError, match=r"dask\[distributed\]"):
        run(scheduler="unused")
