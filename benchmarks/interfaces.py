"""Wall time, CPU time and peak memory of whole jobs through each interface, each in a process of its own.

Run as a module, this file is that process for the Python and node interfaces.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

INTERFACES = ("python", "command", "node")
SIZES = {"small": (100, 300), "large": (300, 20_000)}


class Job(NamedTuple):
    """A command, with default settings, on one of the `studies`."""

    command: str
    study: str


JOBS = {
    "classes": Job("select", "plain"),
    "continuous": Job("select", "continuous"),
    "survival": Job("select", "survival"),
    "counts": Job("select", "depth"),
    "added-value": Job("select", "clinical"),
    "rce-ife": Job("rce-ife", "plain"),
    "rce-ife-continuous": Job("rce-ife", "continuous"),
    "rce-ife-survival": Job("rce-ife", "survival"),
    "clusters": Job("score-clusters", "plain"),
    "predict": Job("predict", "plain"),
}
_NODES = {"select": "recursive_cabc_selector", "rce-ife": "rce_ife_loop", "score-clusters": "cluster_scorer"}
_METHODS = {"select": "cabc", "rce-ife": "rce-ife", "score-clusters": "clusters"}
_ROLES = {"survival": {"event": "event"}, "clinical": {"always_keep": ["test"]}}


def measure(command: Sequence[Any], **environment: str) -> str:
    """Run a command to its end and say what it cost."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=os.environ | environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{wall:.2f} s wall, {cpu:.2f} s CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def command_line(interface: str, job: Job, folder: Path) -> list[Any]:
    """For one job on the data in `folder`."""
    if interface != "command":
        return [sys.executable, "-m", "benchmarks.interfaces", interface, *job, folder]
    arguments = [folder / "training", folder / "data.parquet"]
    if job.command != "predict":
        roles = {"survival": ["--event=event"], "clinical": ["--always-keep=test"]}.get(job.study, [])
        arguments = [folder / "data.parquet", "--target=outcome", *roles]
    return [sys.executable, "-m", "cabc_backend", job.command, *arguments, "--out", folder / "out", "--overwrite"]


def prepare(job: Job, size: str, folder: Path) -> None:
    """Write the data, in another process: a child's peak memory starts at its parent's."""
    subprocess.run([sys.executable, "-m", "benchmarks.interfaces", size, *job, folder], check=True)


def whole_jobs(jobs: Iterable[str], sizes: Iterable[str], interfaces: Iterable[str]) -> None:
    for name in jobs:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                prepare(JOBS[name], size, Path(folder))
                for interface in interfaces:
                    cost = measure(command_line(interface, JOBS[name], Path(folder)))
                    print(f"{name} | {size} | {interface} | {cost}", flush=True)


def start_up() -> None:
    """The help, and a small job with an empty cache of compiled code and then a full one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(JOBS["classes"], "small", folder)
        print("cabc --help:", measure([sys.executable, "-m", "cabc_backend", "--help"]))
        for state in ("first ever", "warm"):
            cost = measure(command_line("command", JOBS["classes"], folder), NUMBA_CACHE_DIR=str(folder / "cache"))
            print(f"cabc select, small, {state}: {cost}", flush=True)


def _write(size: str, job: Job, folder: Path) -> None:
    import numpy as np
    from pyarrow import parquet

    from benchmarks import studies

    study, shifts = getattr(studies, job.study), np.array([1.2, 1.0, 0.8, 0.6, 0.5])
    parquet.write_table(study(*SIZES[size], shifts, np.random.default_rng(7)), folder / "data.parquet")
    if job.command == "predict":
        from cabc_backend import select_features

        training = study(*SIZES[size], shifts, np.random.default_rng(8))
        select_features(training, "outcome", validation="none").save(folder / "training")


def _python(job: Job, folder: Path) -> None:
    from pyarrow import parquet

    from cabc_backend import load_model, select_features

    table = parquet.read_table(folder / "data.parquet")
    if job.command == "predict":
        load_model(folder / "training" / "model.json").validate(table)
    else:
        select_features(table, "outcome", method=_METHODS[job.command], **_ROLES.get(job.study, {}))


def _node(job: Job, folder: Path) -> None:
    """Includes what the stand-in for KNIME's Java side spends on writing the input table."""
    from pyarrow import parquet

    from tests.nodes.host import Host

    host = Host()
    table = host.table(parquet.read_table(folder / "data.parquet"))
    if job.command == "predict":
        host.node("panel_predictor").execute(_selection_port(folder), table)
    else:
        host.node(_NODES[job.command], target="outcome", **_ROLES.get(job.study, {})).execute(table)


def _selection_port(folder: Path) -> Any:
    from cabc_backend.prediction.model_file import from_json, selection_of
    from tests.nodes.host import selection_port

    selection, path = selection_of(from_json((folder / "training" / "model.json").read_bytes())), folder / "port"
    path.write_text(selection.to_json(), encoding="utf-8")
    spec = {"id": "org.cabc.feature_selection.selection", "data": {"selection": selection.without_model().to_json()}}
    return selection_port(spec, str(path))


if __name__ == "__main__":
    task, command, study, folder = sys.argv[1:]
    if task in SIZES:
        _write(task, Job(command, study), Path(folder))
    else:
        {"python": _python, "node": _node}[task](Job(command, study), Path(folder))
