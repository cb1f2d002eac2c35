"""A client for the service under test, through its HTTP API and systemd."""

import io
import json
import os
import re
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple

from PIL import Image

from hil import https, pictures
from hil.rig import Rig
from hil.sound import Sound
from hil.waiting import eventually

Json = dict[str, Any]

PERIPHERALS = ("microphone", "speaker", "button", "light", "keyboard", "pointer")
CONFIG_PATH = "/etc/afterimage/config.toml"


class ApiError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body.decode(errors='replace')}")
        self.status = status


class Usage(NamedTuple):
    descriptors: int
    threads: int
    mappings: int
    kilobytes: int
    """This excludes the ring, which is meant to grow."""


class Box:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._token = rig.shell.run("cat /var/lib/afterimage/token")

    def get(self, path: str) -> Json:
        with self._request("GET", path) as response:
            return dict(json.load(response))

    def post(self, path: str, **body: object) -> Json:
        with self._request("POST", path, json.dumps(body)) as response:
            return dict(json.load(response))

    def ask(self, message: str) -> Json:
        return self.post("/api/chat", message=message)

    def status(self) -> Json:
        return self.get("/api/status")

    def screen(self) -> Json:
        return dict(self.status()["screens"][0])

    def frame(self) -> Image.Image:
        return self.picture("/api/screen/frame")

    def picture(self, path: str) -> Image.Image:
        with self._request("GET", path) as response:
            return Image.open(io.BytesIO(response.read()))

    def clip(self, seconds: int) -> bytes:
        with self._request("GET", f"/api/screen/clip?seconds={seconds}") as response:
            return response.read()

    def clear_ring(self) -> None:
        """Empties the ring."""
        self.post("/api/pause")
        self.post("/api/resume")
        self.await_state("screen", "live")

    def states(self) -> dict[str, str]:
        status = self.status()
        parts = {part: status[part] for part in PERIPHERALS} | {"screen": status["screens"][0]}
        return {name: part["state"] for name, part in parts.items()}

    def await_state(self, part: str, state: str) -> None:
        eventually(f"the {part} to be {state}", lambda: self.states()[part] == state)

    def await_all_ready(self) -> None:
        self.await_state("screen", "live")
        for part in PERIPHERALS:
            self.await_state(part, "ready")

    def await_frames(self, count: int) -> None:
        """Returns once this many more frames have been recorded."""
        target = self.screen()["frames"] + count
        eventually(f"{count} more frames", lambda: self.screen()["frames"] >= target)

    def show_and_wait(self, picture: Image.Image) -> None:
        """Shows a picture, and returns once it is the latest in the ring."""

        def has_arrived() -> bool:
            self.await_frames(2)
            return pictures.are_similar(picture, self.frame())

        self._rig.show(picture)
        eventually("the picture to reach the ring", has_arrived)

    @contextmanager
    def events(self) -> Iterator[list[Json]]:
        """Yields a list that collects every event while the block runs."""
        events: list[Json] = []

        def collect(stream: HTTPResponse) -> None:
            with suppress(OSError, HTTPException):
                for line in stream:
                    if line.startswith(b"data:") and line.endswith(b"\n"):
                        events.append(json.loads(line.removeprefix(b"data:")))

        with self._request("GET", "/api/events") as stream, ThreadPoolExecutor() as pool:
            collector = pool.submit(collect, stream)
            with socket.socket(fileno=os.dup(stream.fileno())) as connection:
                try:
                    yield events
                finally:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
            collector.result()

    def synthesize(self, text: str) -> Sound:
        """Returns the text as speech, from the box's own espeak-ng."""
        return Sound.from_wav(self._rig.shell.output("espeak-ng --stdout", text.encode()))

    def systemctl(self, verb: str) -> None:
        self._rig.shell.run(f"systemctl {verb} afterimage")

    def unit_property(self, name: str) -> str:
        """Returns one property of the service's systemd unit."""
        return self._rig.shell.run(f"systemctl show --value --property={name} afterimage")

    def encoder_starts(self) -> list[str]:
        """Returns each encoder that this process has started, and how it was fed, as logged."""
        return self._log_matches(r"starting (\w+, fed by \w+)")

    def capture_starts(self) -> list[str]:
        """Returns the format of each capture start that this process has logged."""
        return self._log_matches(r"capturing (.*)")

    @contextmanager
    def configured(self, toml: str) -> Iterator[None]:
        """Runs the service with this configuration. The next scenario starts it without."""
        self._rig.shell.run(f"install -D -m 644 /dev/stdin {CONFIG_PATH}", toml.encode())
        try:
            self.systemctl("restart")
            yield
        finally:
            self._rig.shell.run(f"rm {CONFIG_PATH}")
            self.systemctl("stop")

    def usage(self) -> Usage:
        counts = self._rig.shell.run(
            f"cd /proc/{self.unit_property('MainPID')}; ls fd | wc -l; ls task | wc -l; wc -l <maps;"
            "awk '/RssAnon|RssShmem/ { sum += $2 } END { print sum }' status"
        )
        descriptors, threads, mappings, kilobytes = map(int, counts.split())
        ring = self.screen()["kept_bytes"] // 1024
        return Usage(descriptors, threads, mappings, kilobytes - ring)

    def _log_matches(self, pattern: str) -> list[str]:
        command = (
            f"journalctl --sync; journalctl --boot -o cat _PID={self.unit_property('MainPID')}"
        )
        return re.findall(f"^{pattern}$", self._rig.shell.run(command), re.MULTILINE)

    @contextmanager
    def _request(self, method: str, path: str, body: str | None = None) -> Iterator[HTTPResponse]:
        with https.request(self._rig.url, method, path, body, self._token) as response:
            if response.status != 200:
                raise ApiError(response.status, response.read())
            yield response
