"""Prints the time from a menu's changed pixels to the screen reader's sound, beside espeak-ng alone."""

import argparse
import mmap
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from websockets.sync.client import ClientConnection, connect

from kvm.viewer import percentiles
from screens.screen import run, running
from stream.recorder import FPS, FULL_HD, first_pixel, mapped_display
from stream.report import table
from stream.service import TOKEN, serving

ROWS = [
    "Standard CMOS Features",
    "Advanced Chipset",
    "Power Management",
    "Boot Order",
    "Load Defaults",
    "Save and Exit",
]
MOVES = 60
# A listener skims a menu, so each move cuts the last one off. The pauses keep the keys out of step with the frames.
PAUSE_SECONDS = (0.4, 0.6)
SILENCE = 300
WAV_HEADER_BYTES = 44
BYTES_PER_PIXEL = 4


def is_audible(samples: bytes) -> bool:
    return any(abs(it) > SILENCE for it in memoryview(samples).cast("h"))


def espeak_alone(text: str) -> float:
    began = time.perf_counter()
    with subprocess.Popen(["espeak-ng", "--stdout", text], stdout=subprocess.PIPE) as espeak:
        assert espeak.stdout
        espeak.stdout.read(WAV_HEADER_BYTES)
        while not is_audible(espeak.stdout.read(256)):
            pass
        milliseconds = 1000 * (time.perf_counter() - began)
        espeak.kill()
    return milliseconds


def listen_for(speaker: ClientConnection, seconds: float) -> None:
    deadline = time.perf_counter() + seconds
    with suppress(TimeoutError):
        while True:
            speaker.recv(max(0, deadline - time.perf_counter()))


def move(key: str, framebuffer: mmap.mmap, speaker: ClientConnection) -> float:
    """Returns the milliseconds from the first changed pixel in the screen's middle column to the first new sound."""
    width, _ = FULL_HD
    column = slice(first_pixel(framebuffer) + width // 2 * BYTES_PER_PIXEL, None, width * BYTES_PER_PIXEL)
    before = framebuffer[column]
    with subprocess.Popen(["xdotool", "key", key]):
        while framebuffer[column] == before:
            time.sleep(0.0005)
        changed_at = time.perf_counter()
        while '"selection"' not in str(speaker.recv(5))[:40]:
            pass
        # A piece of the last row's sound may still be on its way, but the new row's comes as one of full length.
        while not (isinstance(sound := speaker.recv(5), bytes) and len(sound) > 2000 and is_audible(sound)):
            pass
        return 1000 * (time.perf_counter() - changed_at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    binary = parser.parse_args().binary.resolve()
    random = Random(1)
    menu = [
        "whiptail",
        "--title",
        "Setup",
        "--notags",
        "--menu",
        "",
        "14",
        "50",
        "6",
        *(it for row in ROWS for it in (row, row)),
    ]
    xterm = ["xterm", "-fa", "DejaVuSansMono", "-fs", "14", "-geometry", "160x45+0+0", "-e", *menu]
    with mapped_display(*FULL_HD) as (environment, framebuffer):
        os.environ.update(environment)
        with running(*xterm), serving(binary, f"x11:{environment['DISPLAY']}", "reader.enabled = true") as service:
            service.wait_for_frames(3 * FPS)
            run("xdotool", "mousemove", "20", "20")
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with connect(f"ws://127.0.0.1:{service.port}/api/voice", additional_headers=headers, proxy=None) as speaker:
                listen_for(speaker, 5)
                ours, alone = [], []
                for number in range(MOVES):
                    ours.append(move("Up" if number // (len(ROWS) - 1) % 2 else "Down", framebuffer, speaker))
                    listen_for(speaker, random.uniform(*PAUSE_SECONDS))
                    alone.append(espeak_alone(random.choice(ROWS)))
                    listen_for(speaker, 0.05)
    rows = {"The reader, from the changed pixels": ours, "espeak-ng alone, from its start": alone}
    table([{"To the first sound": name, **percentiles(it), "Moves": len(it)} for name, it in rows.items()])


if __name__ == "__main__":
    main()
