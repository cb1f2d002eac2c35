"""Tests yocto/flash with the real lsblk on a fake system, and with a stub of bmaptool."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import PROJECT

GIGABYTE = 10**9


class FakeSystem:
    """A fake of the parts of /sys and /proc that lsblk reads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.image = root / "card.wic"
        self._devices: dict[str, Path] = {}
        self._write(root / "card.wic.bmap", "")
        with self.image.open("wb") as image:
            image.truncate(2 * GIGABYTE)
        self._write(root / "proc/self/mountinfo", "")
        self._write(root / "proc/swaps", "Filename\tType\tSize\tUsed\tPriority\n")
        self._program("lsblk", f'exec {shutil.which("lsblk")} --sysroot {root} "$@"')
        self._program("bmaptool", f'echo "$*" >{root}/written')
        self._program("sudo", 'exec "$@"')

        self.disk("fake_system", removable=False, partitions=2)
        self.mount("fake_system2", "/")

    def disk(self, name: str, *, removable: bool = True, partitions: int = 1, **more: int) -> None:
        attributes = {"size": 32 * GIGABYTE // 512, "removable": int(removable), "ro": 0} | more
        self._device(name, self.root / "sys/devices" / name, attributes)
        self._link(self.root / "sys/block" / name, self._devices[name])
        for number in range(1, partitions + 1):
            part = f"{name}{number}"
            self._device(
                part, self._devices[name] / part, {"size": 2048, "start": 1, "partition": number}
            )

    def encrypt(self, name: str, under: str) -> None:
        self.disk(name, removable=False, partitions=0)
        self._write(self._devices[name] / "dm/name", "secret\n")
        self._write(self._devices[name] / "dm/uuid", "CRYPT-LUKS2-0\n")
        self._link(self._devices[under] / "holders" / name, self._devices[name])
        self._link(self._devices[name] / "slaves" / under, self._devices[under])

    def mount(self, name: str, point: str) -> None:
        number = (self._devices[name] / "dev").read_text().strip()
        with (self.root / "proc/self/mountinfo").open("a") as mounts:
            mounts.write(f"{len(self._devices)} 1 {number} / {point} rw - ext4 /dev/{name} rw\n")

    def start(self, disk: str) -> subprocess.Popen[str]:
        path = f"{self.root / 'bin'}:{os.environ['PATH']}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = (PROJECT / "yocto/flash", self.image, disk)
        return subprocess.Popen(command, env=os.environ | {"PATH": path}, text=True, **pipes)

    def expect_refusal(self, disk: str, answer: str | None = None) -> str:
        flash = self.start(disk)
        output, _ = flash.communicate(f"{disk}\n" if answer is None else answer)
        assert flash.returncode == 1 and "Nothing was written" in output, output
        assert not (self.root / "written").exists()
        return output

    def _device(self, name: str, folder: Path, attributes: dict[str, int]) -> None:
        # 240 is kept for local use, so no real device has it.
        number = f"240:{len(self._devices)}"
        self._devices[name] = folder
        for attribute, value in (attributes | {"dev": number}).items():
            self._write(folder / attribute, f"{value}\n")
        self._link(self.root / "sys/dev/block" / number, folder)

    def _program(self, name: str, script: str) -> None:
        self._write(self.root / "bin" / name, f"#!/bin/sh\n{script}\n")
        (self.root / "bin" / name).chmod(0o755)

    @staticmethod
    def _write(path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    @staticmethod
    def _link(path: Path, target: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(target, path.parent))


@pytest.fixture
def system(tmp_path: Path) -> FakeSystem:
    return FakeSystem(tmp_path)


def test_a_free_card_is_written_once_its_name_is_typed(system: FakeSystem) -> None:
    system.disk("fake_card")
    link = system.root / "by-id"
    link.symlink_to("/dev/fake_card")

    flash = system.start(str(link))
    output, _ = flash.communicate("/dev/fake_card\n")

    assert flash.returncode == 0 and "/dev/fake_card, 32.0 GB" in output
    written = (system.root / "written").read_text().strip()
    assert written == f"copy --bmap {system.image}.bmap {system.image} /dev/fake_card"


@pytest.mark.parametrize("answer", ["", "\n", "y\n", "/dev/fake_system\n"])
def test_any_other_answer_stops_it(system: FakeSystem, answer: str) -> None:
    system.disk("fake_card")
    assert "not the disk's name" in system.expect_refusal("/dev/fake_card", answer)


def test_the_system_disk_is_refused(system: FakeSystem) -> None:
    assert "is a system disk: it holds /." in system.expect_refusal("/dev/fake_system")


def test_a_removable_system_disk_is_refused_under_its_encryption(system: FakeSystem) -> None:
    system.disk("fake_stick")
    system.encrypt("dm-999", under="fake_stick1")
    assert "in use by /dev/mapper/secret (crypt)" in system.expect_refusal("/dev/fake_stick")

    system.mount("dm-999", "/home")
    assert "is a system disk: it holds /home." in system.expect_refusal("/dev/fake_stick")


def test_another_systems_disk_is_refused_though_nothing_is_mounted(system: FakeSystem) -> None:
    system.disk("fake_windows", removable=False)
    assert "built into this computer" in system.expect_refusal("/dev/fake_windows")


def test_emmc_is_distinguished_from_a_card_in_a_slot(system: FakeSystem) -> None:
    system.disk("mmcblk999", removable=False, partitions=0)
    assert "not the disk's name" in system.expect_refusal("/dev/mmcblk999", answer="")

    system.disk("mmcblk999boot0", removable=False, partitions=0)
    assert "built into this computer" in system.expect_refusal("/dev/mmcblk999")


def test_a_disk_with_swap_in_use_is_refused(system: FakeSystem) -> None:
    system.disk("fake_stick")
    with (system.root / "proc/swaps").open("a") as swaps:
        swaps.write("/dev/fake_stick1\tpartition\t1024\t0\t-2\n")
    assert "it holds [SWAP]" in system.expect_refusal("/dev/fake_stick")


@pytest.mark.parametrize("mounted", ["fake_card", "fake_card2"])
def test_a_mounted_card_is_refused(system: FakeSystem, mounted: str) -> None:
    system.disk("fake_card", partitions=2)
    system.mount(mounted, r"/media/my\040photos")
    output = system.expect_refusal("/dev/fake_card")
    assert "mounted at /media/my photos" in output and f"umount /dev/{mounted}\n" in output


def test_a_card_that_is_mounted_during_the_prompt_is_refused(system: FakeSystem) -> None:
    system.disk("fake_card")
    flash = system.start("/dev/fake_card")
    assert flash.stdout.readline() == "Writing card.wic erases:\n"

    system.mount("fake_card1", "/media/card")
    output, _ = flash.communicate("/dev/fake_card\n")

    assert "has changed" in output and not (system.root / "written").exists()


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"size": GIGABYTE // 512}, "holds 1.0 GB, and the image needs 2.0 GB"),
        ({"size": 0}, "has no card in it"),
        ({"ro": 1}, "write-protected"),
    ],
)
def test_a_card_that_cannot_take_it_is_refused(
    system: FakeSystem, attributes: dict[str, int], reason: str
) -> None:
    system.disk("fake_card", partitions=0, **attributes)
    assert reason in system.expect_refusal("/dev/fake_card")


def test_anything_but_a_whole_disk_is_refused_with_the_choices(system: FakeSystem) -> None:
    system.disk("fake_card")
    assert "only a part of /dev/fake_card" in system.expect_refusal("/dev/fake_card1")
    for name in ("", "/dev/fake_missing", str(system.image)):
        output = system.expect_refusal(name)
        assert "/dev/fake_card, 32.0 GB" in output and "fake_system" not in output


def test_a_missing_image_is_named(system: FakeSystem) -> None:
    system.disk("fake_card")
    system.image.unlink()
    assert "`make image` builds it" in system.expect_refusal("/dev/fake_card")


@pytest.fixture
def loop_device(tmp_path: Path) -> Iterator[str]:
    """Yields a loop device over a temporary file that is full of old data."""
    (tmp_path / "used-card").write_bytes(b"old!" * 2**21)
    attach = ("losetup", "--find", "--show", tmp_path / "used-card")
    if (
        os.geteuid() != 0
        or (
            result := subprocess.run(attach, capture_output=True, text=True, check=False)
        ).returncode
    ):
        pytest.skip("a loop device needs root, and a kernel that offers one")
    yield result.stdout.strip()
    subprocess.run(["losetup", "--detach", result.stdout.strip()], check=True)


def test_the_real_bmaptool_writes_a_loop_device_unless_it_is_held(
    tmp_path: Path, loop_device: str
) -> None:
    image = tmp_path / "card.wic"
    with image.open("wb") as file:
        file.truncate(2**22)
        file.seek(2**20)
        file.write(b"\xff" * 4096)
    subprocess.run(["bmaptool", "-q", "create", "-o", f"{image}.bmap", image], check=True)

    def flash() -> int:
        command = (PROJECT / "yocto/flash", image, loop_device)
        return subprocess.run(command, input=f"{loop_device}\n", text=True, check=False).returncode

    # This holds the device as a mount in another namespace would, which lsblk cannot see.
    descriptor = os.open(loop_device, os.O_RDONLY | os.O_EXCL)
    try:
        assert flash() != 0
    finally:
        os.close(descriptor)
    assert b"\xff" not in (tmp_path / "used-card").read_bytes()

    assert flash() == 0
    assert (tmp_path / "used-card").read_bytes()[2**20 : 2**20 + 4096] == b"\xff" * 4096
