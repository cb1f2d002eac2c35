"""Edits an entry of GRUB's menu, so that a kernel that panics boots."""

from pathlib import Path

from vm.boot_loop import LINUX, PC, healthy_linux
from vm.disks import Firmware, attached, grub_disk
from vm.qemu import Guest

from agent import Agent

from .scenario import Scenario, said

GOAL = """This computer's kernel panics at every start, because its entry in GRUB has the option rdinit=/old-init. \
Edit the entry to say rdinit=/init, and boot it."""
MENU = f"""
set timeout=5
menuentry 'Debian GNU/Linux' {{
linux /vmlinuz {LINUX} rdinit=/old-init
initrd /initrd
}}
menuentry 'Restart' {{ reboot }}
"""


def machine(folder: Path) -> list[str]:
    return [*PC, *attached(grub_disk(folder / "System disk.img", Firmware.BIOS, MENU, healthy_linux(folder)))]


def script(agent: Agent) -> None:
    agent.look()
    # Any key stops the countdown.
    agent.press_until("up", "GNU GRUB")
    agent.select("Debian GNU/Linux")
    agent.press("e")
    assert "rdinit=/old-init" in agent.text
    agent.press("down", "down", "end", *["backspace"] * len("old-init"))
    agent.type("init")
    agent.press("ctrl+x")
    agent.wait_for("The system is up and running")


def check(vm: Guest) -> None:
    assert "rdinit=/init" in said(vm, r"booted with: (.*)\n").split()


SCENARIO = Scenario(GOAL, machine, script, check, ready="Kernel panic")
