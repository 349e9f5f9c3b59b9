import json
import socket
import threading
import time

import pytest
from click.testing import CliRunner
from pyarrow import csv

from cabc_backend import RCEIFESelector
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.cli.commands import cabc as command
from cabc_backend.runtime import dask_cluster, parallel
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.parallel import spread, supervise
from cabc_backend.settings.analyses import CABCSettings, RCEIFESettings
from tests.synthetic import planted, table_of

TABLE = table_of(*planted(40, 30))
LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "threads_per_worker": 1,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
RCE_IFE = RCEIFESettings(target="class", repetitions=40, validation_repetitions=2, n_trees=20, scoring_splits=3)


def run_all(function, data, tasks):
    parallel.advance(1.0, "Working")
    return spread(function, data, tasks)


def endless(data):
    parallel.advance(0.8)
    while True:
        parallel.pause(0.625)
        time.sleep(0.001)


def test_cancelling_stops_running_tasks_and_leaves_no_thread():
    seen, before = [], threading.active_count()

    def progress(status):
        seen.append((status, threading.current_thread()))
        return status.seconds_left is not None

    with pytest.raises(Cancelled):
        supervise(lambda: run_all(endless, None, [()] * 4), 2, progress)
    assert threading.active_count() == before
    assert seen[-1][0].fraction == 0.25
    assert "s left" in str(seen[-1][0])
    assert {thread for _, thread in seen} == {threading.current_thread()}


@pytest.mark.parametrize("protocol", ["recommended", "published"])
def test_progress_moves_within_the_first_level_of_a_long_run(protocol):
    settings = CABCSettings(target="class", protocol=protocol, repetitions=2000, n_trees=1000)
    with pytest.raises(Cancelled):  # minutes before any level would end
        run_cabc(TABLE, settings, progress=lambda status: status.fraction > 0)


def test_one_failing_task_ends_the_others():
    with pytest.raises(ZeroDivisionError):
        supervise(lambda: run_all(lambda data, task: task(data), 1, [(endless,), (lambda data: data / 0,)]), 2)


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_tasks_can_spread_work_in_turn(n_threads):
    def tree(_, depth, number):
        return sum(spread(tree, None, [(depth - 1, 3 * number + child) for child in range(3)])) if depth else number

    assert supervise(lambda: tree(None, 4, 0), n_threads) == sum(range(81))


def test_idle_threads_take_over_part_of_a_task():
    both_running = threading.Barrier(2, timeout=20)

    def lone_task(_):
        return spread(lambda barrier: barrier.wait(), both_running, [(), ()])

    assert sorted(supervise(lambda: spread(lone_task, None, [()]), 2)[0]) == [0, 1]


def test_progress_rises_to_one():
    fractions = []
    run_rce_ife(TABLE, RCE_IFE, progress=lambda status: fractions.append(status.fraction))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=2, **LOOPBACK) as local:
        yield local


def test_a_cluster_gives_the_local_result(cluster):
    settings = CABCSettings(target="class", repetitions=1, n_trees=10, outer_folds=2, permutations=19, folds=2)
    local, remote = run_cabc(TABLE, settings), run_cabc(TABLE, settings, scheduler=cluster.scheduler_address)
    assert (remote.tables, remote.summary) == (local.tables, local.summary)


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
    import psutil

    victims = [psutil.Process(cluster.workers[0].pid)]

    def kill_once(status):
        if victims and 0.1 < status.fraction < 0.9:
            victims.pop().kill()

    remote = run_rce_ife(TABLE, RCE_IFE, scheduler=cluster.scheduler_address, progress=kill_once)
    assert not victims
    assert remote.tables == run_rce_ife(TABLE, RCE_IFE).tables


def test_an_unreachable_scheduler_gets_a_clear_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(dask_cluster, "_PATIENCE_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"):
            supervise(int, 1, scheduler=address)


@pytest.mark.parametrize(("lost", "message"), [("workers", "has no worker"), ("scheduler", "was lost")])
def test_losing_the_cluster_gets_a_clear_error(lost, message, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(dask_cluster, "_PATIENCE_SECONDS", 1)
    with distributed.LocalCluster(n_workers=1, processes=False, **LOOPBACK) as local:
        faults = [local.close if lost == "scheduler" else lambda: local.scale(0)]

        def progress(status):
            if faults and status.fraction:
                faults.pop()()

        with pytest.raises(InputError, match=message):
            supervise(lambda: run_all(time.sleep, 0.05, [()] * 100), 1, progress, local.scheduler_address)
