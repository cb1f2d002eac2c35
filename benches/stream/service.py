"""Runs the binary on a recording or another source, in a temporary folder."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .recorder import FPS
from .recordings import Recording

TOKEN = "bench-only-on-loopback"
TIMEOUT = 60
CONFIG = """
data_dir = 'data'
http = {{ listen = '127.0.0.1:{port}', token = '{token}' }}
audio = {{ capture = 'none', playback = 'none' }}
button.chip = 'none'
light.chip = 'none'
"""


@dataclass
class Service:
    process: "subprocess.Popen[bytes]"
    port: int
    log: Path

    def call(self, route: str, body: object = None, timeout: float = TIMEOUT) -> Any:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=timeout)) as link:
            headers = {"Authorization": f"Bearer {TOKEN}"}
            link.request("POST" if body else "GET", route, json.dumps(body) if body else None, headers)
            reply = link.getresponse()
            if reply.status >= 300:
                raise RuntimeError(f"{route} gave {reply.status}: {reply.read().decode()}")
            return json.load(reply)

    def ask(self, question: str, timeout: float = TIMEOUT) -> str:
        return str(self.call("/api/chat", {"message": question}, timeout)["response"])

    def text(self, seconds: int) -> tuple[str, float]:
        """Returns the lines that were shown, and the seconds that were not read."""
        reply = self.call(f"/api/screen/text?seconds={seconds}")
        return "\n".join(it["text"] for it in reply["lines"]), sum(it["duration"] for it in reply["unread"])

    def wait_for_frames(self, frames: int) -> int:
        """Waits until this many have been captured or dropped, and returns the number dropped."""
        deadline = time.monotonic() + TIMEOUT + frames / FPS
        while self.process.poll() is None and time.monotonic() < deadline:
            missing = 3
            with suppress(ConnectionError):
                screen = self.call("/api/status")["screens"][0]
                missing = frames - screen["frames"] - screen["dropped"]
                if missing <= 0:
                    return int(screen["dropped"])
            # Polling rarely keeps the polls out of the service's CPU time.
            time.sleep(missing / FPS)
        raise RuntimeError(f"the service did not capture {frames} frames:\n{self.log.read_text()[-2000:]}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def playing(binary: Path, recording: Recording, *keys: str) -> AbstractContextManager[Service]:
    return serving(binary, f"file:{recording.video}", *keys)


@contextmanager
def serving(binary: Path, source: str, *keys: str) -> Iterator[Service]:
    port = free_port()
    with TemporaryDirectory() as folder:
        config, log = Path(folder) / "config.toml", Path(folder) / "log"
        config.write_text(CONFIG.format(port=port, token=TOKEN) + "\n".join(keys))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AFTERIMAGE_")}
        # With a runtime folder of its own, it does not become the service that the user's clients find.
        environment["XDG_RUNTIME_DIR"] = folder
        command = [str(binary), "serve", "--source", source, "--config", str(config)]
        with log.open("w") as errors, subprocess.Popen(command, env=environment, stderr=errors) as process:
            try:
                yield Service(process, port, log)
            finally:
                process.kill()
