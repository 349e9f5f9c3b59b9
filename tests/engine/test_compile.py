import os
import subprocess
import sys

import numba
import pytest
from numba.core import caching

from cabc_backend.engine.compile import kernel

RANK = """
import numpy as np
from cabc_backend.engine import slots as matrix
matrix.build_matrix(np.eye(3), np.arange(3), 3)
print(sum(matrix._assign_slots.stats.cache_hits.values()))
"""


@pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="bounds-checked code is not cached")
def test_a_second_process_loads_the_compiled_code(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    hits = [subprocess.check_output([sys.executable, "-c", RANK], env=environment, text=True) for _ in range(2)]
    assert [int(count) for count in hits] == [0, 1]


def test_kernels_work_where_nothing_is_writable(monkeypatch):
    def refuse(locator):
        raise PermissionError

    def double(x):
        return 2 * x

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(double, cache=True)
    assert kernel(double)(21) == 42
