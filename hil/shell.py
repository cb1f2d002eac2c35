"""A root shell on a board, over one shared SSH connection."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hil.waiting import WAIT_TIMEOUT


class CommandError(Exception):
    """A command on the board failed."""


@dataclass(frozen=True)
class Shell:
    host: str
    port: int
    key: Path
    control_socket: Path
    timeout: float = WAIT_TIMEOUT

    def argv(self, command: str, *flags: str) -> list[str]:
        options = {
            "BatchMode": "yes",
            "IdentitiesOnly": "yes",
            "ConnectTimeout": "60",
            "ControlMaster": "auto",
            "ControlPath": str(self.control_socket),
            "ControlPersist": "yes",
            "LogLevel": "ERROR",
            # A board under test makes a new host key whenever it is flashed.
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
        }
        return [
            *("ssh", "-F", "none", "-i", str(self.key), "-p", str(self.port), *flags),
            *(f"-o{name}={value}" for name, value in options.items()),
            f"root@{self.host}",
            command,
        ]

    def output(self, command: str, stdin: bytes = b"") -> bytes:
        argv = self.argv(command)
        result = subprocess.run(
            argv, input=stdin, capture_output=True, timeout=self.timeout, check=False
        )
        if result.returncode != 0:
            tail = (result.stdout + result.stderr).decode(errors="replace")[-2000:]
            raise CommandError(f"`{command}` exited with {result.returncode}: {tail}")
        return result.stdout

    def run(self, command: str, stdin: bytes = b"") -> str:
        return self.output(command, stdin).decode(errors="replace").strip()

    def succeeds(self, command: str) -> bool:
        try:
            self.run(command)
        except CommandError:
            return False
        return True

    @contextmanager
    def background(self, command: str) -> Iterator[Callable[[], bytes]]:
        """Runs a program during the block, and yields a function that returns its output so far."""
        # SSH forwards no signals, so the program is killed when SSH's input closes.
        wrapped = f"{command} & read -r _; kill $! 2>/dev/null; wait"
        with tempfile.NamedTemporaryFile() as output:
            ssh = subprocess.Popen(self.argv(wrapped), stdin=subprocess.PIPE, stdout=output)
            try:
                yield Path(output.name).read_bytes
            finally:
                ssh.communicate(timeout=WAIT_TIMEOUT)
