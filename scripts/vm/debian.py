"""Files from Debian's packages. They are unpacked in the target folder, so none is installed."""

import fcntl
import getpass
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CACHE = Path(__file__).resolve().parents[2] / os.environ.get("CARGO_TARGET_DIR", "target") / "guests/packages"
KERNEL = "linux-image-amd64"


def run(*command: str | Path, cwd: Path | str | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def unpacked(package: str) -> Path:
    """Returns the root of a package's files. The first call downloads it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{package}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / package).exists():
            print(f"Fetching Debian's {package} for a guest...", file=sys.stderr)
            with TemporaryDirectory(dir=CACHE) as work:
                _unpack(package, Path(work)).rename(CACHE / package)
    return CACHE / package


def kernel() -> Path:
    return next(unpacked(KERNEL).glob("boot/vmlinuz*"))


def kernel_modules(*names: str) -> list[Path]:
    """Returns the files of these modules and of those that they need, in the order of loading."""
    root, release = unpacked(KERNEL), kernel().name.removeprefix("vmlinuz-")
    if not (root / "lib/modules" / release / "modules.dep").exists():
        run("/sbin/depmod", "--basedir", root, release)
    steps = run("/sbin/modprobe", "-C", "/dev/null", "-d", root, "-S", release, "--show-depends", "--all", *names)
    return list(dict.fromkeys(Path(it[7:].strip()) for it in steps.splitlines() if it.startswith("insmod ")))


def _unpack(package: str, work: Path) -> Path:
    if package == KERNEL:  # It is empty, and depends on the current kernel.
        depends = run("env", "LC_ALL=C", "apt-cache", "depends", package).split()
        package = depends[depends.index("Depends:") + 1]
    run("apt-get", "download", "-qq", f"-oAPT::Sandbox::User={getpass.getuser()}", package, cwd=work)
    run("dpkg-deb", "--extract", next(work.glob("*.deb")), work / "root")
    return work / "root"
