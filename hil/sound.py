"""Audio in the only format of a cheap speakerphone, which is 48 kHz stereo."""

import io
import math
import statistics
import wave
from array import array
from dataclasses import dataclass
from itertools import pairwise

RATE = 48_000
FRAME_BYTES = 4
ALSA_FORMAT = f"-t raw -f S16_LE -r {RATE} -c 2"
AUDIBLE_THRESHOLD = 300


@dataclass(frozen=True)
class Sound:
    frames: bytes

    @staticmethod
    def tone(hertz: int, seconds: int) -> "Sound":
        """Returns a sine wave at half of full scale, whose RMS level is -9 dBFS."""
        sine = (round(16384 * math.sin(math.tau * hertz * index / RATE)) for index in range(RATE))
        second = array("h", (sample for sample in sine for _channel in "LR"))
        return Sound(second.tobytes() * seconds)

    @staticmethod
    def silence(seconds: int) -> "Sound":
        return Sound(bytes(seconds * RATE * FRAME_BYTES))

    @staticmethod
    def from_wav(file: bytes) -> "Sound":
        """Reads 16-bit mono audio at any rate, and resamples it by repeating samples."""
        with wave.open(io.BytesIO(file)) as wav:
            rate = wav.getframerate()
            samples = array("h", wav.readframes(wav.getnframes()))
        resampled = (samples[index * rate // RATE] for index in range(len(samples) * RATE // rate))
        return Sound(array("h", (sample for sample in resampled for _channel in "LR")).tobytes())

    def __add__(self, later: "Sound") -> "Sound":
        return Sound(self.frames + later.frames)

    def seconds(self) -> float:
        return len(self.frames) / FRAME_BYTES / RATE

    def first_audible_after(self, seconds: float) -> float | None:
        start = round(seconds * RATE)
        later = enumerate(self._left()[start:], start)
        return next(
            (index / RATE for index, sample in later if abs(sample) > AUDIBLE_THRESHOLD), None
        )

    def last_audible(self) -> float:
        samples = enumerate(self._left())
        return (
            max((index for index, sample in samples if abs(sample) > AUDIBLE_THRESHOLD), default=0)
            / RATE
        )

    def audible_seconds(self) -> float:
        return sum(abs(sample) > AUDIBLE_THRESHOLD for sample in self._left()) / RATE

    def pitch(self) -> float:
        """Returns a pure tone's frequency from its median period, which dropouts do not affect."""
        pairs = enumerate(pairwise(self._left()))
        rises = [index for index, (before, after) in pairs if before <= AUDIBLE_THRESHOLD < after]
        return RATE / statistics.median(later - earlier for earlier, later in pairwise(rises))

    def _left(self) -> "array[int]":
        whole = len(self.frames) - len(self.frames) % FRAME_BYTES
        return array("h", self.frames[:whole])[::2]
