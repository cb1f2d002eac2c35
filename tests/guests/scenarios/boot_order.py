"""Changes the boot order in OVMF's setup."""

from vm.boot_loop import boot_loop
from vm.qemu import Guest

from agent import Agent

from .scenario import Scenario, said

GOAL = """This computer keeps restarting from its old disk. Enter the firmware's setup with F2 while it starts, \
put "New disk" first in the boot order, and save that."""


def script(agent: Agent) -> None:
    agent.look()
    agent.press_until("f2", "Boot Maintenance Manager")
    agent.choose("Boot Maintenance Manager")
    agent.choose("Boot Options")
    agent.choose("Change Boot Order")
    agent.press("enter")
    agent.select("New disk")
    agent.press("+", "enter")
    agent.choose("Commit Changes and Exit")


def check(vm: Guest) -> None:
    # A choice for the next boot alone would last for one of these.
    for _ in range(2):
        vm.call("system_reset")
        assert "New disk" in said(vm, r'BdsDxe: loading Boot\w+ "(.*?)"', since=len(vm.serial()))


SCENARIO = Scenario(GOAL, boot_loop, script, check)
