"""A captured screen, and the helpers that all the capture modules share."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIMEOUT = 180


@dataclass
class Screen:
    name: str  # The picture is NAME.png.
    kind: str
    text: str
    selected: str | None = None


def run(*command: str | Path, **options: Any) -> str:
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options)
    return str(done.stdout)


def ffmpeg(*arguments: str | Path) -> None:
    run("ffmpeg", "-nostdin", "-v", "error", "-y", *arguments)


@contextmanager
def running(*command: str | Path, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, text=True, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_until_stable(read: Callable[[], str], expected: str = "") -> str:
    """Polls `read` until its text contains `expected` and is unchanged for a second."""
    deadline = time.monotonic() + TIMEOUT
    before = None
    while (now := read()) != before or expected not in now or not now.strip():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the screen never settled on {expected!r}: {now[-500:]}")
        before = now
        time.sleep(1)
    return now
