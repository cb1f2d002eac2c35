"""A root shell on a board, over one shared SSH connection."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hil.waiting import PATIENCE_SECONDS


class CommandError(Exception):
    """A command on the board failed."""


@dataclass(frozen=True)
class Shell:
    host: str
    port: int
    key: Path
    control_socket: Path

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
        done = subprocess.run(
            argv, input=stdin, capture_output=True, timeout=PATIENCE_SECONDS, check=False
        )
        if done.returncode != 0:
            said = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
            raise CommandError(f"`{command}` exited with {done.returncode}: {said}")
        return done.stdout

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
        """Runs one program for as long as the block does. Gives a way to get its output so far."""
        # SSH has no signals, but the end of its input gets through.
        tethered = f"{command} & read -r _; kill $! 2>/dev/null; wait"
        with tempfile.NamedTemporaryFile() as output:
            ssh = subprocess.Popen(self.argv(tethered), stdin=subprocess.PIPE, stdout=output)
            try:
                yield Path(output.name).read_bytes
            finally:
                ssh.communicate(timeout=PATIENCE_SECONDS)
