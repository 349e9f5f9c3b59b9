import itertools
import threading
import time

import pytest

from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.runtime import parallel
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.parallel import spread, supervise
from cabc_backend.settings.analyses import CABCSettings, RCEIFESettings
from tests.synthetic import planted, table_of

TABLE = table_of(*planted(40, 30))
RCE_IFE = RCEIFESettings(
    target="class", outer_repeats=1, repetitions=40, validation_repetitions=2, n_trees=20, scoring_splits=3
)


def run_all(function, data, tasks):
    parallel.advance(1.0, "Working")
    return spread(function, data, tasks)


def endless(data):
    parallel.advance(0.8)
    for turn in itertools.count():
        parallel.pause(0.625 - 0.1 / (1 + turn))
        time.sleep(0.001)


def test_cancelling_stops_running_tasks_and_leaves_no_thread():
    seen, before = [], threading.active_count()

    def progress(status):
        seen.append((status, threading.current_thread()))
        return status.seconds_left is not None

    with pytest.raises(Cancelled):
        supervise(lambda: run_all(endless, None, [()] * 4), 2, progress)
    assert threading.active_count() == before
    assert seen[-1][0].fraction == pytest.approx(0.25, abs=1e-3)
    assert " left" in str(seen[-1][0])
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
