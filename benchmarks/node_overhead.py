"""What RCE-IFE Loop costs in KNIME's Python code, beyond the backend's own time, as tables get wider.

    python -m benchmarks.node_overhead [--widths 5000 50000] [--plain 50000]

The node is configured and executed through KNIME's launcher (see tests/nodes/host.py) on 100 samples. Its
overhead is the CPU time of both calls, less that of the analysis and the report. "Plain" is the same with
KNIME's own conversion functions put back. Java's time, and that of calls to Java, come on top in KNIME.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from cabc_backend import report
from cabc_backend.analyses import rce_ife
from tests.nodes.host import Host

N_SAMPLES = 100
WIDTHS = (5_000, 20_000, 50_000, 150_000, 485_000)
QUICK = {"target": "class", "repetitions": 1, "validation": "none", "n_trees": 10, "n_jobs": 1}


def inputs(host: Host, width: int, features_in_rows: bool) -> list[Any]:
    """The node's input ports for random features."""
    values = np.random.default_rng(0).normal(size=(width, N_SAMPLES))
    features, samples = [f"cg{i:08}" for i in range(width)], [f"S{i}" for i in range(N_SAMPLES)]
    labels = ["case", "control"] * (N_SAMPLES // 2)
    if features_in_rows:
        tables = [
            {"probe": features, **dict(zip(samples, values.T, strict=True))},
            {"id": samples, "class": labels},
        ]
    else:
        tables = [{**dict(zip(features, values, strict=True)), "class": labels}]
    return [host.table(pa.table(columns)) for columns in tables]


def overhead(host: Host, ports: list[Any]) -> float:
    """The CPU seconds that one run of the node spends outside the backend."""
    in_backend = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            began = time.process_time()
            result = function(*arguments, **options)
            in_backend.append(time.process_time() - began)
            return result

        return call

    node = host.node("rce_ife_loop", **QUICK)
    with (
        patch.object(rce_ife, "run_rce_ife", timed(rce_ife.run_rce_ife)),
        patch.object(report, "render", timed(report.render)),
    ):
        began = time.process_time()
        node.execute(*ports)
        return time.process_time() - began - sum(in_backend)


@contextmanager
def plain_knime() -> Iterator[None]:
    """Undo the extension's replacements."""
    from knime._arrow import _table, _types

    with ExitStack() as stack:
        for owner, name in (
            (_table, "_convert_arrow_schema_to_knime"),
            (_types, "wrap_primitive_arrays"),
            (_types.LogicalTypeExtensionType, "__arrow_ext_deserialize__"),
        ):
            stack.enter_context(patch.object(owner, name, getattr(owner, name).__wrapped__))
        yield


def main() -> None:
    """Print a row per width."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", type=int, nargs="+", default=WIDTHS)
    parser.add_argument("--plain", type=int, nargs="*", default=[5_000, 50_000], help="widths to compare at")
    options = parser.parse_args()
    host = Host()
    overhead(host, inputs(host, 200, False))  # imports and compiled code
    print("| Features | Overhead (s) | Per feature (µs) | Plain (s) | Ratio | With features in rows (s) |")
    print("|---" * 6 + "|")
    for width in options.widths:
        ports = inputs(host, width, False)
        ours, compared = overhead(host, ports), " | "
        if width in options.plain:
            with plain_knime():
                plain = overhead(host, ports)
            compared = f"{plain:.1f} | {plain / ours:.0f}x"
        transposed = overhead(host, inputs(host, width, True))
        print(
            f"| {width:,} | {ours:.2f} | {1e6 * ours / width:.0f} | {compared} | {transposed:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
