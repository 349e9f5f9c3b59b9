import psutil
import pytest

from cabc_backend.runtime import limits
from cabc_backend.runtime.errors import InputError


@pytest.fixture
def plenty(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 64 * 10**9)


def test_what_users_bring_is_within_the_limits(plenty):
    limits.check_table(500, 2_000_002)
    limits.check_table(100_000, 1000)
    limits.check_items(50_000_000)
    with pytest.raises(InputError, match="limit is 200,000,000"):
        limits.check_items(10**9)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((10, 3_000_000), "2,000,000 features"),
        ((2_000_000, 5), "1,000,000 samples"),
        ((10**5, 10**5), "cells"),
    ],
)
def test_a_shape_past_a_limit_is_refused(plenty, shape, message):
    with pytest.raises(InputError, match=message):
        limits.check_table(*shape)


def test_a_container_limit_counts(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "_CGROUP", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    limits.check_table(100, 100_000)
    (tmp_path / "memory.max").write_text(f"{psutil.Process().memory_info().rss + 10**7}\n")
    with pytest.raises(InputError, match=r"100 rows and 100,000 columns needs about 0\.1 GB"):
        limits.check_table(100, 100_000)
