"""How much memory and processor time this process may use, a container's caps included."""

from functools import cache
from math import ceil
from pathlib import Path

from simmap._core.errors import TooLargeError
from simmap._core.wording import size_text

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# Asking the system costs more than a small job does.
ALWAYS_FITS = 32 * 2**20


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _numbers(*paths: Path) -> list[int]:
    """The files' non-negative numbers; "max" and -1, which mean no limit, drop out."""
    return [int(word) for path in paths for word in _words(path) if word.isdigit()]


def _cgroup_folders(controller: str) -> list[Path]:
    """This process's control group and those above it, since a limit on any of them applies."""
    folders = []
    for line in _words(OWN_CGROUPS):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            folders += [CGROUP_ROOT / controllers / part for part in (own, *own.parents)]
    return folders


@cache
def cpu_quota() -> int | None:
    """The cores' worth of time that the process is granted, if it is capped."""
    quotas = [
        _numbers(folder / "cpu.max", folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")
        for folder in _cgroup_folders("cpu")
    ]
    return min((ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2), default=None)


def available_memory() -> int:
    """The bytes that the process can still take."""
    import psutil

    room = psutil.virtual_memory().available
    for folder in _cgroup_folders("memory"):
        limit = _numbers(folder / "memory.max", folder / "memory.limit_in_bytes")
        used = _numbers(folder / "memory.current", folder / "memory.usage_in_bytes")
        if limit and used:
            words = _words(folder / "memory.stat")
            stat = dict(zip(words[::2], words[1::2], strict=True))
            # Cached files count as used, but the system drops them on demand.
            # In version 1, only the totals take in the groups below, such as a job's steps.
            kinds = "inactive_file", "active_file"
            cached = sum(int(stat.get(f"total_{kind}", stat.get(kind, 0))) for kind in kinds)
            room = min(room, max(limit[0] - used[0] + cached, 0))
    return int(room)


def require_memory(n_bytes: float, what: str, way_out: str = "") -> None:
    """Refuse a job that cannot fit, before any of it is allocated."""
    if n_bytes > ALWAYS_FITS and n_bytes > (room := available_memory()):
        raise TooLargeError(
            f"{what} needs {size_text(n_bytes)} of memory, "
            f"and {size_text(room)} is available. {way_out}".strip()
        )
