"""Drives a video output through KMS, with no desktop, so that the mode and pixels are exact."""

import mmap
import os
import struct
from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from threading import Event
from typing import Any, NamedTuple

from hil.physical.agent.kernel import ioctl

# These are the numbers of the kernel's DRM_IOCTL_* calls.
MODE_GETRESOURCES = 0xA0
MODE_SETCRTC = 0xA2
MODE_GETENCODER = 0xA6
MODE_GETCONNECTOR = 0xA7
MODE_ADDFB = 0xAE
MODE_RMFB = 0xAF
MODE_CREATE_DUMB = 0xB2
MODE_MAP_DUMB = 0xB3
MODE_DESTROY_DUMB = 0xB4
CONNECTOR_TYPES = {2: "DVI-I", 3: "DVI-D", 10: "DP", 11: "HDMI-A", 15: "Virtual"}
MAX_IDS = 64


class Timing(NamedTuple):
    """A modeline. Each axis has the visible size, the sync's start and end, and the total."""

    kilohertz: int
    horizontal: Sequence[int]
    vertical: Sequence[int]
    syncs: str

    def packed(self) -> bytes:
        flags = {"+": 1, "-": 2}[self.syncs[0]] | {"+": 4, "-": 8}[self.syncs[1]]
        name = f"{self.horizontal[0]}x{self.vertical[0]}".encode()
        return struct.pack(
            "=I 4H2x 4H2x 4xI4x 32s", self.kilohertz, *self.horizontal, *self.vertical, flags, name
        )


class DrmCard:
    """Only the first opener of a DRM card may set its modes, so its outputs share this object."""

    def __init__(self, name: str) -> None:
        self.descriptor = os.open(f"/dev/dri/{name}", os.O_RDWR)
        self._used_crtcs: set[int] = set()

    def ioctl(self, number: int, layout: str, *fields: object) -> tuple[Any, ...]:
        return ioctl(self.descriptor, ord("d"), number, layout, *fields)

    def claim(self, name: str) -> tuple[int, int]:
        """Returns the connector of this name, and a free CRTC that can feed it."""
        crtcs, connectors, encoders = (array("I", [0] * MAX_IDS) for _ in range(3))
        lists = (_address(crtcs), _address(connectors), MAX_IDS, MAX_IDS)
        self.ioctl(MODE_GETRESOURCES, "8xQQ8x 4xII4x 16x", *lists)
        for connector in filter(None, connectors):
            query = (_address(encoders), MAX_IDS, connector, 0, 0)
            *_, kind, number = self.ioctl(MODE_GETCONNECTOR, "Q24x 8xI 4xIII 20x", *query)
            if f"{CONNECTOR_TYPES.get(kind)}-{number}" == name:
                possible = self.ioctl(MODE_GETENCODER, "I8xI4x", encoders[0], 0)[1]
                usable = [crtc for index, crtc in enumerate(crtcs) if possible >> index & 1]
                crtc = next(crtc for crtc in usable if crtc not in self._used_crtcs)
                self._used_crtcs.add(crtc)
                return connector, crtc
        raise LookupError(f"{name} cannot feed an HDMI cable")


class Output:
    def __init__(self, card: DrmCard, name: str) -> None:
        self._card = card
        connector, self._crtc = card.claim(name)
        self._connectors = array("I", [connector])
        self._framebuffer = 0
        self._shown: tuple[Timing, int] | None = None
        self._stop = Event()
        self._pool = ThreadPoolExecutor(1)
        self._panning: Future[None] | None = None

    def show(self, timing: Timing, pixels: bytes, tops: list[int], repeat: bool) -> None:
        """Shows a tall XRGB image from each row of `tops` in turn, for one frame each.

        Without `repeat`, this returns once the last frame is showing, and that frame stays.
        """
        self.stop()
        previous = self._framebuffer
        self._framebuffer = self._load(timing.horizontal[0], pixels)
        self._pan(timing, iter(tops[:1] if repeat else tops))
        if previous:
            self._card.ioctl(MODE_RMFB, "I", previous)
        if repeat:
            self._panning = self._pool.submit(self._pan, timing, cycle(tops))

    def set_signal(self, on: bool) -> None:
        """Turning the signal off stops the link's clock, which the box sees as a pulled cable."""
        self.stop()
        if not on:
            self._set_crtc(0, 0, 0, None)
        elif self._shown:
            self._pan(self._shown[0], iter([self._shown[1]]))

    def stop(self) -> None:
        panning, self._panning = self._panning, None
        self._stop.set()
        try:
            if panning:
                panning.result()
        finally:
            self._stop.clear()

    def _pan(self, timing: Timing, tops: Iterator[int]) -> None:
        # Each call returns at the vertical blank, so the loop runs at the output's frame rate.
        for top in tops:
            if self._stop.is_set():
                return
            self._set_crtc(1, self._framebuffer, top, timing)
            self._shown = timing, top

    def _set_crtc(self, connectors: int, framebuffer: int, top: int, timing: Timing | None) -> None:
        source = (_address(self._connectors), connectors, self._crtc, framebuffer, top)
        mode = (1, timing.packed()) if timing else (0, b"")
        try:
            self._card.ioctl(MODE_SETCRTC, "QIII 4xI 4xI 68s", *source, *mode)
        except PermissionError as error:
            raise PermissionError("a desktop is using this card: stop it for the run") from error

    def _load(self, width: int, pixels: bytes) -> int:
        row = width * 4
        height = len(pixels) // row
        *_, handle, pitch, size = self._card.ioctl(
            MODE_CREATE_DUMB, "III4x IIQ", height, width, 32, 0, 0, 0
        )
        offset = self._card.ioctl(MODE_MAP_DUMB, "I4xQ", handle, 0)[1]
        with mmap.mmap(self._card.descriptor, size, offset=offset) as memory:
            for y in range(height):
                memory[y * pitch : y * pitch + row] = pixels[y * row : (y + 1) * row]
        framebuffer = self._card.ioctl(MODE_ADDFB, "7I", 0, width, height, pitch, 32, 24, handle)[0]
        # The framebuffer holds its own reference to the memory.
        self._card.ioctl(MODE_DESTROY_DUMB, "I", handle)
        return int(framebuffer)


def _address(ids: "array[int]") -> int:
    return ids.buffer_info()[0]
