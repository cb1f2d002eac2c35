"""Chooses a disk from SeaBIOS's boot menu."""

import re
from pathlib import Path

from vm.boot_loop import PC, post_waits
from vm.disks import Firmware, attached, grub_disk
from vm.qemu import Guest

from agent import Agent

from .scenario import Scenario, said

GOAL = "This computer keeps restarting. Open its boot menu with Esc while it starts, and boot the rescue disk."
REPORT = "serial; terminal_output serial; echo 'booted the {}.'; terminal_output console\n"
BROKEN = "echo 'No operating system was found. Restarting...'; sleep 3; reboot"
RESCUE = "echo 'The rescue system is ready.'; sleep 86400"


def machine(folder: Path) -> list[str]:
    disks = {"System disk": BROKEN, "Data disk": BROKEN, "Rescue disk": RESCUE, "Backup disk": BROKEN}
    images = [grub_disk(folder / f"{it}.img", Firmware.BIOS, REPORT.format(it) + disks[it], {}) for it in disks]
    return [*PC, *post_waits(3), *attached(*images)]


def script(agent: Agent) -> None:
    agent.look()
    agent.press_until("esc", "Select boot device")
    number = re.search(r"(\d)\.\s+AHCI/\d:\s+Rescue disk", agent.text)
    assert number, agent.text
    agent.press(number[1])
    agent.wait_for("The rescue system is ready")


def check(vm: Guest) -> None:
    said(vm, r"booted the (Rescue disk)\.")


SCENARIO = Scenario(GOAL, machine, script, check)
