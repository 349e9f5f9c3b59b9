import errno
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


cached = pytest.mark.skipif(numba.config.BOUNDSCHECK, reason="bounds-checked code is not cached")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def hits_of_a_new_kernel(number=21):
    def double(x):
        return 2 * x

    compiled = kernel(double)
    assert compiled(number) == 2 * number
    return sum(compiled.stats.cache_hits.values())


def overwrite_machine_code(content):
    start = len(content) // 8
    return content[:start] + bytes(200) + content[start + 200 :]


@cached
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-20], lambda old: bytes(len(old)), overwrite_machine_code]
)
def test_a_damaged_cache_heals(cache, ending, damage):
    hits_of_a_new_kernel()
    [path] = cache.rglob(f"*.{ending}")
    path.write_bytes(damage(path.read_bytes()))
    assert [hits_of_a_new_kernel(), hits_of_a_new_kernel()] == [0, 1]


@cached
def test_the_code_of_another_signature_is_not_used(cache):
    hits_of_a_new_kernel(21), hits_of_a_new_kernel(0.25)
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert [hits_of_a_new_kernel(0.25), hits_of_a_new_kernel(0.25)] == [0, 1]


@cached
def test_kernels_work_with_a_damaged_cache_on_a_full_disk(cache, monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    hits_of_a_new_kernel()
    next(cache.rglob("*.nbi")).write_bytes(b"damaged")
    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert [hits_of_a_new_kernel(), hits_of_a_new_kernel()] == [0, 0]


@cached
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
