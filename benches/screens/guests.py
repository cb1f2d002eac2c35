"""Captures firmware, GRUB and Linux in QEMU.

The ground truth is the VGA text buffer or the serial output.
"""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .screen import Screen, ffmpeg, run, running, wait_until_stable

MACHINE = "-accel tcg -m 256 -display none -nic none -monitor stdio -serial file:serial"
GRUB_MENU = """
menuentry 'Debian GNU/Linux, with Linux 6.1.0-18-amd64' { true }
menuentry 'Windows Boot Manager (on /dev/nvme0n1p1)' { true }
"""
# A capture stick gives 1080p in MJPEG, whatever the computer sends.
STRETCHED = ("seabios", "grub-menu", "ovmf-boot-manager", "linux-panic")


@dataclass
class Guest:
    qemu: "subprocess.Popen[str]"
    folder: Path

    def monitor(self, command: str) -> None:
        print(command, file=self.qemu.stdin, flush=True)
        time.sleep(0.2)

    def press(self, keys: str) -> None:
        for key in keys.split():
            self.monitor(f"sendkey {key}")

    def type(self, line: str) -> None:
        self.press(" ".join({" ": "spc", "-": "minus"}.get(it, it) for it in line) + " ret")

    def dump(self, command: str) -> bytes:
        """Runs a monitor command that writes a file, and returns the file's contents."""
        file = self.folder / "saved"
        file.unlink(missing_ok=True)
        self.monitor(f'{command} "{file.name}"')
        wait_until_stable(lambda: str(file.stat().st_size) if file.exists() else "")
        return file.read_bytes()

    def vga_text(self) -> str:
        cells = self.dump("pmemsave 0xb8000 4000")[::2].decode("cp437")
        return "\n".join(cells[at : at + 80] for at in range(0, len(cells), 80))

    def serial(self) -> str:
        file = self.folder / "serial"
        return file.read_bytes().decode("cp437") if file.exists() else ""

    def terminal_text(self) -> str:
        """Returns what a terminal would show.

        Only clear and cursor-move escapes are interpreted.
        """
        rows = [[" "] * 200 for _ in range(200)]
        row, column = 0, 0
        written = self.serial().rpartition("\x1b[2J")[2]
        for part in re.finditer(r"\x1b\[(\d+);(\d+)H|\x1b\[[^a-zA-Z]*.|(\r\n)|([^\r\b])", written):
            if part[1]:
                row, column = int(part[1]), int(part[2])
            elif part[3]:
                row, column = row + 1, 1
            elif part[4]:
                rows[row][column] = part[4]
                column += 1
        return "\n".join("".join(it).rstrip() for it in rows)

    def screen(self, picture: Path, text: str, selected: str | None = None) -> Screen:
        self.dump("screendump")
        ffmpeg("-f", "ppm_pipe", "-i", self.folder / "saved", picture)
        return Screen(picture.stem, "Guests", text, selected)


@contextmanager
def guest(*options: str | Path) -> Iterator[Guest]:
    """Runs a guest that has no disk and no network."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with (
        TemporaryDirectory() as folder,
        running("qemu-system-x86_64", *MACHINE.split(), *options, cwd=folder, **pipes) as qemu,
    ):
        yield Guest(qemu, Path(folder))


def debian_kernel(folder: Path) -> Path:
    kernel = folder / "vmlinuz"
    if not kernel.exists():
        depends = run("apt-cache", "depends", "linux-image-amd64").split()
        with TemporaryDirectory() as work:
            run("apt-get", "download", "-qq", depends[depends.index("Depends:") + 1], cwd=work)
            run("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar -x ./boot", cwd=work)
            kernel.write_bytes(next(Path(work).glob("boot/vmlinuz*")).read_bytes())
    return kernel


def bios(folder: Path) -> Iterator[Screen]:
    with guest() as vm:
        yield vm.screen(folder / "seabios.png", wait_until_stable(vm.vga_text, "No bootable device"))
    (folder / "grub.cfg").write_text(GRUB_MENU)
    modules = "--install-modules=normal true lsmmap"
    image = ("grub-mkstandalone", "-O", "i386-pc", modules, "--locales=", "--fonts=", "--themes=")
    run(*image, "-o", "grub", "boot/grub/grub.cfg=grub.cfg", cwd=folder)
    # With this header, GRUB loads as a Linux kernel does.
    header = Path("/usr/lib/grub/i386-pc/lnxboot.img").read_bytes()
    (folder / "grub").write_bytes(header + (folder / "grub").read_bytes())
    with guest("-kernel", folder / "grub") as vm:
        wait_until_stable(vm.vga_text, "Windows")
        vm.press("down")
        yield vm.screen(folder / "grub-menu.png", wait_until_stable(vm.vga_text), "Windows Boot Manager")
        vm.press("c")
        vm.type("lsmmap")
        yield vm.screen(folder / "grub-shell.png", wait_until_stable(vm.vga_text, "base_addr"))


def uefi(folder: Path) -> Iterator[Screen]:
    with guest("-bios", "/usr/share/ovmf/OVMF.fd") as vm:
        wait_until_stable(vm.serial, "Shell>")
        vm.type("cls")
        vm.type("pci")
        yield vm.screen(folder / "uefi-shell.png", wait_until_stable(vm.terminal_text, "Vendor"))
        vm.type("exit")
        wait_until_stable(vm.terminal_text, "Select Entry")
        for name, keys, selected in (
            ("ovmf-front", "down", "Device Manager"),
            ("ovmf-boot-manager", "down ret down", "EFI Internal Shell"),
            ("ovmf-maintenance", "esc down ret down down", "Console Options"),
        ):
            vm.press(keys)
            yield vm.screen(folder / f"{name}.png", wait_until_stable(vm.terminal_text, selected), selected)


def linux(folder: Path) -> Iterator[Screen]:
    """With no root file system, the kernel panics."""
    kernel = ("-kernel", debian_kernel(folder), "-append")
    end = "end Kernel panic"
    with guest(*kernel, "no-scroll") as vm:
        yield vm.screen(folder / "linux-panic.png", wait_until_stable(vm.vga_text, end))
    with guest(*kernel, "vga=0x317 console=ttyS0 console=tty0") as vm:
        lines = wait_until_stable(vm.serial, end).splitlines()
        rows = [line[at : at + 128] for line in lines for at in range(0, len(line), 128)]
        yield vm.screen(folder / "linux-framebuffer.png", "\n".join(rows[-47:]))


def capture(folder: Path) -> Iterator[Screen]:
    for screen in (*bios(folder), *uefi(folder), *linux(folder)):
        yield screen
        if screen.name in STRETCHED:
            name = f"{screen.name}-stretched"
            jpeg = folder / "stretched.jpg"
            ffmpeg("-i", folder / f"{screen.name}.png", "-s", "1920x1080", "-q:v", "5", jpeg)
            ffmpeg("-i", jpeg, folder / f"{name}.png")
            yield Screen(name, "Stretched", screen.text, screen.selected)
