"""Makes ioctl calls that both read and write a C structure."""

import fcntl
import struct
from typing import Any


def ioctl(
    descriptor: int, ioctl_type: int, number: int, layout: str, *fields: object
) -> tuple[Any, ...]:
    """Calls `_IOWR(ioctl_type, number, ...)`.

    `layout` is a `struct` format with explicit padding.
    """
    data = bytearray(struct.pack(f"={layout}", *fields))
    fcntl.ioctl(descriptor, 3 << 30 | len(data) << 16 | ioctl_type << 8 | number, data)
    return struct.unpack(f"={layout}", data)
