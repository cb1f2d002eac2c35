"""The virtual board as the image runs it, booted by U-Boot from a card with two slots."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hil import https
from hil.box import Json
from hil.qemu.card import CardBuilder
from hil.qemu.machine import BOOT_TIMEOUT
from hil.qemu.rig import QemuRig
from hil.sound import Sound
from hil.waiting import eventually


class Appliance(QemuRig):
    def __init__(self, directory: Path, binary: Path) -> None:
        self.builder = CardBuilder(directory, binary)
        self.card = self.builder.card("first")
        super().__init__(directory, self.card.path)

    def cli(self, *words: str) -> Json:
        return dict(json.loads(self.shell.run(shlex.join(["afterimage", "--json", *words]))))

    def post(self, path: str, body: bytes = b"", token: str = "") -> tuple[int, Json]:
        """Posts from outside the board. Without `token`, the service's own token is used."""
        token = token or json.loads(self.shell.run("cat /run/afterimage/service.json"))["token"]
        with https.request(self.url, "POST", path, body, token) as response:
            return response.status, json.load(response)

    def share_file(self, file: Path) -> str:
        """Moves a file into the shared folder, and returns its path on the box."""
        return f"/host/{file.rename(self._share / file.name).name}"

    def release(self) -> str:
        return self.shell.run("cat /etc/release")

    def memories(self) -> str:
        return self.shell.run("afterimage memory")

    def await_good_slot(self) -> None:
        marked = "test -e /run/afterimage-slot-good"
        eventually("the slot to be marked good", lambda: self.shell.succeeds(marked), BOOT_TIMEOUT)

    @contextmanager
    def switched_off(self) -> Iterator[None]:
        """Cuts the power, and restores it after the block."""
        self.machine.power_off()
        yield
        self._power_on()

    @contextmanager
    def restarting(self, times: int = 1) -> Iterator[None]:
        """After the block, waits until U-Boot has run `times` times and the last boot is up."""
        since = self.machine.console_offset()
        yield
        for _ in range(times):
            since = self.machine.await_line("Afterimage: starting slot", since)
        self.machine.await_boot(since)

    @contextmanager
    def holding_button_from_power_on(self) -> Iterator[Callable[[], Sound]]:
        """Boots with the button held, and yields a function that returns the speaker's audio.

        The button exists only once the board is up, so the reset unit is made to wait for it.
        """
        (self._share / "wait").touch()
        self.cut_power()
        self.shell.run("rig button down")
        with self.listening() as recorded:
            (self._share / "wait").unlink()
            yield recorded
        self.shell.run("rig button up")
