"""What the service takes of the machine, and the caps that its systemd unit puts on that."""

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
MOST_MEBIBYTES = int(re.findall(r"^MemoryMax=(\d+)M$", UNIT, re.MULTILINE)[0])
MOST_THREADS = int(re.findall(r"^TasksMax=(\d+)$", UNIT, re.MULTILINE)[0])

_parents: dict[int, int] = {}
_parents_lock = Lock()


class Usage(NamedTuple):
    mebibytes: float = 0
    """What the kernel could not reclaim: the heap, the stacks, and files that exist only in memory."""
    threads: int = 0
    descriptors: int = 0
    sockets: int = 0

    @staticmethod
    def of(pid: int) -> "Usage":
        """With its descendants. Nothing, if it has gone."""
        try:
            parts = [_alone(pid), *map(Usage.of, _children(pid))]
        except (OSError, KeyError):
            return Usage()
        return Usage(*map(sum, zip(*parts, strict=True)))

    def at_least(self, other: "Usage") -> "Usage":
        return Usage._make(map(max, self, other))

    def is_within_caps(self) -> bool:
        return self.mebibytes <= MOST_MEBIBYTES and self.threads <= MOST_THREADS


def numbers(pid: int, file: str) -> dict[str, int]:
    lines = re.findall(r"^(\w+):\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return {name: int(value) for name, value in lines}


def accepted(port: int) -> int:
    """The connections that a listener has taken. One that waits in the kernel's queue has no inode."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(row[1].endswith(f":{port:04X}") and row[3] == ESTABLISHED and row[9] != "0" for row in rows)


def cpu_seconds(pid: int) -> float:
    """By the clock whose id clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def _alone(pid: int) -> Usage:
    status, targets, in_memory = numbers(pid, "status"), [], 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(str(descriptor.readlink()))
            in_memory += descriptor.stat().st_size if targets[-1].startswith("/memfd:") else 0
    resident = (status["RssAnon"] + status["RssShmem"]) * 1024
    sockets = sum(target.startswith("socket:") for target in targets)
    return Usage((resident + in_memory) / MIB, status["Threads"], len(targets), sockets)


def _children(pid: int) -> list[int]:
    """But for one that has yet to execute its own program, and still shares its parent's memory."""
    with _parents_lock:
        living = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        for gone in _parents.keys() - living:
            del _parents[gone]
        for new in living - _parents.keys():
            with suppress(OSError):
                _parents[new] = numbers(new, "status")["PPid"]
        children = [child for child, parent in _parents.items() if parent == pid]
    return [child for child in children if _command(child) != _command(pid)]


def _command(pid: int) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    return b""
