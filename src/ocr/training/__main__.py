"""Trains the OCR networks further, and replaces their checkpoints and the engine's weights."""

import argparse
import shutil
import subprocess
from pathlib import Path

from . import assets
from .alphabet import WEIGHTS
from .objectives import OBJECTIVES
from .train import export, train

HERE = Path(__file__).parent


def unpack_packages(cache: Path) -> Path:
    """Returns a folder with the packages' files. Nothing is installed."""
    packages = (HERE / "packages.txt").read_text()
    root = cache / "root"
    stamp = cache / "packages.txt"
    if not stamp.exists() or stamp.read_text() != packages:
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        subprocess.run(["apt-get", "download", "-qq", *packages.split()], cwd=root, check=True)
        for package in sorted(root.glob("*.deb")):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
            package.unlink()
        stamp.write_text(packages)
    return root


def main() -> None:
    parser = argparse.ArgumentParser(prog="training", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for Debian's packages")
    parser.add_argument("--minutes", type=float, default=60, help="for each network")
    parser.add_argument("--rate", type=float, default=2e-3, help="the highest learning rate")
    parser.add_argument("--only", choices=OBJECTIVES, help="train one network alone")
    arguments = parser.parse_args()
    if not arguments.minutes > 0:
        parser.error("--minutes must be more than 0")

    loaded = assets.load(unpack_packages(arguments.cache))
    for name in [arguments.only] if arguments.only else OBJECTIVES:
        objective = OBJECTIVES[name]()
        checkpoint = HERE / "checkpoints" / f"{name}.pt"
        train(objective, loaded, checkpoint, 60 * arguments.minutes, arguments.rate)
        export(objective, checkpoint, WEIGHTS / f"{name}.onnx")


if __name__ == "__main__":
    main()
