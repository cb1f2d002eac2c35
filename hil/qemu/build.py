"""Builds the board's image, in three parts that are each cached under a hash of their inputs."""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

RECIPES = Path(__file__).parent / "image"
PROJECT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "afterimage"
ROOT_INPUTS = [PROJECT / "scripts/debootstrap", PROJECT / "board/debian/control"]


@dataclass(frozen=True)
class Image:
    root: Path
    kernel: Path
    initrd: Path
    key: Path


def build() -> Image:
    root = _cached("root", ROOT_INPUTS)
    kernel = _cached("kernel", [])
    overlay = sorted(path for path in (RECIPES / "overlay").rglob("*") if path.is_file())
    initrd = _cached("initrd", [RECIPES / "init", *overlay], root, kernel)
    return Image(root / "root.img", kernel / "vmlinuz", initrd / "initrd", initrd / "key")


def build_arm64() -> Image:
    guest = _cached("arm64", ROOT_INPUTS + sorted((RECIPES / "arm64").iterdir()))
    return Image(guest / "root.img", guest / "vmlinuz", guest / "initrd", guest / "key")


def _cached(part: str, inputs: list[Path], *parts: Path) -> Path:
    """Returns the directory that `build-PART` fills, which is named only once it is complete."""
    recipe = RECIPES / f"build-{part}"
    key = hashlib.sha256(platform.freedesktop_os_release()["VERSION_CODENAME"].encode())
    for path in (recipe, *inputs):
        key.update(bytes(path.relative_to(PROJECT)) + path.read_bytes())
    for other in parts:
        key.update(other.name.encode())
    directory = CACHE / f"{part}-{key.hexdigest()[:12]}"

    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{part}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not directory.exists():
            print(f"Building the virtual board's {part} in {directory}", file=sys.stderr)
            partial = CACHE / f"{part}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            subprocess.run([recipe, *parts], cwd=partial, check=True)
            partial.rename(directory)
    return directory
