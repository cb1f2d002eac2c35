"""Fixtures that share one board for the whole run, and reset it before each scenario."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from hil.box import Box
from hil.physical import settings
from hil.physical.bench import BenchError
from hil.physical.rig import PhysicalRig
from hil.qemu import session
from hil.qemu.rig import QemuRig
from hil.rig import Rig
from hil.shell import CommandError


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--binary", type=Path, help="the afterimage binary to install")
    parser.addoption("--arm64-binary", type=Path, help="its arm64 build, for an arm64 guest")
    parser.addoption("--logs", type=Path, help="a directory for the board's console log")
    parser.addoption("--rig", type=Path, help="a rig file, to test a real board as it is")
    parser.addoption("--cuts", type=int, default=0, help="how often to cut the power during writes")


@pytest.fixture(scope="session")
def rig(request: pytest.FixtureRequest) -> Rig:
    return request.getfixturevalue("board" if request.config.getoption("rig") else "virtual")


@pytest.fixture(scope="session")
def board(request: pytest.FixtureRequest) -> Iterator[PhysicalRig]:
    if (file := request.config.getoption("rig")) is None:
        pytest.skip("it needs a real board: make hil RIG=FILE")
    with tempfile.TemporaryDirectory(prefix="afterimage-hil-") as directory, ExitStack() as stack:
        try:
            rig = stack.enter_context(PhysicalRig(settings.load(file), Path(directory)).connected())
        except (settings.RigFileError, BenchError, CommandError) as error:
            pytest.exit(str(error), returncode=4)
        yield rig


@pytest.fixture(scope="session")
def virtual(request: pytest.FixtureRequest) -> Iterator[QemuRig]:
    if request.config.getoption("rig"):
        pytest.skip("it needs the virtual board")
    binary = session.binary(request.config)
    with session.booted(request.config, QemuRig, "console.log") as rig:
        rig.install(binary)
        yield rig


@pytest.fixture
def box(rig: Rig) -> Iterator[Box]:
    """Yields a working box, and then prints the scenario's part of the journal for the report."""
    try:
        rig.reset()
        box = Box(rig)
        box.systemctl("start")
        box.await_all_ready()
        yield box
    finally:
        journal = rig.shell.run("journalctl -o short-monotonic --cursor-file=/run/hil-cursor")
        print(journal)
    assert "panicked" not in journal
