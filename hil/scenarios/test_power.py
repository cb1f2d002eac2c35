"""The computer's power and reset buttons, on a mainboard that the rig simulates."""

from hil.box import Box
from hil.qemu.rig import QemuRig
from hil.waiting import eventually

WIRING = "[power]\npower_line = 23\nled_line = 24\nreset_line = 27\n"
# Each row has an action, its outcome, and whether the computer is on afterwards.
STEPS = [
    ("off", "already_off", False),
    ("on", "sent", True),
    ("on", "already_on", True),
    ("reset", "sent", True),
    ("off", "sent", False),
    ("force_off", "already_off", False),
    ("on", "sent", True),
    ("force_off", "sent", False),
]


def test_the_buttons_are_pressed_only_when_the_power_light_calls_for_it(virtual: QemuRig, box: Box) -> None:
    with box.configured(WIRING), virtual.shell.background("rig atx") as printed:
        eventually("the mainboard", lambda: b"ready" in printed())
        for action, outcome, is_on in STEPS:
            assert box.post("/api/power", action=action)["outcome"] == outcome, action
            eventually("the power light", lambda is_on=is_on: box.status()["power"]["is_on"] == is_on)

        seen = ["ready", "on", "reset", "off", "on", "forced off"]
        eventually("every press", lambda: printed().decode().splitlines() == seen)
