"""Waiting for a condition, which is how scenarios keep in step with a board of any speed."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 180.0
"""Only a failure waits this long, so it is sized for emulation on a busy machine."""


def eventually(what: str, probe: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T:
    """Calls `probe` until it gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return found
