"""Answers the first pages of Debian's installer, in German and on a German keyboard."""

import gzip
from pathlib import Path

from vm.boot_loop import FAST_LINUX, PC
from vm.debian import unpacked
from vm.disks import cpio
from vm.qemu import Guest

from agent import Agent

from .scenario import Scenario, said

GOAL = """Answer the first pages of Debian's installer: the language is German, the country Austria and the \
keyboard German. Name the computer yacht-zwei, and stop after that page."""
# The installer runs this as it starts.
STARTUP = """
# To look for a network card, it would go through every driver, for minutes.
echo '#!/bin/sh' >/var/lib/dpkg/info/ethdetect.postinst
echo "the installer starts" >/dev/ttyS0
while sleep 3; do
    [ -s /etc/hostname ] || continue
    locale=$(grep 'System locale' /var/log/syslog | tail -n 1)
    echo "answers: ${locale##* } $(grep XKBLAYOUT /etc/default/keyboard) $(cat /etc/hostname)"
done >/dev/ttyS0 2>&1 &
"""
OPTIONS = f"{FAST_LINUX} vga=788 nomodeset netcfg/enable=false"


def machine(folder: Path) -> list[str]:
    files = next(unpacked("debian-installer-12-netboot-amd64").glob("usr/lib/**/text/debian-installer/amd64"))
    ours = cpio(folder / "ours", {"lib/debian-installer-startup.d/S99report": STARTUP})
    # An emulated processor would take far longer to decompress it.
    (folder / "initrd").write_bytes(gzip.decompress((files / "initrd.gz").read_bytes()) + ours.read_bytes())
    linux = ["-kernel", str(files / "linux"), "-initrd", "initrd", "-append", OPTIONS]
    return [*PC, "-m", "1024", *linux]


def script(agent: Agent) -> None:
    agent.wait_for("Select a language")
    agent.choose("German")
    agent.wait_for("Auswählen des Standorts")
    agent.choose("Österreich")
    agent.wait_for("Tastatur konfigurieren")
    agent.choose("Deutsch")
    agent.wait_for("Rechnername")
    agent.press(*["backspace"] * len("debian"))
    # A US keyboard has y, z and the hyphen on other keys.
    agent.type("yacht-zwei\n")


def check(vm: Guest) -> None:
    answers = said(vm, r"answers: (.*)\n", since=len(vm.serial()))
    assert answers.split() == ["'de_AT.UTF-8'", 'XKBLAYOUT="de"', "yacht-zwei"]


SCENARIO = Scenario(GOAL, machine, script, check, ready="the installer starts", layout="de")
