"""Runs a guest that has no network. Its processor is emulated, so it needs no KVM."""

import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MACHINE = "-accel tcg -m 256 -display none -nic none -qmp stdio -serial file:serial"
KILL_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")
FIRST_VNC_PORT = 5900
KEY_SECONDS = 0.2


@dataclass
class Guest:
    qemu: "subprocess.Popen[str]"
    folder: Path

    def call(self, command: str, **arguments: object) -> Any:
        """Runs a command of QEMU's machine protocol, and returns its result."""
        assert self.qemu.stdin and self.qemu.stdout
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.qemu.stdin, flush=True)
        for reply in map(json.loads, self.qemu.stdout):
            if "error" in reply:
                raise RuntimeError(f"QEMU refused {command}: {reply['error']}")
            if "return" in reply:
                return reply["return"]
        raise RuntimeError(f"QEMU has ended, with status {self.qemu.wait()}")

    def vnc_source(self) -> str:
        """Returns the `source` of a guest that was started with the options of `vnc()`."""
        return "vnc:{host}:{service}".format_map(self.call("query-vnc"))

    def press(self, keys: str) -> None:
        for key in keys.split():
            self.call("send-key", keys=[{"type": "qcode", "data": key}])
            time.sleep(KEY_SECONDS)

    def type(self, line: str) -> None:
        self.press(" ".join({" ": "spc", "-": "minus"}.get(it, it) for it in line) + " ret")

    def screenshot(self) -> Path:
        """Returns a PPM file, which the next call overwrites."""
        self.call("screendump", filename="screen.ppm")
        return self.folder / "screen.ppm"

    def vga_cells(self) -> str:
        """Returns the characters of the VGA text buffer, without line breaks."""
        self.call("pmemsave", val=0xB8000, size=4000, filename="cells")
        return (self.folder / "cells").read_bytes()[::2].decode("cp437")

    def vga_text(self) -> str:
        cells = self.vga_cells()
        return "\n".join(cells[at : at + 80] for at in range(0, len(cells), 80))

    def serial(self) -> str:
        return (self.folder / "serial").read_bytes().decode("cp437")

    def terminal_text(self) -> str:
        """Returns what a terminal on the serial port would show.

        Only clear and cursor-move escapes are interpreted.
        """
        rows = [[" "] * 200 for _ in range(200)]
        row, column = 0, 0
        written = self.serial().rpartition("\x1b[2J")[2]
        for part in re.finditer(r"\x1b\[(\d+);(\d+)H|\x1b\[[^a-zA-Z]*.|(\r\n)|([^\r\b])", written):
            if part[1]:
                row, column = int(part[1]), int(part[2])
            elif part[3]:
                row, column = row + 1, 1
            elif part[4]:
                rows[row][column] = part[4]
                column += 1
        return "\n".join("".join(it).rstrip() for it in rows)


def vnc() -> list[str]:
    """Returns the options for a VNC server on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return ["-vnc", f"127.0.0.1:{probe.getsockname()[1] - FIRST_VNC_PORT}"]


@contextmanager
def guest(folder: Path, *options: str | Path) -> Iterator[Guest]:
    """Runs QEMU in `folder`, whose file `serial` gets what the guest writes to its serial port."""
    command = [*KILL_WITH_PARENT, "qemu-system-x86_64", *MACHINE.split(), *options]
    pipe = subprocess.PIPE
    # In a group of its own, it does not get the terminal's Ctrl+C, at which it would complain.
    with subprocess.Popen(command, cwd=folder, text=True, stdin=pipe, stdout=pipe, process_group=0) as qemu:
        try:
            started = Guest(qemu, folder)
            started.call("qmp_capabilities")
            yield started
        finally:
            qemu.kill()
