"""The service works without each of its devices."""

import pytest

from hil import pictures
from hil.box import Box
from hil.qemu.rig import QemuRig
from hil.rig import Device, Rig
from hil.waiting import eventually

PARTS = {
    Device.CAPTURE: {"screen"},
    Device.SOUND: {"microphone", "speaker"},
    Device.GPIO: {"button", "light"},
    Device.USB: {"keyboard", "pointer"},
}

SLOW_RULE = "/run/udev/rules.d/00-slow.rules"


def start_without(device: Device, rig: Rig, box: Box) -> None:
    box.systemctl("stop")
    assert box.unit_property("Result") == "success"
    rig.unplug(device)
    box.systemctl("start")


@pytest.mark.parametrize("device", PARTS)
def test_it_answers_without_a_device_and_uses_it_once_plugged_in(
    rig: Rig, box: Box, device: Device
) -> None:
    # Without a GPIO header or a USB device port, the virtual board is a PC like any other.
    is_pc = isinstance(rig, QemuRig) and device in (Device.GPIO, Device.USB)
    expected = box.states() | dict.fromkeys(PARTS[device], "absent" if is_pc else "no_device")
    start_without(device, rig, box)
    pid = box.unit_property("MainPID")

    eventually(f"the states {expected}", lambda: box.states() == expected)
    answer = box.ask("What was that error on the screen?")
    assert answer["state"] == "completed"
    assert ("cannot see the screen" in answer["response"]) == (device is Device.CAPTURE)

    rig.plug(device)
    box.await_all_ready()
    assert box.unit_property("MainPID") == pid


def test_software_encodes_where_there_is_no_encoder(rig: Rig, box: Box) -> None:
    try:
        start_without(Device.ENCODER, rig, box)
        box.show_and_wait(pictures.message("Fan speed too low"))

        assert box.screen()["encoder"] in ("x264enc", "openh264enc")
        assert "Fan speed too low" in box.ask("What is on the screen?")["response"]
    finally:
        box.systemctl("stop")  # The service looks for encoders only at its start.


def test_it_waits_for_an_encoder_that_udev_is_late_with(virtual: QemuRig, box: Box) -> None:
    box.systemctl("stop")
    virtual.unplug(Device.ENCODER)
    rule = b'SUBSYSTEM=="video4linux", ACTION=="add", PROGRAM="/bin/sleep 15"\n'
    virtual.shell.run(f"install -D -m 644 /dev/stdin {SLOW_RULE} && udevadm control --reload", rule)
    try:
        virtual.shell.run("rig plug encoder && systemctl start afterimage")
        box.await_frames(1)

        assert box.screen()["encoder"] == virtual.hardware_encoder
    finally:
        virtual.shell.run(f"rm {SLOW_RULE} && udevadm control --reload")
