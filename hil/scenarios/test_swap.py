"""The screen stays out of swap where the control group allows swap, as on Raspberry Pi OS."""

import re
from collections.abc import Iterator

import pytest

from hil import pictures
from hil.box import Box
from hil.qemu.rig import QemuRig

DROP_IN = "/run/systemd/system/afterimage.service.d/swap.conf"
GROUP = "/sys/fs/cgroup/system.slice/afterimage.service"


@pytest.fixture
def swapping(virtual: QemuRig, box: Box) -> Iterator[QemuRig]:
    virtual.shell.run("fallocate -l 128M /swap && chmod 600 /swap && mkswap /swap && swapon /swap")
    yield virtual
    box.systemctl("stop")
    virtual.shell.run(f"swapoff /swap && rm -f /swap {DROP_IN} && systemctl daemon-reload")


def kilobytes_under_pressure(rig: QemuRig, box: Box, limits: str) -> dict[str, int]:
    """Runs the service with these limits, has the kernel reclaim all it can, and sums its pages."""
    drop_in = f"[Service]\nMemorySwapMax=infinity\n{limits}"
    rig.shell.run(f"install -D /dev/stdin {DROP_IN} && systemctl daemon-reload", drop_in.encode())
    box.systemctl("restart")
    box.show_and_wait(pictures.message("Nothing of this may reach the disk"))
    # The write fails once there is nothing left to reclaim.
    rig.shell.succeeds(f"echo 100M >{GROUP}/memory.reclaim")
    sums = rig.shell.run(f"cat /proc/{box.unit_property('MainPID')}/smaps_rollup")
    return {name: int(size) for name, size in re.findall(r"(\w+):\s+(\d+) kB", sums)}


def test_the_unit_locks_what_is_resident_and_no_more(swapping: QemuRig, box: Box) -> None:
    pages = kilobytes_under_pressure(swapping, box, "")
    assert box.status()["memory"]["swap_guard"] == "locked"
    assert pages["Swap"] == 0
    assert pages["Anonymous"] <= pages["Locked"] <= pages["Rss"]
    assert pages["Rss"] * 1024 < box.status()["memory"]["max_bytes"] / 2


def test_with_a_users_limit_it_runs_unlocked_and_the_doctor_says_so(
    swapping: QemuRig, box: Box
) -> None:
    pages = kilobytes_under_pressure(swapping, box, "LimitMEMLOCK=8M")
    assert box.status()["memory"]["swap_guard"] == "absent"
    assert pages["Swap"] > 0
    assert "could not lock its memory" in swapping.shell.run("afterimage doctor")
