"""The rig for a real board. A scenario is skipped if the rig file lacks a part that it needs."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import pytest
from PIL.Image import Image

from hil import evdev, pictures
from hil.box import CONFIG_PATH
from hil.physical.agent.display import Timing
from hil.physical.agent.wire import pack, unpack
from hil.physical.bench import Bench
from hil.physical.settings import Commands, GpioSettings, Settings
from hil.rig import Device, Signal
from hil.shell import Shell
from hil.sound import ALSA_FORMAT, FRAME_BYTES, RATE, Sound
from hil.waiting import WAIT_TIMEOUT, eventually

T = TypeVar("T")

# These are VESA and CTA timings. Like firmware, the rig ignores what the box's EDID offers.
TIMINGS = {
    pictures.VGA: Timing(25175, (640, 656, 752, 800), (480, 490, 492, 525), "--"),
    pictures.TEXT_MODE: Timing(28320, (720, 738, 846, 900), (400, 412, 414, 449), "-+"),
    pictures.HD: Timing(74250, (1280, 1390, 1430, 1650), (720, 725, 730, 750), "++"),
    pictures.FULL_HD: Timing(74250, (1920, 2008, 2052, 2200), (1080, 1084, 1089, 1125), "++"),
}
FULL_HD_30 = TIMINGS[pictures.FULL_HD]
FULL_HD_60 = FULL_HD_30._replace(kilohertz=148500)

# This is long enough for the power supply's capacitors to discharge.
POWER_OFF_SECONDS = 5
# The box has a keyboard and two pointers.
INPUT_DEVICES = 3
CONFIG_FOLDER = Path(CONFIG_PATH).parent


class PhysicalRig:
    def __init__(self, settings: Settings, directory: Path) -> None:
        self.settings = settings
        self.url = settings.url
        self.hardware_encoder = settings.encoder
        self.shell = Shell(*settings.box, directory / "box")
        self._bench_shell = settings.bench and Shell(*settings.bench, directory / "bench")
        self._bench = Bench(
            self._bench_shell.argv if self._bench_shell else lambda line: ["sh", "-c", line]
        )
        self._unplugged: set[Device] = set()
        self.started_at = 0.0
        """When the latest press or sound began, in seconds into the recording of `listening`."""

    @contextmanager
    def connected(self) -> Iterator["PhysicalRig"]:
        """Opens the bench's devices, and afterwards restores the bench and the box."""
        try:
            self._open_devices()
            self.shell.run("true")
            yield self
            self._plug_all()
            self.shell.run(f"umount -q {CONFIG_FOLDER}; systemctl restart afterimage")
        finally:
            self._bench.close()
            for shell in filter(None, (self.shell, self._bench_shell)):
                _ssh_control(shell, "exit", check=False)

    @property
    def stick(self) -> str:
        return _require(self.settings.stick, "stick").node

    def address_of(self, port: int) -> str:
        self.shell.run("true")
        _ssh_control(self.shell, "forward", f"-R127.0.0.1:{port}:127.0.0.1:{port}", check=True)
        return f"127.0.0.1:{port}"

    def reset(self) -> None:
        self._plug_all()
        # Scenarios write a configuration there, but the root may be read-only or already have one.
        self.shell.run(
            f"folder={CONFIG_FOLDER}; mountpoint -q $folder ||"
            "{ mkdir -p $folder && mount -t tmpfs -o mode=755 rig $folder && systemctl stop afterimage; }"
        )
        self.show(pictures.blank(pictures.VGA))

    def show(self, picture: Image) -> None:
        self.pan(picture, TIMINGS[pictures.Mode(*picture.size)], [0])

    def pan(self, sheet: Image, timing: Timing, tops: list[int], *, repeat: bool = False) -> None:
        """Shows a tall picture from each of these rows in turn, for exactly one frame each."""
        self._bench.call("show", self.settings.hdmi, timing, _pixels(sheet), tops, repeat)

    def edid(self) -> bytes:
        return unpack(self._bench.call("edid", self.settings.hdmi))

    def set_signal(self, signal: Signal) -> None:
        if signal not in (Signal.OK, Signal.NONE):
            pytest.skip(f"a graphics card cannot be made to send a signal that is {signal}")
        self._bench.call("signal", self.settings.hdmi, signal is Signal.OK)

    def flap(self, times: int) -> None:
        for _ in range(times):
            self._bench.call("signal", self.settings.hdmi, False, True)

    def show_on_stick(self, colour: Literal["red", "blue"] | None) -> None:
        connector = _require(self.settings.stick, "stick").connector
        if colour is None:
            self._bench.call("signal", connector, False)
        else:
            pixels = _pixels(pictures.blank(pictures.HD, colour))
            self._bench.call("show", connector, TIMINGS[pictures.HD], pixels, [0], False)

    def press(self, *seconds: float) -> None:
        _require(self.settings.button, "button")
        self._set_start(self._bench.call("pulse", "button", *seconds))

    def light_is_on(self) -> bool:
        _require(self.settings.light, "light")
        return bool(self._bench.call("is_active", "light"))

    @contextmanager
    def speaking(self, sound: Sound) -> Iterator[None]:
        device = _require(self.settings.sound, "sound").playback
        self._set_start(self._bench.call("play", device, ALSA_FORMAT.split(), pack(sound.frames)))
        try:
            yield
        finally:
            self._bench.call("stop", "playing")

    @contextmanager
    def listening(self) -> Iterator[Callable[[], Sound]]:
        self._bench.call(
            "record", _require(self.settings.sound, "sound").capture, ALSA_FORMAT.split()
        )
        frames = bytearray()

        def recorded() -> Sound:
            frames.extend(unpack(self._bench.call("recorded_since", len(frames))))
            return Sound(bytes(frames))

        try:
            yield recorded
        finally:
            self._bench.call("stop", "recording")

    @contextmanager
    def reading_input(self) -> Iterator[Callable[[], list[evdev.InputEvent]]]:
        eventually(
            "the bench to find the keyboard and pointers",
            lambda: self._bench.call("grab_keys")[0] >= INPUT_DEVICES,
        )
        _, start = self._bench.call("grab_keys")
        yield lambda: evdev.parse(unpack(self._bench.call("keys_since", start)))

    def plug(self, device: Device) -> None:
        self.shell.run(f"{self._plug_commands(device).deactivate} && udevadm settle")
        self._unplugged.discard(device)

    def unplug(self, device: Device) -> None:
        command = self._plug_commands(device).activate
        self._unplugged.add(device)
        self.shell.run(f"{command} && udevadm settle")

    def cut_power(self) -> None:
        self.power_cycle()
        self.await_shell()

    def power_cycle(self) -> float:
        """Returns the time at which the power came back, without waiting for the box."""
        _require(self.settings.power, "power")
        # SSH would wait for ever on a connection that the box has forgotten.
        _ssh_control(self.shell, "exit", check=False)
        self._bench.call("pulse", "power", POWER_OFF_SECONDS)
        self._unplugged.clear()
        return time.monotonic()

    def await_shell(self) -> None:
        eventually("the box to boot", lambda: self.shell.succeeds("true"))
        # Some graphics cards do not restore the link by themselves.
        self.flap(1)

    def _open_devices(self) -> None:
        settings = self.settings
        call = self._bench.call
        call("grab_keys")
        call("add_output", settings.hdmi)
        if settings.stick:
            call("add_output", settings.stick.connector)
        if settings.light:
            call("add_input", "light", *settings.light)
        for name, switch in (("button", settings.button), ("power", settings.power)):
            if switch:
                call(
                    "add_line" if isinstance(switch, GpioSettings) else "add_commands",
                    name,
                    *switch,
                )

    def _plug_commands(self, device: Device) -> Commands:
        return _require(self.settings.plugs.get(device), f"plugs.{device}")

    def _plug_all(self) -> None:
        for device in sorted(self._unplugged):
            self.plug(device)

    def _set_start(self, recorded_bytes: int) -> None:
        self.started_at = recorded_bytes / FRAME_BYTES / RATE


def _require(part: T | None, table: str) -> T:
    if part is None:
        pytest.skip(f"the rig file has no [{table}]")
    return part


def _pixels(picture: Image) -> str:
    return pack(picture.convert("RGB").tobytes("raw", "BGRX"))


def _ssh_control(shell: Shell, command: str, *flags: str, check: bool) -> None:
    """Sends a control command to the shell's shared SSH connection."""
    argv = shell.argv("", "-O", command, *flags)
    subprocess.run(argv, capture_output=True, timeout=WAIT_TIMEOUT, check=check)
