"""Plays and records on the bench's sound card, through aplay and arecord."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack

# The periods are short, because the length of the recording serves as a clock.
OPTIONS = ["--quiet", "--period-time=20000", "--buffer-time=2000000"]
START_TIMEOUT = 120


class AudioStream:
    """Plays `frames`, or records if that is None. The constructor returns once audio flows."""

    def __init__(self, device: str, audio_format: list[str], frames: bytes | None) -> None:
        with ExitStack() as stack:
            self._file = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            self._file.write(frames or b"")
            self._file.seek(0)
            arguments = [*OPTIONS, *audio_format, f"--device={device}"]
            if frames is None:
                process = subprocess.Popen(
                    ["arecord", *arguments], stdin=subprocess.DEVNULL, stdout=self._file
                )
            else:
                process = subprocess.Popen(
                    ["aplay", *arguments], stdin=self._file, stdout=subprocess.DEVNULL
                )
            stack.enter_context(process)
            stack.callback(process.terminate)

            deadline = time.monotonic() + START_TIMEOUT
            while not self.position():
                if (
                    process.poll() is not None and not self.position()
                ) or time.monotonic() > deadline:
                    raise OSError(f"ALSA's device {device} did not start")
                time.sleep(0.002)
            self.stop: Callable[[], None] = stack.pop_all().close

    def position(self) -> int:
        """Returns the bytes played or recorded so far. The process shares our file offset."""
        return self._file.tell()

    def since(self, start: int) -> bytes:
        return os.pread(self._file.fileno(), self.position() - start, start)
