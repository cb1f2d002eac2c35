"""Finds the servers' programs on PATH, or else installs conda-forge's builds."""

import asyncio
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import rattler

from common import CACHE, KitError, log

CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    version: str
    cpu_build: str = "*"

    def find(self) -> Path:
        if found := shutil.which(self.name):
            return Path(found).absolute()
        # Without a build constraint, the solver picks the CUDA build that suits the driver.
        has_gpu = shutil.which("nvidia-smi") is not None
        # Each package gets an environment of its own, because their libraries clash.
        environment = CACHE / (f"{self.package}-cuda" if has_gpu else self.package)
        program = environment / "bin" / self.name
        if not program.exists():
            self._install(environment, "*" if has_gpu else self.cpu_build)
        return program

    def _install(self, environment: Path, build: str) -> None:
        log(f"Installing {self.package} from {CHANNEL} into {environment}")
        try:
            install(f"{self.package} =={self.version} {build}", environment)
        except BaseException as error:
            shutil.rmtree(environment, ignore_errors=True)
            if not isinstance(error, Exception):
                raise
            raise KitError(
                f"{self.package} could not be installed: {error}\nPut {self.name} on PATH, and run this again."
            ) from error


def install(spec: str, environment: Path) -> None:
    """Installs with micromamba, which knows its user's mirrors, or else with rattler."""
    if micromamba := shutil.which("micromamba"):
        channels = ["--override-channels", "--channel", CHANNEL]
        create = [micromamba, "create", "--yes", "--prefix", str(environment), *channels, spec]
        subprocess.run(create, stdout=2, check=True)
        return

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        await rattler.install(await rattler.solve([CHANNEL], [spec], virtual_packages=machine), environment)

    asyncio.run(solve_and_install())


LLAMA = Program("llama-server", "llama.cpp", "9222", cpu_build="cpu*")
WHISPER = Program("whisper-server", "whisper.cpp", "1.8.3")
