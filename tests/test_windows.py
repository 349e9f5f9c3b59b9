"""What goes wrong on Windows alone, held to on every platform."""

import re
from pathlib import Path

import pyarrow as pa
import pytest

from cabc_backend.tables.cells import filled

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("value", "gap"), [(7, -1), (True, False), ("a", "")])
def test_just_the_null_cells_are_filled(value, gap):
    for at in range(70):
        cells = pa.chunked_array([[value] * at + [None] + [value] * (69 - at)])
        assert filled(cells, gap).to_pylist() == [value] * at + [gap] + [value] * (69 - at)


def test_nothing_calls_the_arrow_function_that_fills_the_wrong_cells():
    sources = [path for folder in ("cabc_backend", "src") for path in (ROOT / folder).rglob("*.py")]
    callers = [path.name for path in sources if re.search(rb"\b(fill_null|coalesce)\(", path.read_bytes())]
    assert sources and not callers, "use tables.cells.filled"
