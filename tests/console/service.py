"""Runs the built service in its own folder, on a free loopback port."""

import json
import os
import signal
import subprocess
import urllib.request
from contextlib import contextmanager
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


def draw(folder: Path, frames: int, texts: list[str]) -> Path:
    """Returns a clip of a blue screen. Each of `texts` has the options of one of FFmpeg's `drawtext` filters."""
    background = f"color=0x2040a0:size=640x360:rate=30,trim=end_frame={frames}"
    filters = ",".join([background, *(f"drawtext=fontfile={FONT}:{text}" for text in texts)])
    clip = folder / "clip.mp4"
    quality = ["-preset", "ultrafast", "-crf", "12"]
    subprocess.run(["ffmpeg", "-v", "error", "-filter_complex", filters, *quality, clip], check=True)
    return clip


def flash(text: str, first: int, y: int) -> str:
    box = "fontsize=20:box=1:boxcolor=0xf0e0e0:boxborderw=14"
    return f"text='{text}':x=80:y={y}:{box}:enable='between(n,{first},{first + 1})'"


def draw_clip(folder: Path) -> Path:
    title = "text='Quarterly report':x=30:y=30:fontsize=22:fontcolor=white"
    return draw(folder, FRAMES, [title, *(flash(*it) for it in FLASHES)])


class Service:
    def __init__(self, binary: Path, folder: Path, source: str, config: str, screen: str = "") -> None:
        self.binary, self.folder = binary, folder
        screen = f"[[screen]]\nsource = {json.dumps(source)}\n{screen}"
        (folder / "config.toml").write_text(f"{BASE_CONFIG}{config}\n{screen}\n")

    def start(self) -> None:
        discovery_file = self.folder / "run/service.json"
        discovery_file.unlink(missing_ok=True)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AFTERIMAGE_")}
        environment |= {"RUNTIME_DIRECTORY": str(self.folder / "run"), "TZ": "UTC"}
        command = [self.binary, "serve", "--config", "config.toml"]
        self._process = subprocess.Popen(command, cwd=self.folder, env=environment)
        eventually("the service to start", lambda: self._process.poll() is not None or discovery_file.exists())
        discovery = json.loads(eventually("its address", discovery_file.read_text))
        self.url = discovery["url"].rstrip("/")
        self.token = discovery["token"]

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Keeps every request waiting while the block runs."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def await_clip(self) -> None:
        eventually("the clip to play", lambda: self.get("/api/status")["screens"][0]["frames"] >= FRAMES)

    def call(self, method: str, route: str, body: dict | bytes | None = None, media_type: str = "") -> dict:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": media_type or "application/json"}
        request = urllib.request.Request(self.url + route, data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def get(self, route: str) -> dict:
        return self.call("GET", route)

    def post(self, route: str, **fields) -> dict:
        return self.call("POST", route, fields)

    def import_video(self, video: Path) -> str:
        return self.call("POST", f"/api/recordings?name={video.name}", video.read_bytes(), "video/mp4")["id"]

    def read_only_token(self) -> str:
        return self.post("/api/tokens/read-only")["token"]

    def empty(self) -> None:
        """Ends and deletes all that a test may have left."""
        for task in self.get("/api/tasks")["tasks"]:
            self.post(f"/api/tasks/{task['id']}/cancel")
        for agent in ["tasks", "chat"]:
            eventually(f"{agent} to end", lambda agent=agent: self.get("/api/status")[agent]["state"] == "idle")
        for route, name in [("tasks",) * 2, ("watches",) * 2, ("recordings",) * 2, ("vault", "documents")]:
            for item in self.get(f"/api/{route}")[name]:
                self.call("DELETE", f"/api/{route}/{item['id']}")
        for memory in self.get("/api/memories")["memories"]:
            self.post("/api/tools/forget_memory", id=memory["id"])
        if self.get("/api/chat/history")["turns"]:
            self.post("/api/eyes/forget", when="all")
