"""Fills in and sends a form in Chromium.

The guest runs this machine's own Xorg and Chromium, from a read-only share of `/usr`. The form's server is inside it.
"""

from pathlib import Path
from urllib.parse import parse_qsl

from vm.boot_loop import FAST_LINUX, PC
from vm.debian import kernel, kernel_modules
from vm.disks import initramfs
from vm.qemu import Guest

from agent import Agent

from .scenario import Scenario, said

GOAL = """Order a green teapot for Ada Lovelace in the browser: enter her name, drag the teapot into the basket, \
accept the terms at the end of the page, and send the order."""
ROOT = Path(__file__).with_name("form_guest")
SHARE = "local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap"
VESA_1024_BY_768 = "vga=0x344"


def machine(folder: Path) -> list[str]:
    modules = kernel_modules("virtio_pci", "9pnet_virtio", "9p", "virtio_input", "evdev")
    files = {f"modules/{at:02}.ko": module for at, module in enumerate(modules)}
    files |= {str(it.relative_to(ROOT)): it for it in ROOT.rglob("*") if it.is_file()}
    initramfs(folder / "initrd", files)
    options = f"{FAST_LINUX} console=ttyS0 {VESA_1024_BY_768}"
    linux = ["-kernel", str(kernel()), "-initrd", "initrd", "-append", options]
    return [*PC, "-m", "1536", *linux, "-virtfs", SHARE, "-device", "virtio-tablet-pci"]


def script(agent: Agent) -> None:
    agent.wait_for("Your name")
    agent.point("click", "Your name")
    agent.type("Ada Lovelace")
    agent.wait_for("Ada Lovelace")
    agent.point("drag", "Green teapot", to_text="Basket")
    agent.wait_for("You chose")
    assert "Send order" not in agent.text
    agent.point("scroll", "Terms of sale", amount=20)
    agent.wait_for("Send order")
    agent.point("click", "I accept the terms")
    agent.point("click", "Send order")
    agent.wait_for("Thank you")


def check(vm: Guest) -> None:
    order = dict(parse_qsl(said(vm, r"ordered: (\S*)\s")))
    assert order == {"name": "Ada Lovelace", "item": "Green teapot", "terms": "on"}


SCENARIO = Scenario(GOAL, machine, script, check, ready="the form is shown", confirmations=2)
