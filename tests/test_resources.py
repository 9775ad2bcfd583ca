import pytest

from simmap import TooLargeError
from simmap._core import resources


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(membership, files):
        for name, text in {"own": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    return make


def test_caps_on_a_parent_group_apply(container):
    container(
        "0::/job/step",
        {
            "job/step/memory.max": "max",
            "job/step/memory.current": "10",
            "job/step/cpu.max": "max 100000",
            "job/memory.max": "200000000",
            "job/memory.current": "150000000",
            "job/memory.stat": "anon 1\ninactive_file 50000000",
            "job/cpu.max": "250000 100000",
        },
    )
    assert resources.cpu_quota.__wrapped__() == 3
    with pytest.raises(TooLargeError, match="A map needs 120 MB of memory, and 100 MB"):
        resources.require_memory(120e6, "A map")


def test_caps_of_version_1_groups_apply(container):
    container(
        "4:memory:/box\n1:cpu,cpuacct:/box",
        {
            "memory/memory.limit_in_bytes": "90000000",
            "memory/memory.usage_in_bytes": "10000000",
            "cpu,cpuacct/cpu.cfs_quota_us": "200000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    )
    assert (resources.available_memory(), resources.cpu_quota.__wrapped__()) == (80_000_000, 2)


def test_files_cached_by_a_version_1_child_group_count_as_free(container):
    container(
        "4:memory:/job/step",
        {
            "memory/job/memory.limit_in_bytes": "900",
            "memory/job/memory.usage_in_bytes": "890",
            "memory/job/memory.stat": "active_file 0\ntotal_inactive_file 500\ntotal_active_file 7",
        },
    )
    assert resources.available_memory() == 517
