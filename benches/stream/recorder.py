"""Builds a recording one frame at a time, so that a busy machine neither drops frames nor shifts the truth."""

import hashlib
import mmap
import struct
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from PIL import Image

from screens.screen import TIMEOUT
from screens.x11 import display

FPS = 30
HD, FULL_HD = (1280, 720), (1920, 1080)
# These options are nearly lossless on a desktop, yet light enough on noise to be decoded in real time.
ENCODING = "-c:v libx264 -pix_fmt yuv420p -preset ultrafast -crf 16 -maxrate 40M -bufsize 40M -g 60"
VIDEO = "video.mp4"
MARKER_HEIGHT = 20
# Messages last from two frames to three seconds.
DURATIONS = (2, 3, 5, 8, 15, 30, 45, 60, 90)

Size = tuple[int, int]
Box = tuple[int, int, int, int]  # Left, top, right and bottom.


@dataclass
class Message:
    kind: str
    text: str
    question: str
    first_frame: int = 0
    frames: int = 0
    # The file of each different cut of a frame that shows it, and whether sampling at 2 Hz takes such a frame.
    cuts: dict[str, bool] = field(default_factory=dict)


@dataclass
class Truth:
    frames: int = 0
    messages: list[Message] = field(default_factory=list)
    log: list[str] = field(default_factory=list)  # The lines that the program wrote.
    shown_log: list[str] = field(default_factory=list)  # Those that a frame shows whole.


class Recorder:
    def __init__(self, folder: Path, size: Size, encoder: "subprocess.Popen[bytes]") -> None:
        self.folder, self.size, self.encoder = folder, size, encoder
        self.truth = Truth()

    @property
    def seconds(self) -> float:
        return self.truth.frames / FPS

    def add(self, picture: Image.Image, shown: Iterable[tuple[Message, Box]] = (), frames: int = 1) -> None:
        numbers = range(self.truth.frames, self.truth.frames + frames)
        for message, box in shown:
            if not message.frames:
                message.first_frame = numbers.start
                self.truth.messages.append(message)
            message.frames += frames
            cut = picture.crop(box)
            name = f"{hashlib.sha256(cut.tobytes()).hexdigest()[:16]}.png"
            if name not in message.cuts:
                cut.save(self.folder / name)
            message.cuts[name] = message.cuts.get(name, False) or any(it % (FPS // 2) == 0 for it in numbers)
        assert self.encoder.stdin
        self.encoder.stdin.writelines([picture.tobytes()] * frames)
        self.truth.frames += frames


@contextmanager
def recorder(folder: Path, size: Size) -> Iterator[Recorder]:
    source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {FPS} -i -"
    command = ["ffmpeg", "-v", "error", *source.split(), *ENCODING.split(), str(folder / VIDEO)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        yield Recorder(folder, size, encoder)
    if encoder.returncode:
        raise subprocess.CalledProcessError(encoder.returncode, command)


def first_pixel(framebuffer: mmap.mmap) -> int:
    """In Xvfb's file, the pixels follow a header and a table of colours."""
    header = struct.unpack_from(">20I", framebuffer)
    return int(header[0] + 12 * header[19])


class SteppedDisplay:
    """An X display with a strip below the picture, which a program paints to show that it has drawn a step."""

    def __init__(self, environment: dict[str, str], framebuffer: mmap.mmap, size: Size) -> None:
        self.environment, self.framebuffer, self.size = environment, framebuffer, size
        self.step = 0
        self.start = first_pixel(framebuffer)

    def next_marker(self) -> tuple[int, int, int]:
        self.step += 1
        return self.step % 256, self.step // 256 % 256, 128

    def grab(self, marker: tuple[int, int, int]) -> Image.Image:
        """Waits until the strip has that colour, and returns the picture above it."""
        width, height = self.size
        pixel = self.start + 4 * (width * (height + MARKER_HEIGHT // 2) + MARKER_HEIGHT // 2)
        deadline = time.monotonic() + TIMEOUT
        while self.framebuffer[pixel : pixel + 3] != bytes(reversed(marker)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the program never drew step {self.step}")
            time.sleep(0.002)
        pixels = self.framebuffer[self.start : self.start + 4 * width * height]
        return Image.frombytes("RGB", self.size, pixels, "raw", "BGRX")


@contextmanager
def mapped_display(width: int, height: int) -> Iterator[tuple[dict[str, str], mmap.mmap]]:
    """Yields the environment of a program on a new display, and that display's memory."""
    with (
        TemporaryDirectory() as folder,
        display(f"{width}x{height}", "-nocursor", "-fbdir", folder) as environment,
        (Path(folder) / "Xvfb_screen0").open("r+b") as file,
        mmap.mmap(file.fileno(), 0) as framebuffer,
    ):
        yield environment, framebuffer


@contextmanager
def stepped_display(size: Size) -> Iterator[SteppedDisplay]:
    with mapped_display(size[0], size[1] + MARKER_HEIGHT) as (environment, framebuffer):
        yield SteppedDisplay(environment, framebuffer, size)


def durations(random: Random) -> Iterator[int]:
    """Yields numbers of frames, each as often as any other."""
    while True:
        yield from random.sample(DURATIONS, len(DURATIONS))


def dictionary() -> list[str]:
    words = Path("/usr/share/dict/american-english").read_text().split()
    return [it for it in words if it.isascii() and it.isalpha() and it.islower() and 4 <= len(it) <= 9]
