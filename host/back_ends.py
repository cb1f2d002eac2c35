"""Tells what a running server computes on, from the libraries and devices that it has mapped."""

import re
from contextlib import suppress
from pathlib import Path

# A program maps these only once it has memory on the GPU, whatever it was built for.
GPU_DEVICES = {"/dev/nvidia-uvm": "an NVIDIA GPU", "/dev/kfd": "an AMD GPU", "/dev/dri/renderD": "a GPU"}
# llama-server and whisper-server list the instructions that they were built for.
CPU_FEATURES = re.compile(r"CPU : (.*)")
VECTOR_FEATURES = re.compile(r"\b(AVX2|AVX512|NEON) = 1")


def describe(pid: int, log_text: str) -> str:
    maps = "".join(map(mapped_files, [pid, *children(pid)]))
    if gpu := next((name for device, name in GPU_DEVICES.items() if device in maps), None):
        return gpu
    features = CPU_FEATURES.search(log_text)
    if features and not VECTOR_FEATURES.search(features[1]):
        return "the CPU, without its wide vector instructions"
    return "the CPU"


def mapped_files(pid: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/maps").read_text(errors="replace")
    return ""


def children(pid: int) -> list[int]:
    """A speech server is the child of its gateway."""
    with suppress(OSError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []
