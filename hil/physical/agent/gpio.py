"""Uses GPIO lines through the kernel's ioctls, because libgpiod's tools differ between releases."""

import time

from hil.physical.agent.kernel import ioctl

GPIO_IOCTL_TYPE = 0xB4
GET_LINE = 0x07
GET_VALUES = 0x0E
SET_VALUES = 0x0F
ACTIVE_LOW = 1 << 1
INPUT = 1 << 2
OUTPUT = 1 << 3
PULL_UP = 1 << 8
PULL_DOWN = 1 << 9
# These fields of gpio_v2_line_request are used: the first offset, the consumer, the flags, the
# number of lines, and the returned descriptor.
LINE_REQUEST = "I252x 32s Q264x I24x i"


class GpioLine:
    """A line that is held until the agent exits. An output starts inactive."""

    def __init__(self, chip: str, offset: int, active_low: bool, *, output: bool) -> None:
        idle_input = INPUT | (PULL_UP if active_low else PULL_DOWN)
        flags = (OUTPUT if output else idle_input) | (ACTIVE_LOW if active_low else 0)
        with open(chip, "rb") as device:
            request = (offset, b"afterimage-rig", flags, 1, 0)
            self._descriptor: int = ioctl(
                device.fileno(), GPIO_IOCTL_TYPE, GET_LINE, LINE_REQUEST, *request
            )[-1]

    def set(self, active: bool) -> None:
        ioctl(self._descriptor, GPIO_IOCTL_TYPE, SET_VALUES, "QQ", active, 1)

    def is_active_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not ioctl(self._descriptor, GPIO_IOCTL_TYPE, GET_VALUES, "QQ", 0, 1)[0]:
            if time.monotonic() > deadline:
                return False
        return True
