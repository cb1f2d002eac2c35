"""Encodes bytes for the agent's requests and replies, which are lines of JSON."""

import base64
import zlib


def pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def unpack(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
