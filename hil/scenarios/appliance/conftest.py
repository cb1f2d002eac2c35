"""Fixtures that share one card. Each scenario starts with the box up, in a slot marked good."""

import uuid
from collections.abc import Iterator
from functools import partial

import pytest

from hil.qemu import session
from hil.qemu.appliance import Appliance


@pytest.fixture(scope="package")
def flashed_appliance(request: pytest.FixtureRequest) -> Iterator[Appliance]:
    if request.config.getoption("rig", None):
        pytest.skip("it rewrites the card while the board is off, which needs the virtual board")
    boot = partial(Appliance, binary=session.binary(request.config))
    with session.booted(request.config, boot, "console-appliance.log") as appliance:
        yield appliance


@pytest.fixture
def appliance(flashed_appliance: Appliance) -> Iterator[Appliance]:
    if not flashed_appliance.machine.running:
        flashed_appliance.cut_power()
    try:
        flashed_appliance.await_good_slot()
        yield flashed_appliance
    finally:
        print(
            flashed_appliance.shell.run(
                "journalctl -o short-monotonic --cursor-file=/run/hil-cursor"
            )
        )


@pytest.fixture
def memory(appliance: Appliance) -> str:
    """Saves a memory, and returns its text."""
    text = f"The spare key is in drawer {uuid.uuid4()}"
    appliance.cli("tool", "save_memory", f"text={text}")
    return text
