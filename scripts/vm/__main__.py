"""Usage: python3 -m vm FOLDER

Runs the guest that boot-loops, with its files in FOLDER, and prints its `source`.
"""

import signal
import sys
from pathlib import Path

from .boot_loop import boot_loop
from .qemu import guest, vnc


def main(folder: Path) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit())
    with guest(folder, *boot_loop(folder), *vnc()) as vm:
        print(vm.vnc_source(), flush=True)
        vm.qemu.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
