"""Polls for a condition, so that scenarios work on a board of any speed."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

WAIT_TIMEOUT = 180.0
"""The timeout in seconds. Only a failure waits this long, so it suits a slow emulator."""


def eventually(what: str, probe: Callable[[], T | None], seconds: float = WAIT_TIMEOUT) -> T:
    """Calls `probe` until it returns a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    interval = 0.02
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(interval)
        interval = min(interval * 1.5, 0.5)
    return found
