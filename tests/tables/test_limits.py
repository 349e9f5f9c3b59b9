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


V2 = ("", "memory.max", "memory.current", "inactive_file", "max")
V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", 2**63 - 4096)


@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job 7", "slurm/job 7/step"])
@pytest.mark.parametrize(("membership", "version"), [("0::/{}", V2), ("5:cpu,cpuacct:/\n4:memory:/{}\n0::/", V1)])
def test_the_limit_of_any_enclosing_cgroup_counts_with_what_is_used(
    membership, version, limited, monkeypatch, tmp_path
):
    root, limit, usage, cached, unlimited = version
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    limits.check_table(100, 100_000)  # as where there are no cgroups
    (tmp_path / "own").write_text(membership.format("slurm/job 7/step/hidden") + "\n")
    for group in ["", "slurm", "slurm/job 7", "slurm/job 7/step"]:
        folder = tmp_path / root / group
        folder.mkdir(exist_ok=True)
        (folder / limit).write_text(f"{unlimited}\n")
        (folder / usage).write_text("7990000000\n")
        (folder / "memory.stat").write_text(f"shmem 5\n{cached} 20000000\n")
    limits.check_table(100, 100_000)
    (tmp_path / root / limited / limit).write_text("8000000000\n")
    assert limits.free_memory() == 30_000_000
    with pytest.raises(InputError, match=r"100 rows and 100,000 columns needs about 0\.1 GB"):
        limits.check_table(100, 100_000)
