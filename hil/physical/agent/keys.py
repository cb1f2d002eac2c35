"""Grabs the box's keyboard and pointers, so that their input never reaches the bench's programs."""

import fcntl
import os
import select
from contextlib import suppress
from threading import Lock, Thread

INPUTS = "/sys/class/input"
EVIOCGRAB = 0x40044590
RESCAN_INTERVAL = 0.1


class InputGrabber:
    def __init__(self) -> None:
        self.records = bytearray()
        # The key is the sysfs path, because a device that comes back gets its old node's name.
        self._grabbed: dict[str, int] = {}
        self._others: set[str] = set()
        self._lock = Lock()
        Thread(target=self._read_events, daemon=True).start()

    def grab_all(self) -> int:
        """Returns how many of the box's devices are grabbed. They change when the box rebinds."""
        events = [name for name in os.listdir(INPUTS) if name.startswith("event")]
        with self._lock:
            return sum(map(self._grab, events))

    def _grab(self, event: str) -> bool:
        # A device that is being added or removed fails here, and is tried at the next scan.
        with suppress(OSError):
            device = os.readlink(f"{INPUTS}/{event}")
            if device in self._grabbed or device in self._others:
                return device in self._grabbed
            with open(f"{INPUTS}/{event}/device/name", "rb") as name:
                if not name.read().startswith(b"Afterimage"):
                    self._others.add(device)
                    return False
            with open(f"/dev/input/{event}", "rb", buffering=0) as node:
                fcntl.ioctl(node, EVIOCGRAB, 1)
                self._grabbed[device] = os.dup(node.fileno())
            return True
        return False

    def _read_events(self) -> None:
        while True:
            self.grab_all()
            with self._lock:
                devices = {node: device for device, node in self._grabbed.items()}
            for node in select.select(devices, [], [], RESCAN_INTERVAL)[0]:
                try:
                    self.records += os.read(node, 24 * 256)
                except OSError:
                    with self._lock:
                        os.close(self._grabbed.pop(devices[node]))
