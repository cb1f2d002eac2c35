"""A computer with UEFI firmware that restarts for ever, because its boot order begins with a broken disk."""

import shutil
from pathlib import Path

from .debian import kernel
from .disks import Files, Firmware, attached, grub_disk, initramfs

OVMF = Path("/usr/share/OVMF")
# Debian 12's QEMU can corrupt the flags after cmpxchg16b, which crashes the kernel.
PC = [
    "-machine",
    "q35",
    "-cpu",
    "qemu64,-cx16,+ssse3,+sse4.1,+sse4.2,+popcnt",
    "-nodefaults",
    "-vga",
    "std",
    "-m",
    "512",
]
# These spare an emulated processor seconds of work.
FAST_LINUX = "quiet no_timer_check mitigations=off cryptomgr.notests"
LINUX = f"{FAST_LINUX} console=ttyS0 console=tty0 panic=3"


def post_waits(seconds: int) -> list[str]:
    """Returns the options that have the firmware wait for a key, as a real computer's does."""
    return ["-boot", f"menu=on,splash-time={seconds * 1000}"]


def healthy_linux(folder: Path) -> Files:
    init = Path(__file__).with_name("healthy-init")
    return {"vmlinuz": kernel(), "initrd": initramfs(folder / "initrd", {"init": init})}


def boot_loop(folder: Path) -> list[str]:
    """Writes the disks and the firmware's variables, and returns QEMU's options."""
    linux = f"linux /vmlinuz {LINUX}"
    old = grub_disk(folder / "Old disk.img", Firmware.UEFI, f"{linux} root=/dev/sda2\nboot", {"vmlinuz": kernel()})
    new = grub_disk(folder / "New disk.img", Firmware.UEFI, f"{linux}\ninitrd /initrd\nboot", healthy_linux(folder))
    shutil.copyfile(OVMF / "OVMF_VARS_4M.fd", folder / "variables")
    code = ["-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd"]
    return [*PC, *code, "-drive", "if=pflash,format=raw,file=variables", *post_waits(3), *attached(old, new)]
