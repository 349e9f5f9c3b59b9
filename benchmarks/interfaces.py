"""Wall time, CPU time and peak memory of whole jobs as users run them, each in a process of its own.

Run as a module, this file is that process for the Python and node interfaces.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

INTERFACES = ("python", "command", "node")
_NODES = {
    "abc": "abc_analysis",
    "select": "recursive_cabc_selector",
    "rce-ife": "rce_ife_loop",
    "score-clusters": "cluster_scorer",
}
_STEP = {"repetitions": 1, "scoring_splits": 2, "n_trees": 20}
LIGHT = {  # settings that let every shape finish within a minute or so; time is proportional to each of them
    "abc": ("abc", {}),
    "cABC": ("select", {"repetitions": 1, "n_trees": 20, "folds": 2}),
    "RCE-IFE forest": ("rce-ife", _STEP),
    "RCE-IFE SVM": ("rce-ife", _STEP | {"learner": "svm"}),
    "Cluster Scorer forest": ("score-clusters", _STEP),
    "Cluster Scorer SVM": ("score-clusters", _STEP | {"learner": "svm"}),
}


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


def job(interface: str, analysis: str, settings: dict[str, Any], folder: Path) -> list[Any]:
    """The command line of one job on the data in `folder`."""
    roles = {"value": "f0"} if analysis == "abc" else {"target": "class"}
    if interface != "command":
        return [
            sys.executable,
            "-m",
            "benchmarks.interfaces",
            interface,
            analysis,
            json.dumps(roles | settings),
            folder,
        ]
    options = [f"--{name.replace('_', '-')}={value}" for name, value in (roles | settings).items()]
    return [
        sys.executable,
        "-m",
        "cabc_backend",
        analysis,
        folder / "data.parquet",
        *options,
        "--out",
        folder / "out",
        "--overwrite",
    ]


def prepare(shape: str, folder: Path) -> None:
    """Write a shape's data, in another process: a child's peak memory starts at its parent's."""
    subprocess.run([sys.executable, "-m", "benchmarks.interfaces", "write", shape, "{}", folder], check=True)


def whole_jobs(shapes: Iterable[str], interfaces: Iterable[str], defaults: bool, only: Iterable[str] = LIGHT) -> None:
    """Each analysis through each interface. Nodes and commands validate only with `defaults`; Python never does."""
    for shape in shapes:
        with tempfile.TemporaryDirectory() as name:
            prepare(shape, Path(name))
            for label in only:
                analysis, settings = LIGHT[label]
                if defaults:
                    settings = {key: settings[key] for key in settings.keys() & {"learner"}}
                elif analysis != "abc":
                    settings = settings | {"validation": "none"}
                for interface in interfaces:
                    print(
                        f"{shape} | {label} | {interface} | {measure(job(interface, analysis, settings, Path(name)))}",
                        flush=True,
                    )


def start_up() -> None:
    """The help, and a small job with an empty cache of compiled code and then a full one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare("small", folder)
        print("cabc --help:", measure([sys.executable, "-m", "cabc_backend", "--help"]))
        for analysis, settings in (("rce-ife", {"repetitions": 2}), ("select", {"repetitions": 2})):
            for state in ("first ever", "warm"):
                cost = measure(job("command", analysis, settings, folder), NUMBA_CACHE_DIR=str(folder / analysis))
                print(f"cabc {analysis} --repetitions 2, small, {state}: {cost}", flush=True)


def _write(shape: str, settings: dict[str, Any], folder: Path) -> None:
    from pyarrow import parquet

    from benchmarks.data import shaped

    data = shaped(shape)
    np.save(folder / "X.npy", np.ascontiguousarray(data.X))
    np.save(folder / "y.npy", data.y)
    parquet.write_table(data.table(), folder / "data.parquet")


def _python(analysis: str, settings: dict[str, Any], folder: Path) -> None:
    import cabc_backend

    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    settings = {name: value for name, value in settings.items() if name not in ("target", "validation")}
    if analysis == "abc":
        cabc_backend.abc_analysis(X[:, 0])
    elif analysis == "score-clusters":
        cabc_backend.score_clusters(X, y, **settings)
    else:
        (cabc_backend.RCEIFESelector if analysis == "rce-ife" else cabc_backend.RecursiveCABCSelector)(**settings).fit(
            X, y
        )


def _node(analysis: str, settings: dict[str, Any], folder: Path) -> None:
    """Includes what the stand-in for KNIME's Java side spends on writing the input table."""
    from benchmarks.data import Data
    from tests.nodes.host import Host

    host = Host()
    port = host.table(Data(np.load(folder / "X.npy"), np.load(folder / "y.npy")).table())
    host.node(_NODES[analysis], **settings).execute(port)


if __name__ == "__main__":
    {"write": _write, "python": _python, "node": _node}[sys.argv[1]](
        sys.argv[2], json.loads(sys.argv[3]), Path(sys.argv[4])
    )
