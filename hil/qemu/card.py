"""Builds an SD card image with the appliance's layout, and update bundles for it.

Only the kernel's boot command and the contents of a slot differ from a real board's.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hil.qemu.build import PROJECT, build
from hil.qemu.machine import KERNEL_FLAGS

MIB = 1 << 20
COMPATIBLE = "afterimage-qemu"
# The card is larger than its partitions, as a real card is larger than the image.
BOOT_OFFSET_MIB = 4
BOOT_MIB = 64
SLOT_MIB = 192
DATA_MIB = 64
CARD_MIB = 1536
DATA_OFFSET_MIB = BOOT_OFFSET_MIB + BOOT_MIB + 2 * SLOT_MIB

# Debian's kernel needs an initrd, unlike a board's. The kernel would unpack itself over U-Boot's
# usual initrd address, so another is used.
START_KERNEL = (
    "load ${devtype} ${devnum}:${slot_partition} ${kernel_addr_r} /boot/Image"
    " && load ${devtype} ${devnum}:1 10000000 initrd"
    " && zboot ${kernel_addr_r} - 10000000 ${filesize}"
)
BOARD_BOOT_SCRIPT = f"""
setenv board_arguments "{KERNEL_FLAGS}"
setenv start_kernel '{START_KERNEL}'
"""

DROP_INS = {
    # The rig's SSH server exits with a failure when stopped, which must not cut a restart short.
    "rig": "[Unit]\nFailureAction=none\n",
    "afterimage-judge": "[Service]\nEnvironment=HEALTH_TIMEOUT_SECONDS=900 MIN_HEALTHY_SECONDS=10\n",
    # The button exists only once the rig has made it. A scenario can keep the unit waiting longer.
    "afterimage-reset": "[Unit]\nAfter=rig.service\n[Service]\n"
    "ExecStartPre=sh -c 'while [ -e /host/wait ]; do sleep 0.5; done'\n",
}


def _run(*argv: str | Path, stdin: str = "") -> str:
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    result = subprocess.run(
        argv, input=stdin, env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise RuntimeError(f"{argv[0]} failed: {result.stdout}{result.stderr}")
    return result.stdout


class Signer:
    def __init__(self, directory: Path, name: str) -> None:
        self.key = directory / f"{name}.key"
        self.certificate = directory / f"{name}.pem"
        _run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"),
            *("-keyout", self.key, "-out", self.certificate),
        )


class CardBuilder:
    """Builds cards and bundles around one binary, with the owner's certificate as the keyring."""

    def __init__(self, directory: Path, binary: Path) -> None:
        self._directory = directory
        self._binary = directory / "afterimage"
        self._image = build()
        self._owner = Signer(directory, "owner")
        _run("strip", "-o", self._binary, binary)

    def card(self, version: str) -> "Card":
        card = Card(self._directory / "card.img")
        with card.path.open("wb") as file:
            file.truncate(CARD_MIB * MIB)
        table = [
            (BOOT_OFFSET_MIB, BOOT_MIB, "c,*"),
            (DATA_OFFSET_MIB - 2 * SLOT_MIB, SLOT_MIB, "L"),
            (DATA_OFFSET_MIB - SLOT_MIB, SLOT_MIB, "L"),
        ]
        lines = (
            f"{offset}MiB,{size}MiB,{kind}\n"
            for offset, size, kind in [*table, (DATA_OFFSET_MIB, DATA_MIB, "L")]
        )
        _run("sfdisk", card.path, stdin="".join(lines))

        _run(
            "mkfs.vfat",
            "-F16",
            "-s4",
            "--offset",
            str(BOOT_OFFSET_MIB * 2048),
            card.path,
            str(BOOT_MIB * 1024),
        )
        script = self._directory / "boot.cmd"
        script.write_text(BOARD_BOOT_SCRIPT + (PROJECT / "board/u-boot/slots.cmd").read_text())
        _run("mkimage", "-T", "script", "-C", "none", "-d", script, script.with_suffix(".scr"))
        for path in (
            script.with_suffix(".scr"),
            self._image.initrd,
            PROJECT / "board/afterimage.txt",
        ):
            card.save(path.name, path.read_bytes())

        with self._root(version, {}) as root:
            for offset, size, _ in table[1:]:
                _run(
                    "mke2fs",
                    "-Ft",
                    "ext4",
                    "-E",
                    f"offset={offset * MIB}",
                    "-d",
                    root,
                    card.path,
                    f"{size}M",
                )
        data = ("-T", "default", "-E", f"offset={DATA_OFFSET_MIB * MIB}")
        _run("mke2fs", "-Ft", "ext4", *data, card.path, f"{DATA_MIB}M")
        return card

    def bundle(
        self,
        version: str,
        files: dict[str, str] | None = None,
        *,
        signer: str = "owner",
        compatible: str = COMPATIBLE,
    ) -> Path:
        """Builds an update bundle. `files` are added to the root, and replace any that exist."""
        bundle = self._directory / f"{version}.raucb"
        keys = self._owner if signer == "owner" else Signer(self._directory, signer)
        with self._root(version, files or {}) as root, tempfile.TemporaryDirectory() as content:
            size = sum(path.lstat().st_size for path in root.rglob("*")) // MIB + 16
            _run(
                "mke2fs",
                "-t",
                "ext4",
                "-O",
                "^has_journal",
                "-d",
                root,
                f"{content}/root.ext4",
                f"{size}M",
            )
            Path(content, "manifest.raucm").write_text(
                f"[update]\ncompatible={compatible}\nversion={version}\n"
                "[bundle]\nformat=verity\n[image.rootfs]\nfilename=root.ext4\n"
            )
            _run(
                *("rauc", "bundle", "--cert", keys.certificate, "--key", keys.key),
                *("--mksquashfs-args=-comp lz4", content, bundle),
            )
        return bundle

    @contextmanager
    def _root(self, version: str, files: dict[str, str]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            root.chmod(0o755)
            _run("env", f"DESTDIR={root}", PROJECT / "board/install", "--image", self._binary)
            (root / "boot").mkdir()
            shutil.copy(self._image.kernel, root / "boot/Image")
            defaults = {
                "etc/release": version,
                "etc/rauc/keyring.pem": self._owner.certificate.read_text(),
                "etc/rauc/system.conf": (root / "etc/rauc/system.conf")
                .read_text()
                .replace("@COMPATIBLE@", COMPATIBLE),
            }
            for unit, text in DROP_INS.items():
                defaults[f"etc/systemd/system/{unit}.service.d/rig.conf"] = text
            for name, text in (defaults | files).items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text)
            yield root


class Card:
    """Reads and writes the card as a PC would while the box is off."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._boot = f"{path}@@{BOOT_OFFSET_MIB * MIB}"

    def save(self, name: str, content: bytes) -> None:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            _run("mcopy", "-o", "-i", self._boot, file.name, f"::{name}")

    def read(self, name: str) -> str:
        return _run("mtype", "-i", self._boot, f"::{name}")

    def boot_partition(self) -> bytes:
        return self._read(BOOT_OFFSET_MIB * MIB, BOOT_MIB * MIB)

    def slot_headers(self) -> list[bytes]:
        return [
            self._read((DATA_OFFSET_MIB - before) * MIB, 4096)
            for before in (2 * SLOT_MIB, SLOT_MIB)
        ]

    def wipe(self, offset: int, length: int) -> None:
        _run("fallocate", "--punch-hole", f"--offset={offset}", f"--length={length}", self.path)

    def write(self, offset: int, content: bytes) -> None:
        with self.path.open("r+b") as card:
            os.pwrite(card.fileno(), content, offset)

    def _read(self, offset: int, length: int) -> bytes:
        with self.path.open("rb") as card:
            return os.pread(card.fileno(), length, offset)
