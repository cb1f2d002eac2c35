"""Answers `[method, arguments...]` requests on standard input, and cleans up when it closes."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from hil.physical.agent.audio import AudioStream
from hil.physical.agent.display import DrmCard, Output, Timing
from hil.physical.agent.gpio import GpioLine
from hil.physical.agent.keys import InputGrabber
from hil.physical.agent.wire import pack, unpack

DRM = Path("/sys/class/drm")
# This is longer than one period of the light's PWM.
SAMPLE_SECONDS = 0.02


class Agent:
    def __init__(self) -> None:
        self._keys = cache(InputGrabber)
        self._card = cache(DrmCard)
        self._outputs: dict[str, Output] = {}
        self._switches: dict[str, Callable[[bool], object]] = {}
        self._inputs: dict[str, GpioLine] = {}
        self._streams: dict[str, AudioStream] = {}

    def add_output(self, connector: str) -> None:
        connectors = sorted(path.name for path in DRM.glob("card*-*"))
        if connector not in connectors:
            raise LookupError(
                f"the bench has no {connector}; it has {', '.join(connectors) or 'none'}"
            )
        card, name = connector.split("-", 1)
        self._outputs[connector] = Output(self._card(card), name)

    def show(
        self, connector: str, timing: list[Any], pixels: str, tops: list[int], repeat: bool
    ) -> None:
        self._outputs[connector].show(Timing(*timing), unpack(pixels), tops, repeat)

    def signal(self, connector: str, *states: bool) -> None:
        for on in states:
            self._outputs[connector].set_signal(on)

    def edid(self, connector: str) -> str:
        folder = DRM / connector
        (folder / "status").write_text("detect")
        return pack((folder / "edid").read_bytes())

    def add_line(self, name: str, chip: str, offset: int, active_low: bool) -> None:
        self._switches[name] = GpioLine(chip, offset, active_low, output=True).set

    def add_commands(self, name: str, activate: str, deactivate: str) -> None:
        def run(active: bool) -> None:
            command = activate if active else deactivate
            devnull = subprocess.DEVNULL
            subprocess.run(
                command, shell=True, check=True, timeout=60, stdin=devnull, stdout=sys.stderr
            )

        self._switches[name] = run

    def pulse(self, name: str, *seconds: float) -> int:
        """Alternates between active and inactive for these durations, and ends inactive.

        Returns the recording's offset at the start.
        """
        switch = self._switches[name]
        start = self.recording_offset()
        due = time.monotonic()
        try:
            for step, length in enumerate(seconds):
                switch(step % 2 == 0)
                due += length
                time.sleep(max(0, due - time.monotonic()))
        finally:
            switch(False)
        return start

    def add_input(self, name: str, chip: str, offset: int, active_low: bool) -> None:
        self._inputs[name] = GpioLine(chip, offset, active_low, output=False)

    def is_active(self, name: str) -> bool:
        return self._inputs[name].is_active_within(SAMPLE_SECONDS)

    def grab_keys(self) -> tuple[int, int]:
        """Returns the number of grabbed devices, and of the bytes that they have sent so far."""
        return self._keys().grab_all(), len(self._keys().records)

    def keys_since(self, start: int) -> str:
        return pack(bytes(self._keys().records[start:]))

    def play(self, device: str, audio_format: list[str], frames: str) -> int:
        """Starts playback, and returns the recording's offset at that time."""
        self._streams["playing"] = AudioStream(device, audio_format, unpack(frames))
        return self.recording_offset()

    def record(self, device: str, audio_format: list[str]) -> None:
        self._streams["recording"] = AudioStream(device, audio_format, None)

    def recorded_since(self, start: int) -> str:
        return pack(self._streams["recording"].since(start))

    def stop(self, stream: str) -> None:
        self._streams.pop(stream).stop()

    def recording_offset(self) -> int:
        """Returns the recording's length in bytes, which is a clock free of network delay."""
        recording = self._streams.get("recording")
        return recording.position() if recording else 0

    def close(self) -> None:
        for stream in self._streams.values():
            stream.stop()
        for output in self._outputs.values():
            output.stop()


def main() -> None:
    agent = Agent()
    try:
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            try:
                reply = {"result": getattr(agent, method)(*arguments)}
            except (OSError, LookupError, ValueError, subprocess.SubprocessError) as error:
                reply = {"error": f"{method}: {error}"}
            print(json.dumps(reply), flush=True)
    finally:
        agent.close()


main()
