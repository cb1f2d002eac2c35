"""Runs the built service in its own folder, on a free loopback port."""

import json
import os
import subprocess
import urllib.request
from pathlib import Path

from hil.waiting import eventually

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
FRAMES = 60
MESSAGE = "Error 7351 while saving"
HOSTILE = "<img src=x onerror=alert(1)> <b>pwned</b>"
# Each flash has its text, the first of the two frames that show it, and its y coordinate.
FLASHES = [(MESSAGE, 20, 200), (HOSTILE, 40, 280)]

# No test touches the devices of the machine that it runs on, and a slow machine loses nothing from the ring.
BASE_CONFIG = """
data_dir = "data"
audio = { capture = "none", playback = "none" }
button.chip = "none"
light.chip = "none"
replay.seconds = 600
"""


def draw_clip(folder: Path) -> Path:
    filters = [
        f"color=0x2040a0:size=640x360:rate=30,trim=end_frame={FRAMES}",
        f"drawtext=fontfile={FONT}:text='Quarterly report':x=30:y=30:fontsize=22:fontcolor=white",
        *(
            f"drawtext=fontfile={FONT}:text='{text}':x=80:y={y}:fontsize=20:box=1:boxcolor=0xf0e0e0:boxborderw=14"
            f":enable='between(n,{first},{first + 1})'"
            for text, first, y in FLASHES
        ),
    ]
    clip = folder / "clip.mp4"
    quality = ["-preset", "ultrafast", "-crf", "12"]
    subprocess.run(["ffmpeg", "-v", "error", "-filter_complex", ",".join(filters), *quality, clip], check=True)
    return clip


class Service:
    def __init__(self, binary: Path, folder: Path, source: str, config: str, screen: str = "") -> None:
        self.folder = folder
        screen = f"[[screen]]\nsource = {json.dumps(source)}\n{screen}"
        (folder / "config.toml").write_text(f"{BASE_CONFIG}{config}\n{screen}\n")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AFTERIMAGE_")}
        environment["RUNTIME_DIRECTORY"] = str(folder / "run")
        self._process = subprocess.Popen([binary, "serve", "--config", "config.toml"], cwd=folder, env=environment)

    def await_start(self) -> None:
        discovery_file = self.folder / "run/service.json"
        eventually("the service to start", lambda: self._process.poll() is not None or discovery_file.exists())
        discovery = json.loads(eventually("its address", discovery_file.read_text))
        self.url = discovery["url"].rstrip("/")
        self.token = discovery["token"]

    def await_clip(self) -> None:
        eventually("the clip to play", lambda: self.call("GET", "/api/status")["screens"][0]["frames"] >= FRAMES)

    def call(self, method: str, route: str, body: dict | None = None) -> dict:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + route, data, {"Authorization": f"Bearer {self.token}"}, method=method
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
