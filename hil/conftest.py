"""One board serves the whole run. Each scenario finds it with everything working."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from hil.box import Box
from hil.qemu.rig import QemuRig
from hil.rig import Rig


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--binary", type=Path, help="the afterimage binary to install")
    parser.addoption("--logs", type=Path, help="a directory for the board's console log")


@pytest.fixture(scope="session")
def rig(request: pytest.FixtureRequest) -> Iterator[Rig]:
    binary, logs = request.config.getoption("binary"), request.config.getoption("logs")
    if binary is None or not binary.is_file():
        pytest.exit(f"--binary must name the afterimage binary, not {binary}", returncode=4)
    # Not pytest's own, which it keeps for several runs: the board's disk is large.
    with tempfile.TemporaryDirectory(prefix="afterimage-hil-") as directory:
        rig = QemuRig(Path(directory))
        try:
            rig.install(binary)
            yield rig
        finally:
            rig.machine.power_off()
            if logs is not None:
                logs.mkdir(parents=True, exist_ok=True)
                shutil.copy(rig.machine.console, logs)


@pytest.fixture
def box(rig: Rig) -> Iterator[Box]:
    """Also prints the scenario's part of the journal, which so gets into the report."""
    try:
        rig.reset()
        box = Box(rig)
        box.systemctl("start")
        box.await_all_working()
        yield box
    finally:
        journal = rig.shell.run("journalctl -o short-monotonic --cursor-file=/run/hil-cursor")
        print(journal)
    assert "panicked" not in journal
