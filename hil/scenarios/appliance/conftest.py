"""One card serves all these scenarios. Each finds the box up, in a slot that is marked good."""

import uuid
from collections.abc import Iterator
from functools import partial

import pytest

from hil.qemu import session
from hil.qemu.appliance import Appliance


@pytest.fixture(scope="package")
def flashed(request: pytest.FixtureRequest) -> Iterator[Appliance]:
    if request.config.getoption("rig", None):
        pytest.skip("it rewrites the card while the board is off, which needs the virtual board")
    boot = partial(Appliance, binary=session.binary(request.config))
    with session.booted(request.config, boot, "console-appliance.log") as appliance:
        yield appliance


@pytest.fixture
def appliance(flashed: Appliance) -> Iterator[Appliance]:
    if not flashed.machine.running:
        flashed.cut_power()
    try:
        flashed.await_good_slot()
        yield flashed
    finally:
        print(flashed.shell.run("journalctl -o short-monotonic --cursor-file=/run/hil-cursor"))


@pytest.fixture
def memory(appliance: Appliance) -> str:
    """Something that the owner has stored."""
    text = f"The spare key is in drawer {uuid.uuid4()}"
    appliance.cli("tool", "save_memory", f"text={text}")
    return text
