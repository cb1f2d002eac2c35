"""Boots a virtual board for the lifetime of a pytest fixture."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pytest

from hil.qemu.rig import QemuRig

Board = TypeVar("Board", bound=QemuRig)


def binary(config: pytest.Config) -> Path:
    file: Path | None = config.getoption("binary")
    if file is None or not file.is_file():
        pytest.exit(f"--binary must name the afterimage binary, not {file}", returncode=4)
    return file


@contextmanager
def booted(config: pytest.Config, boot: Callable[[Path], Board], log: str) -> Iterator[Board]:
    """Calls `boot` with a directory for the board, and saves its console as `log` in `--logs`."""
    # pytest keeps its own temporary directories for several runs, and the board's disk is large.
    with tempfile.TemporaryDirectory(prefix="afterimage-hil-") as directory:
        board = boot(Path(directory))
        try:
            yield board
            board.machine.expect_no_oops()
        finally:
            board.machine.power_off()
            if (logs := config.getoption("logs")) is not None:
                logs.mkdir(parents=True, exist_ok=True)
                shutil.copy(board.machine.console, logs / log)
