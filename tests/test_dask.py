"""Runs on Dask clusters that the tests start on the loopback interface."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
from click.testing import CliRunner
from pyarrow import csv

from cabc_backend import RCEIFESelector
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.cli.commands import cabc as command
from cabc_backend.jobs.analyse import analyse
from cabc_backend.runtime import dask_cluster
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import supervise
from cabc_backend.settings.analyses import CABCSettings
from tests.test_parallel import RCE_IFE, TABLE, run_all

distributed = pytest.importorskip("distributed")

LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "threads_per_worker": 1,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as local:
        yield local


def test_a_cluster_gives_the_local_result(cluster):
    settings = CABCSettings(target="class", repetitions=1, n_trees=10, outer_folds=2, permutations=19, folds=2)
    local, remote = run_cabc(TABLE, settings), run_cabc(TABLE, settings, scheduler=cluster.scheduler_address)
    assert (remote.tables, remote.summary) == (local.tables, local.summary)


def test_several_tables_run_side_by_side_and_are_told_in_order(cluster, tmp_path, monkeypatch):
    both_begun = threading.Barrier(2, timeout=60)

    def analyse_together(job, *more):
        both_begun.wait()
        return analyse(job, *more)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cabc_backend.cli.runs.analyse", analyse_together)
    csv.write_csv(TABLE, "good.csv")
    csv.write_csv(TABLE.drop_columns("class"), "bad.csv")
    line = "select good.csv bad.csv --target class --repetitions 1 --validation none --scheduler"
    printed = CliRunner().invoke(command, [*line.split(), cluster.scheduler_address]).output
    told = ("== good.csv", "candidate features", "Panel of", "== bad.csv", "no outcome column", "no result for 'bad'")
    assert sorted(told, key=printed.index) == list(told)


def test_the_command_and_the_selectors_take_a_scheduler(cluster, tmp_path):
    csv.write_csv(TABLE, tmp_path / "table.csv")
    options = f"--target class --repetitions 2 --validation none --scheduler {cluster.scheduler_address}".split()
    n_tasks = cluster.scheduler.n_tasks
    outcome = CliRunner().invoke(command, ["rce-ife", str(tmp_path / "table.csv"), "--out", str(tmp_path), *options])
    assert outcome.exit_code == 0
    assert cluster.scheduler.n_tasks > n_tasks

    frame, n_tasks = TABLE.to_pandas(), cluster.scheduler.n_tasks
    selector = RCEIFESelector(repetitions=2, scheduler=cluster.scheduler_address).fit(frame, frame.pop("class"))
    assert cluster.scheduler.n_tasks > n_tasks
    assert set(selector.get_feature_names_out()) == set(json.loads((tmp_path / "run.json").read_text())["panel"])


def test_a_worker_killed_in_mid_run_loses_nothing(cluster):
    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_once(status):
        if victims and 0.1 < status.fraction < 0.9:
            victims.pop().kill()

    remote = run_rce_ife(TABLE, RCE_IFE, scheduler=cluster.scheduler_address, progress=kill_once)
    assert not victims
    assert remote.tables == run_rce_ife(TABLE, RCE_IFE).tables


def test_an_unreachable_scheduler_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr(dask_cluster, "_PATIENCE_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            supervise(int, 1, scheduler=address)


@pytest.mark.parametrize(("lost", "message"), [("workers", "has no worker"), ("scheduler", "was lost")])
def test_losing_the_cluster_gets_a_clear_error(lost, message, impatient):
    with distributed.LocalCluster(n_workers=1, processes=False, **LOOPBACK) as local:
        fault = local.close if lost == "scheduler" else lambda: local.scale(0)
        with pytest.raises(InputError, match=message):
            run_with_fault(local.scheduler_address, fault)


# Starts a scheduler, or a worker if given a scheduler's address, that cannot import one module.
SERVER = """
import asyncio, os, sys
from distributed import Scheduler, Worker

async def serve(missing, address=None):
    sys.modules[missing] = None
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Worker(address, nthreads=1, **local) if address else Scheduler(port=0, **local) as server:
        print(os.getpid(), server.address, flush=True)
        await server.finished()

asyncio.run(serve(*sys.argv[1:]))
"""


@contextmanager
def server(*scheduler, missing="nothing"):
    """A process of its own, which can be frozen, and its address."""
    arguments = [sys.executable, "-c", SERVER, missing, *scheduler]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        pid, address = child.stdout.readline().split()
        process = psutil.Process(int(pid))  # on Windows, the child may only be a launcher
        try:
            yield process, address
        finally:
            process.kill()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(dask_cluster, "_PATIENCE_SECONDS", 2)


def run_with_fault(address, fault):
    faults = [fault]

    def progress(status):
        if faults and status.fraction:
            faults.pop()()

    return supervise(lambda: run_all(time.sleep, 0.05, [()] * 60), 1, progress, address)


@pytest.mark.parametrize("moment", ["on connecting", "in mid-run"])
def test_a_frozen_scheduler_is_named(moment, impatient, monkeypatch):
    with server() as (scheduler, address), server(address):
        if moment == "on connecting":
            connect = distributed.Client

            def connect_and_freeze(*args, **options):
                client = connect(*args, **options)
                scheduler.suspend()
                return client

            monkeypatch.setattr(distributed, "Client", connect_and_freeze)
        with pytest.raises(InputError, match=f"scheduler at {address} has stopped answering"):
            run_with_fault(address, scheduler.suspend)


def test_a_frozen_worker_is_named(impatient):
    with server() as (_, address), server(address) as (worker, _):
        worker.suspend()
        with pytest.raises(InputError, match=r"A Dask worker .* does not answer"):
            supervise(int, 1, scheduler=address)


@pytest.mark.parametrize(
    ("on_scheduler", "on_worker", "message"),
    [
        ("cabc_backend", "nothing", "The Dask scheduler at .* needs version .* and has none"),
        ("nothing", "cabc_backend", "The Dask worker .* needs version .* and has none"),
        ("numba", "numba", "A Dask worker cannot import .*numba"),
    ],
)
def test_a_missing_package_is_named(on_scheduler, on_worker, message):
    with (
        server(missing=on_scheduler) as (_, address),
        server(address, missing=on_worker),
        pytest.raises(InputError, match=message),
    ):
        run_rce_ife(TABLE, RCE_IFE, scheduler=address)


def fill_memory(worker):
    worker.memory_manager.memory_pause_fraction = 1e-6


@pytest.mark.parametrize(("n_workers", "moment"), [(1, "before"), (1, "in mid-run"), (2, "in mid-run")])
def test_a_worker_paused_for_memory_is_named(n_workers, moment, impatient):
    with distributed.LocalCluster(n_workers=n_workers, processes=False, **LOOPBACK) as local:
        if moment == "before":
            fill_memory(local.workers[0])
            while local.scheduler.running:
                time.sleep(0.01)
        with pytest.raises(InputError, match="paused because its memory is nearly full"):
            run_with_fault(local.scheduler_address, lambda: fill_memory(local.workers[0]))
