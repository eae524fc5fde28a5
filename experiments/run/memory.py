"""How many processes fit in the gigabyte that a run may take, however many cores there are."""

import re
import sys
from pathlib import Path

import psutil

_MB = 2**20
_FOR_WORKERS = 850 * _MB  # the command itself takes the rest, with pandas and matplotlib
_OF_A_FORK = 40 * _MB  # the pages that it comes to write to, and so to copy


def resident() -> int:
    return psutil.Process().memory_info().rss


def _peak_and_libraries() -> tuple[int, int]:
    """The most that this process has held, and the part that others would share with it."""
    memory = psutil.Process().memory_info()._asdict()
    if sys.platform == "win32":
        return memory["peak_wset"], 0
    if sys.platform == "linux":  # where getrusage would start from the parent's peak
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return 1024 * int(kilobytes), memory["shared"]
    import resource  # Windows has none

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 0


def room_for_helpers(forked: bool, resting: int, batch: int) -> int:
    """Each is taken to need what the worker has, and `batch` bytes more for a whole batch."""
    peak, libraries = _peak_and_libraries()
    each = batch + (_OF_A_FORK + peak - resting if forked else peak - libraries)
    return max(0, (_FOR_WORKERS - peak - batch) // each)
