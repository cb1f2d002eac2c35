"""Measures the service's resource usage, and reads the limits in its systemd unit."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

MIB = 1 << 20
ESTABLISHED = "01"
UNIT = (Path(__file__).parents[2] / "systemd/afterimage.service").read_text()
MAX_MEBIBYTES = int(re.findall(r"^MemoryMax=(\d+)M$", UNIT, re.MULTILINE)[0])
MAX_THREADS = int(re.findall(r"^TasksMax=(\d+)$", UNIT, re.MULTILINE)[0])

_parents: dict[int, int] = {}
_parents_lock = Lock()


class Usage(NamedTuple):
    mebibytes: float = 0
    """Memory that the kernel cannot reclaim: the heap, the stacks and memfd files."""
    threads: int = 0
    descriptors: int = 0
    sockets: int = 0

    @staticmethod
    def of_process(pid: int) -> "Usage":
        """Returns the usage of a process and its descendants, or zero if it has exited."""
        try:
            parts = [_own_usage(pid), *map(Usage.of_process, _children(pid))]
        except (OSError, KeyError):
            return Usage()
        return Usage(*map(sum, zip(*parts, strict=True)))

    def max_with(self, other: "Usage") -> "Usage":
        return Usage._make(map(max, self, other))

    def is_within_limits(self) -> bool:
        return self.mebibytes <= MAX_MEBIBYTES and self.threads <= MAX_THREADS


def proc_counters(pid: int, file: str) -> dict[str, int]:
    lines = re.findall(r"^(\w+):\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return {name: int(value) for name, value in lines}


def accepted_connections(port: int) -> int:
    """Counts the connections that a listener has accepted. One in the backlog has no inode."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(row[1].endswith(f":{port:04X}") and row[3] == ESTABLISHED and row[9] != "0" for row in rows)


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, whose id is computed as clock_getcpuclockid(3) does."""
    return time.clock_gettime(~pid << 3 | 2)


def _own_usage(pid: int) -> Usage:
    status = proc_counters(pid, "status")
    targets = []
    in_memory = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(str(descriptor.readlink()))
            in_memory += descriptor.stat().st_size if targets[-1].startswith("/memfd:") else 0
    resident = (status["RssAnon"] + status["RssShmem"]) * 1024
    sockets = sum(target.startswith("socket:") for target in targets)
    return Usage((resident + in_memory) / MIB, status["Threads"], len(targets), sockets)


def _children(pid: int) -> list[int]:
    """Lists the children, except any that has yet to exec and shares its parent's memory."""
    with _parents_lock:
        live_pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        for exited in _parents.keys() - live_pids:
            del _parents[exited]
        for new in live_pids - _parents.keys():
            with suppress(OSError):
                _parents[new] = proc_counters(new, "status")["PPid"]
        children = [child for child, parent in _parents.items() if parent == pid]
    return [child for child in children if _command(child) != _command(pid)]


def _command(pid: int) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""
