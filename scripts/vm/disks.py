"""Makes a guest's disks and initial RAM file systems. Each takes under a second, so none is cached."""

import shutil
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

from .debian import run, unpacked

Files = Mapping[str, Path | str]
"""For each path, a file to copy or its text."""

SECTOR_BYTES = 512
FIRST_SECTOR, SECTORS = 2048, 65536
PARTITION_TABLE_OFFSET = 446
BOOTABLE, FAT16_LBA = 0x80, 0x0E
GRUB_MODULES = ["part_msdos", "fat", "normal", "linux", "echo", "sleep", "reboot", "serial", "terminal"]


class Firmware(Enum):
    """Each value is GRUB's name for the platform."""

    BIOS = "i386-pc"
    UEFI = "x86_64-efi"


def grub_disk(image: Path, firmware: Firmware, config: str, files: Files) -> Path:
    """Writes a disk with one FAT partition, from which `firmware` starts GRUB with `config`."""
    core = image.with_suffix(".grub")
    driver = "biosdisk" if firmware is Firmware.BIOS else "efi_gop"
    run("grub-mkimage", "-O", firmware.value, "-p", "(,msdos1)/", "-o", core, driver, *GRUB_MODULES)
    with image.open("wb") as disk:
        if firmware is Firmware.BIOS:
            disk.write(Path("/usr/lib/grub/i386-pc/boot.img").read_bytes() + core.read_bytes())
        else:
            files = {**files, "EFI/BOOT/BOOTX64.EFI": core}
        disk.seek(PARTITION_TABLE_OFFSET)
        disk.write(struct.pack("<B3xB3xII48x2s", BOOTABLE, FAT16_LBA, FIRST_SECTOR, SECTORS, b"\x55\xaa"))
        disk.truncate((FIRST_SECTOR + SECTORS) * SECTOR_BYTES)
    partition = f"{image}@@{FIRST_SECTOR * SECTOR_BYTES}"
    run("mformat", "-i", partition, "-T", str(SECTORS), "-h", "64", "-s", "32")
    with _tree({**files, "grub.cfg": config}) as tree:
        run("mcopy", "-i", partition, "-s", *tree.iterdir(), "::")
    return image


def attached(*disks: Path) -> list[str]:
    """Returns QEMU's options for these disks. Firmware lists each by the name of its file."""
    options = []
    for at, disk in enumerate(disks):
        options += ["-drive", f"if=none,id=disk{at},format=raw,file={disk.name}"]
        options += ["-device", f"ide-hd,drive=disk{at},bus=ide.{at},model={disk.stem}"]
    return options


def cpio(archive: Path, files: Files) -> Path:
    with _tree(files) as tree:
        run("sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', archive, cwd=tree)
    return archive


def initramfs(archive: Path, files: Files) -> Path:
    """Writes a system that has only BusyBox and `files`, whose `init` runs first."""
    return cpio(archive, {"busybox": next(unpacked("busybox-static").glob("**/bin/busybox")), **files})


@contextmanager
def _tree(files: Files) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, path)
            else:
                path.write_text(content)
        Path(folder).chmod(0o755)
        yield Path(folder)
