"""Captures terminal programs and GTK dialogs.

The ground truth is tmux's text, or the text given to the dialog.
"""

import hashlib
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .screen import Screen, ffmpeg, run, running, wait_until_stable

PROJECT = Path(__file__).parents[2]
SIZE = "1280x720"
DARK = "-bg black -fg gray"
MENU = (
    "--menu 'Partition disks' 15 60 4 "
    "1 'Finish partitioning' 2 'Configure software RAID' 3 'Configure iSCSI volumes' 4 'Undo changes'"
)
QUESTION = "--yesno 'Erase all 512 GB of /dev/nvme0n1?' 9 50"
CERTIFICATE = "/usr/share/ca-certificates/mozilla/ISRG_Root_X1.crt"
DISKS = "sda WD-WCC4N5PL0Z8B 931.5G sdb S3Z9NB0K108765X 465.8G nvme0n1 PHBT8042016Q 1.8T"
ERROR_TEXT = "Could not mount /dev/sdb1 (UUID 5f0c81b8-60de): error 0x80070570 at sector 1048576"
SETTINGS = "192.168.80.1 fe80::1b08:a0ff:fe06 VK7JG-8B0M5-C97J6"


class Terminal(NamedTuple):
    name: str
    xterm_options: str
    command: str
    selected: str | None = None


class Dialog(NamedTuple):
    name: str
    options: str  # These are the options for yad.
    text: str
    selected: str | None = None


# Agave and Hermit are not among the training fonts.
TERMINALS = (
    Terminal("ls", "", "ls -l --time-style=full-iso /usr/bin | head -36"),
    Terminal("checksums", f"{DARK} -fn 9x15", "sha256sum /usr/bin/[a-c]* | head -36"),
    Terminal("packages", f"{DARK} -fa DejaVuSansMono -fs 9", "dpkg -l | tail -n +200 | head -36"),
    Terminal("hexdump", "-fa LiberationMono -fs 10", "od -Ax -tx1z -N 560 -j 9000 /usr/bin/tmux"),
    Terminal("certificate", f"{DARK} -fa Agave -fs 12", f"openssl x509 -text -in {CERTIFICATE} | head -36"),
    Terminal("lockfile", "-fa Hermit -fs 9", f"sed -n 200,235p {PROJECT}/Cargo.lock"),
    Terminal("licence", "-fn 7x13", f"sed -n 9,44p {PROJECT}/LICENSE"),
    Terminal("traceback", f"{DARK} -fa DejaVuSansMono -fs 11", "python3 -m zipfile -l /etc/passwd"),
    Terminal("vim", f"{DARK} -fa LiberationMono -fs 11", f"vim -Ru DEFAULTS +'set nu' {PROJECT}/benches/bench/main.rs"),
    Terminal("whiptail-menu", "-fn 9x18", f"whiptail --default-item 2 {MENU}", "Configure software RAID"),
    Terminal("whiptail-question", "-fa DejaVuSansMono -fs 11", f"whiptail --defaultno {QUESTION}", "No"),
    Terminal("dialog-menu", "-fn 9x15", f"dialog --default-item 3 {MENU}", "Configure iSCSI volumes"),
)
DIALOGS = (
    Dialog(
        "gtk-error",
        f"--image=dialog-error --text='{ERROR_TEXT}' --button=Ignore:1 --button=Retry:0",
        f"{ERROR_TEXT} Ignore Retry",
    ),
    Dialog(
        "gtk-list",
        f"--list --no-buttons --geometry=500x200 --column=Device --column=Serial --column=Size {DISKS}",
        f"Device Serial Size {DISKS}",
        "sda",
    ),
    Dialog(
        "gtk-form",
        f"--form --no-buttons --field=Gateway:RO --field=Address:RO --field='Licence key:RO' {SETTINGS}",
        f"Gateway Address Licence key {SETTINGS}",
    ),
)


@contextmanager
def display(size: str = SIZE, *options: str) -> Iterator[dict[str, str]]:
    """Yields the environment of a program on a new display."""
    command = ("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", f"{size}x24", *options)
    with running(*command, stdout=subprocess.PIPE) as server:
        assert server.stdout
        number = server.stdout.readline().strip()
        yield {**os.environ, "DISPLAY": f":{number}", "LC_ALL": "C.UTF-8", "TMUX": ""}


def grab(environment: dict[str, str], picture: Path) -> None:
    """Saves the display once it has stopped changing."""

    def read() -> str:
        source = ("-f", "x11grab", "-draw_mouse", "0", "-video_size", SIZE)
        ffmpeg(*source, "-i", environment["DISPLAY"], "-frames:v", "1", picture)
        return hashlib.sha256(picture.read_bytes()).hexdigest()

    wait_until_stable(read)


def terminal(xterm_options: str, command: str, environment: dict[str, str], picture: Path) -> str:
    with TemporaryDirectory() as folder:
        socket = Path(folder) / "socket"
        tmux = ("tmux", "-f", "/dev/null", "-S", str(socket))
        session = (*tmux, "set", "-g", "status", "off", ";", "new", f"{command}; exec cat")
        xterm = ("xterm", *xterm_options.split(), "-geometry", "110x37+8+8", "-e", *session)
        with running(*xterm, env=environment):
            wait_until_stable(lambda: "started" * socket.exists())
            try:
                text = wait_until_stable(lambda: run(*tmux, "capture-pane", "-p"))
                grab(environment, picture)
                return text
            finally:
                run(*tmux, "kill-server")


def capture(folder: Path) -> Iterator[Screen]:
    with display() as environment:
        for name, xterm_options, command, selected in TERMINALS:
            text = terminal(xterm_options, command, environment, folder / f"{name}.png")
            yield Screen(name, "Terminals", text, selected)
        for name, options, text, selected in DIALOGS:
            with running("yad", f"--title={name}", "--center", *shlex.split(options), env=environment):
                window = ("xdotool", "search", "--sync", "--onlyvisible", "--name", name)
                run(*window, "windowfocus", env=environment, timeout=60)
                grab(environment, folder / f"{name}.png")
            yield Screen(name, "Desktop", text, selected)
