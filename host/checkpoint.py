"""Reads a model in the format in which Hugging Face publishes it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Tensor = NDArray[np.float32]


class UnsupportedModelError(Exception):
    """The folder holds a model that this converter does not support."""


class Checkpoint:
    """A model's folder, with all its weights in one safetensors file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = self.json("config.json")

    def json(self, name: str) -> Json:
        document: Json = json.loads((self.folder / name).read_text(encoding="utf-8"))
        return document

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        """Yields each tensor.

        The file has the length of a JSON index, the index, and the raw data.
        """
        file = np.memmap(self.folder / "model.safetensors", mode="r")
        index_end = 8 + int.from_bytes(file[:8].tobytes(), "little")
        index: Json = json.loads(file[8:index_end].tobytes())
        index.pop("__metadata__", None)
        for name, entry in index.items():
            if entry["dtype"] == "I64":  # This is a table of positions, not a weight.
                continue
            start, end = entry["data_offsets"]
            raw = np.asarray(file[index_end + start : index_end + end])
            yield name, as_float32(raw, entry["dtype"]).reshape(entry["shape"])


def as_float32(raw: NDArray[np.uint8], dtype: str) -> Tensor:
    match dtype:
        case "BF16":  # This is the upper half of a float32. NumPy has no such type.
            return (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
        case "F16":
            return raw.view("<f2").astype(np.float32)
        case "F32":
            return raw.view("<f4").astype(np.float32)
    raise UnsupportedModelError(f"its weights are of type {dtype}")
