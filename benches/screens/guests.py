"""Captures firmware, GRUB and Linux in QEMU.

The ground truth is the VGA text buffer or the serial output.
"""

from collections.abc import Iterator
from pathlib import Path

from vm.debian import kernel
from vm.qemu import Guest, guest

from .screen import Screen, ffmpeg, run, wait_until_stable

GRUB_MENU = """
menuentry 'Debian GNU/Linux, with Linux 6.1.0-18-amd64' { true }
menuentry 'Windows Boot Manager (on /dev/nvme0n1p1)' { true }
"""
# A capture stick gives 1080p in MJPEG, whatever the computer sends.
STRETCHED = ("seabios", "grub-menu", "ovmf-boot-manager", "linux-panic")


def screen_of(vm: Guest, picture: Path, text: str, selected: str | None = None) -> Screen:
    ffmpeg("-i", vm.screenshot(), picture)
    return Screen(picture.stem, "Guests", text, selected)


def bios(folder: Path) -> Iterator[Screen]:
    with guest(folder) as vm:
        yield screen_of(vm, folder / "seabios.png", wait_until_stable(vm.vga_text, "No bootable device"))
    (folder / "grub.cfg").write_text(GRUB_MENU)
    modules = "--install-modules=normal true lsmmap"
    image = ("grub-mkstandalone", "-O", "i386-pc", modules, "--locales=", "--fonts=", "--themes=")
    run(*image, "-o", "grub", "boot/grub/grub.cfg=grub.cfg", cwd=folder)
    # With this header, GRUB loads as a Linux kernel does.
    header = Path("/usr/lib/grub/i386-pc/lnxboot.img").read_bytes()
    (folder / "grub").write_bytes(header + (folder / "grub").read_bytes())
    with guest(folder, "-kernel", folder / "grub") as vm:
        wait_until_stable(vm.vga_text, "Windows")
        vm.press("down")
        yield screen_of(vm, folder / "grub-menu.png", wait_until_stable(vm.vga_text), "Windows Boot Manager")
        vm.press("c")
        vm.type("lsmmap")
        yield screen_of(vm, folder / "grub-shell.png", wait_until_stable(vm.vga_text, "base_addr"))


def uefi(folder: Path) -> Iterator[Screen]:
    with guest(folder, "-bios", "/usr/share/ovmf/OVMF.fd") as vm:
        wait_until_stable(vm.serial, "Shell>")
        vm.type("cls")
        vm.type("pci")
        yield screen_of(vm, folder / "uefi-shell.png", wait_until_stable(vm.terminal_text, "Vendor"))
        vm.type("exit")
        wait_until_stable(vm.terminal_text, "Select Entry")
        for name, keys, selected in (
            ("ovmf-front", "down", "Device Manager"),
            ("ovmf-boot-manager", "down ret down", "EFI Internal Shell"),
            ("ovmf-maintenance", "esc down ret down down", "Console Options"),
        ):
            vm.press(keys)
            yield screen_of(vm, folder / f"{name}.png", wait_until_stable(vm.terminal_text, selected), selected)


def linux(folder: Path) -> Iterator[Screen]:
    """With no root file system, the kernel panics."""
    boot = ("-kernel", kernel(), "-append")
    end = "end Kernel panic"
    with guest(folder, *boot, "no-scroll") as vm:
        yield screen_of(vm, folder / "linux-panic.png", wait_until_stable(vm.vga_text, end))
    with guest(folder, *boot, "vga=0x317 console=ttyS0 console=tty0") as vm:
        lines = wait_until_stable(vm.serial, end).splitlines()
        rows = [line[at : at + 128] for line in lines for at in range(0, len(line), 128)]
        yield screen_of(vm, folder / "linux-framebuffer.png", "\n".join(rows[-47:]))


def capture(folder: Path) -> Iterator[Screen]:
    for screen in (*bios(folder), *uefi(folder), *linux(folder)):
        yield screen
        if screen.name in STRETCHED:
            name = f"{screen.name}-stretched"
            jpeg = folder / "stretched.jpg"
            ffmpeg("-i", folder / f"{screen.name}.png", "-s", "1920x1080", "-q:v", "5", jpeg)
            ffmpeg("-i", jpeg, folder / f"{name}.png")
            yield Screen(name, "Stretched", screen.text, screen.selected)
