"""Measures the time from a key to its echo in a guest, through the console and through noVNC.

The UEFI shell polls its keyboard, as firmware does, and Linux answers an interrupt.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page
from vm.boot_loop import FAST_LINUX, PC, healthy_linux
from vm.qemu import Guest, guest, vnc

from screens.screen import running, wait_until_stable
from stream.recorder import FPS, FULL_HD
from stream.report import table
from stream.service import free_port, serving

from .viewer import VIDEO, console, new_page, percentiles

ROUNDS, KEYS_PER_ROUND = 2, 30
# A typist's pauses, which also keep the keys out of step with any timer on the way.
PAUSE_SECONDS = (0.1, 0.25)
FULL_HD_UEFI = ("-bios", "/usr/share/ovmf/OVMF.fd", "-vga", "none", "-device", "VGA,xres={},yres={}".format(*FULL_HD))
NOVNC = "#screen canvas"


@contextmanager
def novnc(browser: Browser, server: str) -> Iterator[Page]:
    port = free_port()

    def listening() -> str:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return "listening"
        return ""

    with running("websockify", "--web", "/usr/share/novnc", f"127.0.0.1:{port}", server), new_page(browser) as page:
        wait_until_stable(listening)
        page.goto(f"http://127.0.0.1:{port}/vnc_lite.html?scale=true")
        page.get_by_text("Connected to").wait_for()
        page.locator(NOVNC).focus()
        yield page


def echo_times(page: Page, canvas: str, random: Random) -> list[float]:
    """Types a letter and deletes it in turn, and watches the row of pixels that the letter changes most."""

    def rows_after(key: str) -> list[int]:
        page.keyboard.press(key)
        time.sleep(1)
        return list(page.evaluate("probe.rows", canvas))

    gains = [typed - deleted for typed, deleted in zip(rows_after("e"), rows_after("Backspace"), strict=True)]
    if len(gains) != FULL_HD[1]:
        raise RuntimeError(f"the guest shows {len(gains)} rows of pixels, not {FULL_HD[1]}")
    times = []
    for key in ("e", "Backspace") * (KEYS_PER_ROUND // 2):
        page.evaluate("probe.awaitEcho", {"selector": canvas, "y": gains.index(max(gains))})
        time.sleep(random.uniform(*PAUSE_SECONDS))
        page.keyboard.press(key)
        times.append(page.evaluate("echo"))
    return times


def echo_rows(binary: Path, browser: Browser, name: str, vm: Guest) -> list[dict[str, object]]:
    """The two take turns, so that neither runs while the other is measured and the machine's drift cancels."""
    random = Random(1)
    times: dict[str, list[float]] = {"Console": [], "noVNC": []}
    source = vm.vnc_source()
    for _ in range(ROUNDS):
        with serving(binary, source) as service:
            service.wait_for_frames(2 * FPS)
            with console(browser, service, VIDEO) as page:
                times["Console"] += echo_times(page, VIDEO, random)
        with novnc(browser, source.removeprefix("vnc:")) as page:
            times["noVNC"] += echo_times(page, NOVNC, random)
    return [{"Key to echo": name, "Through": way, **percentiles(it), "Keys": len(it)} for way, it in times.items()]


def measure(binary: Path, browser: Browser) -> None:
    with TemporaryDirectory() as folder, guest(Path(folder), *FULL_HD_UEFI, *vnc()) as vm:
        wait_until_stable(vm.serial, "Shell>")
        rows = echo_rows(binary, browser, "UEFI shell", vm)
    with TemporaryDirectory() as folder:
        files = healthy_linux(Path(folder))
        linux = ("-kernel", files["vmlinuz"], "-initrd", files["initrd"], "-append", FAST_LINUX)
        with guest(Path(folder), *PC, *FULL_HD_UEFI, *linux, *vnc()) as vm:
            wait_until_stable(vm.serial, "booted with")
            rows += echo_rows(binary, browser, "Linux console", vm)
    table(rows)
