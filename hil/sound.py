"""Sound as a cheap speakerphone has it: 48 kHz stereo, and nothing else."""

import math
import statistics
from array import array
from dataclasses import dataclass
from itertools import pairwise

RATE = 48_000
FRAME_BYTES = 4
ALSA_FORMAT = f"-t raw -f S16_LE -r {RATE} -c 2"
AUDIBLE = 300


@dataclass(frozen=True)
class Sound:
    frames: bytes

    @staticmethod
    def tone(hertz: int, seconds: int) -> "Sound":
        """A sine at half of full scale, which is 9 dB down by RMS."""
        wave = (round(16384 * math.sin(math.tau * hertz * at / RATE)) for at in range(RATE))
        second = array("h", (sample for sample in wave for _channel in "LR"))
        return Sound(second.tobytes() * seconds)

    def audible_seconds(self) -> float:
        return sum(abs(sample) > AUDIBLE for sample in self._left()) / RATE

    def pitch(self) -> float:
        """Of a plain tone, by its median period, which dropouts do not move."""
        pairs = enumerate(pairwise(self._left()))
        rises = [at for at, (before, after) in pairs if before <= AUDIBLE < after]
        return RATE / statistics.median(later - earlier for earlier, later in pairwise(rises))

    def _left(self) -> "array[int]":
        whole = len(self.frames) - len(self.frames) % FRAME_BYTES
        return array("h", self.frames[:whole])[::2]
