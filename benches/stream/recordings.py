"""Names the recordings, and keeps each until its seed, its length or the code that records it changes."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from screens.screen import ffmpeg

from . import browser, guest, terminal
from .recorder import ENCODING, FPS, VIDEO, Message, Truth

SOURCES = ("recordings.py", "recorder.py", "browser.py", "office.html", "terminal.py", "guest.py")


def record_video(folder: Path, random: Random, seconds: float) -> Truth:
    """A zoom into a fractal, with grain, changes every part of every frame."""
    zoom = f"mandelbrot=size=640x360:rate={FPS}:maxiter=256:start_scale=0.05:end_scale=0.001"
    grain = f"format=yuv420p,noise=alls=8:allf=t:all_seed={random.getrandbits(16)},scale=1920:1080"
    ffmpeg("-f", "lavfi", "-i", zoom, "-vf", grain, "-t", str(seconds), *ENCODING.split(), folder / VIDEO)
    return Truth(frames=round(seconds * FPS))


# Each has the function that records it, and its full length in seconds.
SCENES: dict[str, tuple[Callable[[Path, Random, float], Truth], float]] = {
    "chromium-1": (browser.record, 53),
    "chromium-2": (browser.record, 53),
    "terminal": (terminal.record, 45),
    "boot-loop": (guest.record, 25),
    "log": (terminal.record_log, 30),
    "video": (record_video, 25),
    "still": (terminal.record_still, 25),
}


@dataclass
class Recording:
    name: str
    folder: Path
    truth: Truth

    @property
    def video(self) -> Path:
        return self.folder / VIDEO

    @property
    def seconds(self) -> float:
        return self.truth.frames / FPS


@dataclass
class Recordings:
    cache: Path
    seed: int
    length: float

    def get(self, name: str) -> Recording:
        code = hashlib.sha256(b"".join(Path(__file__).with_name(it).read_bytes() for it in SOURCES)).hexdigest()
        folder = self.cache / f"{name}-seed{self.seed}-{self.length:g}-{code[:8]}"
        file = folder / "truth.json"
        if not file.exists():
            print(f"Recording {name} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            record, seconds = SCENES[name]
            file.write_text(json.dumps(asdict(record(folder, Random(f"{name} {self.seed}"), seconds * self.length))))
        saved = json.loads(file.read_text())
        return Recording(name, folder, Truth(**saved | {"messages": [Message(**it) for it in saved["messages"]]}))

    def record_all(self) -> None:
        for name in SCENES:
            self.get(name)
