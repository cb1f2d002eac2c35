"""What every scenario has."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hil.waiting import eventually
from vm.qemu import Guest

from agent import Script


@dataclass(frozen=True)
class Scenario:
    goal: str
    machine: Callable[[Path], list[str]]
    """Writes the guest's files into a folder, and returns QEMU's options."""
    script: Script
    check: Callable[[Guest], None]
    """Raises unless the guest itself says, on its serial port, that the goal was reached."""
    ready: str = ""
    """The work begins when the guest has said this."""
    layout: str = "us"
    confirmations: int = 1
    """How often a task that follows the script must ask its user."""


def said(vm: Guest, pattern: str, since: int = 0) -> str:
    """Waits for `pattern` on the serial port, past the offset `since`, and returns its group."""
    return eventually(f"the guest to say {pattern!r}", lambda: re.search(pattern, vm.serial()[since:]))[1]
