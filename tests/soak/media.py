"""Generates video and audio. The frames are small, so that the CPU goes to what is under test."""

import io
import subprocess
import tempfile
import wave
from array import array
from functools import cache
from pathlib import Path

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
FRAME_RATE = 15
MICROPHONE_RATE = 16_000
SPEAKER_RATE = 24_000
HEADING = "Quarterly report"
MESSAGE = "Error 7351 while saving"


def _text(text: str, y: int, shown: str = "1") -> str:
    return f"drawtext=fontfile={FONT}:text='{text}':x=16:y={y}:fontsize=20:fontcolor=white:enable='{shown}'"


def desktop(seconds: int, rate: int = FRAME_RATE) -> bytes:
    """Returns a video with a heading, a seconds counter, and a message from 1 s to 3 s of every
    ten.
    """
    counter = _text("Step %{eif\\:t\\:d}", 70)
    message = _text(MESSAGE, 130, "between(mod(t,10),1,3)")
    return _mp4(f"color=0x2040a0:320x180:r={rate}:d={seconds},{_text(HEADING, 16)},{counter},{message}")


def noise(seconds: int) -> bytes:
    """Returns a video of noise, which makes an encoder's output as large as possible."""
    return _mp4(f"color=gray:640x360:r={FRAME_RATE}:d={seconds},noise=c0s=40:c0f=t")


def full_size(seconds: int) -> bytes:
    return _mp4(f"testsrc2=1920x1080:r=5:d={seconds}")


@cache
def _mp4(filters: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.mp4")
        quality = ["-preset", "ultrafast", "-crf", "18", "-pix_fmt", "yuv420p"]
        subprocess.run(["ffmpeg", "-v", "error", "-filter_complex", filters, *quality, file], check=True)
        return file.read_bytes()


@cache
def question() -> bytes:
    """Returns microphone samples of a question that is spoken without a pause."""
    speech = subprocess.check_output(["espeak-ng", "--stdout", "Tell me a long story in your own words"])
    convert = ["ffmpeg", "-v", "error", "-i", "-", "-ar", str(MICROPHONE_RATE), "-f", "s16le", "-"]
    return subprocess.check_output(convert, input=speech)


def ramp(seconds: float) -> "array[int]":
    """Returns speaker samples. None is zero, so they differ from the silence that fills a gap."""
    return array("h", (2000 + index % 240 * 20 for index in range(round(seconds * SPEAKER_RATE))))


def wav(samples: "array[int]") -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SPEAKER_RATE, len(samples), "NONE", ""))
        writer.writeframes(samples.tobytes())
    return file.getvalue()
