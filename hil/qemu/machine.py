"""One QEMU machine. Its disk, console log and sockets live in a directory of its own."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from hil.qemu.build import Image
from hil.shell import Shell
from hil.waiting import eventually

SSH_PORT = 22
HTTP_PORT = 8420
BOOT_TIMEOUT = 600
BOOTED_MESSAGE = "rig: booted"
U_BOOT = "/usr/lib/u-boot/qemu-x86/u-boot.rom"

# The CPU has no "erms", with which libc copies memory by an instruction that is emulated a byte at
# a time. It has no "cx16" either, because Debian 12's QEMU can corrupt the flags after cmpxchg16b,
# which crashes the kernel.
CPU = "qemu64,-cx16,+ssse3,+sse4.1,+sse4.2,+popcnt"
KERNEL_FLAGS = (
    "console=ttyS0 quiet net.ifnames=0 mitigations=off nokaslr init_on_alloc=0 audit=0 "
    "lsm=capability cryptomgr.notests no_timer_check tsc=reliable nosoftlockup "
    "systemd.default_device_timeout_sec=600 "
    # Huge pages would grow a process by megabytes at any time, which looks like a leak.
    "transparent_hugepage=never"
)


class Machine:
    EMULATOR: tuple[str, ...] = ("qemu-system-x86_64", "-cpu", CPU)
    NETWORK = "ipv6=off"
    FLAGS = KERNEL_FLAGS

    def __init__(self, directory: Path, card: Path | None = None) -> None:
        """With a card image, the machine boots from it through U-Boot, and can restart."""
        self.directory = directory
        self._card = card
        self.console = directory / "console.log"
        self._disk = directory / "disk.qcow2"
        self._monitor = directory / "monitor"
        self._pid_file = directory / "pid"
        self._process: subprocess.Popen[bytes] | None = None

    def power_on(self, image: Image, share: Path, *, detached: bool = False) -> None:
        """Boots, from a fresh disk the first time, and returns when the shell answers.

        The guest sees `share` as /host. Unless `detached`, the machine exits with this process.
        """
        if not self._disk.exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            create = ("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw")
            subprocess.run([*create, "-b", image.root, self._disk], check=True)
        (self.directory / "key").unlink(missing_ok=True)
        (self.directory / "key").symlink_to(image.key)
        self._monitor.unlink(missing_ok=True)

        kill_with_parent = () if detached else ("setpriv", "--pdeathsig", "KILL")
        since = self.console_offset()
        with self.console.open("ab") as console:
            self._process = subprocess.Popen(
                [*kill_with_parent, *self._argv(image, share)],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                process_group=0,
            )
        self._pid_file.write_text(str(self._process.pid))
        self.await_boot(since)

    def console_offset(self) -> int:
        """Returns the current length of the console's log."""
        return self.console.stat().st_size if self.console.exists() else 0

    def console_text(self, since: int) -> str:
        return self.console.read_bytes()[since:].decode(errors="replace")

    def expect_no_oops(self) -> None:
        """Raises if the kernel crashed, which an automatic restart would otherwise hide."""
        _, oops, report = self.console_text(0).partition("Oops: ")
        if oops:
            raise RuntimeError(f"the board's kernel crashed:\n{oops}{report[:4000]}")

    def await_line(self, text: str, since: int) -> int:
        """Waits for the console to print `text`, and returns the offset just after it."""

        def find_text() -> int | None:
            self._expect_running(since)
            at = self.console.read_bytes().find(text.encode(), since)
            return None if at < 0 else at + len(text)

        return eventually(f"the console to say {text!r}", find_text, BOOT_TIMEOUT)

    def await_boot(self, since: int) -> None:
        eventually("the board to boot", lambda: self._booted(since), BOOT_TIMEOUT)

    def power_off(self) -> None:
        """Cuts the power, so whatever the guest has not written to its disk is lost."""
        if (pid := self._pid()) is not None:
            os.kill(pid, signal.SIGKILL)
            eventually("QEMU to end", lambda: not self.running)
        if self._process is not None:
            self._process.wait()

    def throttle_first_disk(self, bytes_per_second: int) -> None:
        """Limits the disk's write rate until the next power cut."""
        limit = f"block_set_io_throttle virtio0 0 0 {bytes_per_second} 0 0 0\ninfo block virtio0"
        self._monitor_command(limit, re.compile(f"bps_wr={bytes_per_second}"))

    @property
    def running(self) -> bool:
        return self._pid() is not None

    def shell(self) -> Shell:
        port = self._forwarded_port(SSH_PORT)
        return Shell("127.0.0.1", port, self.directory / "key", self.directory / f"ssh-{port}")

    def url(self) -> str:
        return f"https://127.0.0.1:{self._forwarded_port(HTTP_PORT)}"

    def _argv(self, image: Image, share: Path) -> list[str]:
        forwards = ",".join(f"hostfwd=tcp:127.0.0.1:0-:{port}" for port in (SSH_PORT, HTTP_PORT))
        return [
            *self.EMULATOR,
            # There is one processor. With two, Debian 12's QEMU can let one run kernel code that
            # the other has just patched, and the kernel crashes on a stray int3.
            *("-accel", "tcg", "-smp", "1", "-m", "1536", "-nodefaults", "-display", "none"),
            *("-serial", "stdio", "-monitor", f"unix:{self._monitor},server,nowait"),
            *self._firmware(image),
            # A power cut here ends QEMU, not the host, so the host need never flush.
            *("-drive", f"file={self._disk},if=virtio,cache=unsafe"),
            *("-virtfs", f"local,path={share},mount_tag=host,security_model=none,multidevs=remap"),
            *("-nic", f"user,model=virtio-net-pci,{self.NETWORK},{forwards}"),
            *("-device", "virtio-rng-pci", "-device", "i6300esb"),
        ]

    def _firmware(self, image: Image) -> tuple[str, ...]:
        if self._card is not None:
            return (
                "-bios",
                U_BOOT,
                "-drive",
                f"file={self._card},format=raw,if=virtio,cache=unsafe",
            )
        kernel = ("-kernel", str(image.kernel), "-initrd", str(image.initrd))
        return (*kernel, "-append", f"{self.FLAGS} panic=-1", "-no-reboot")

    def _pid(self) -> int | None:
        """Returns QEMU's process id, or None if it has exited and the id may have been reused."""
        with suppress(FileNotFoundError, ProcessLookupError):
            pid = int(self._pid_file.read_text())
            if bytes(self._disk) in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def _booted(self, since: int) -> bool:
        self._expect_running(since)
        return BOOTED_MESSAGE in self.console_text(since) and self.shell().succeeds("true")

    def _expect_running(self, since: int) -> None:
        if self._process is not None and self._process.poll() is not None:
            raise RuntimeError(f"the board stopped while booting:\n{self.console_text(since)}")

    def _forwarded_port(self, guest_port: int) -> int:
        """Returns the loopback port that QEMU forwards to this port of the guest."""
        rule = re.compile(rf"HOST_FORWARD\]\s+\d+\s+\S+\s+(\d+)\s+\S+\s+{guest_port}\s")
        return int(self._monitor_command("info usernet", rule)[1])

    def _monitor_command(self, command: str, reply: re.Pattern[str]) -> re.Match[str]:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(60)
            monitor.connect(str(self._monitor))
            monitor.sendall(f"{command}\n".encode())
            for line in monitor.makefile(errors="replace"):
                if found := reply.search(line):
                    return found
        raise ConnectionError("QEMU closed its monitor")


class Arm64Machine(Machine):
    """Has a Pi 4's kind of processor, and a clock that counts a nanosecond for each instruction.

    So the guest keeps up with its screen however slow the emulation is.
    """

    EMULATOR = ("qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-icount", "0")
    NETWORK = "ipv6=off,restrict=on"
    FLAGS = "console=ttyAMA0 quiet net.ifnames=0 mitigations=off audit=0 cryptomgr.notests"
