"""The Linux computer at the other end of the box's cables, either local or reached by SSH."""

import io
import json
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path
from threading import Lock, Timer
from typing import Any

from hil.waiting import WAIT_TIMEOUT

AGENT = Path(__file__).parent / "agent"

# This reads the agent from standard input, so that nothing is installed or left on the bench.
BOOTSTRAP = """python3 -c '
import runpy, sys, tempfile
with tempfile.NamedTemporaryFile() as code:
    code.write(bytes.fromhex(sys.stdin.readline()))
    code.flush()
    sys.path.insert(0, code.name)
    runpy.run_module("hil.physical.agent")
'"""


class BenchError(Exception):
    """The bench's agent reported an error, or did not answer."""


class Bench:
    def __init__(self, argv_for: Callable[[str], list[str]]) -> None:
        """`argv_for` returns the arguments that run a shell command on the bench."""
        self._lock = Lock()
        pipe = subprocess.PIPE
        self._agent = subprocess.Popen(argv_for(BOOTSTRAP), stdin=pipe, stdout=pipe, text=True)
        assert self._agent.stdin and self._agent.stdout
        self._requests, self._replies = self._agent.stdin, self._agent.stdout
        self._requests.write(f"{_zipped_agent().hex()}\n")

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of the agent's `Agent` class, and returns its result."""
        with self._lock:
            watchdog = Timer(WAIT_TIMEOUT, self._agent.kill)
            watchdog.start()
            try:
                self._requests.write(f"{json.dumps([method, *arguments])}\n")
                self._requests.flush()
                line = self._replies.readline()
            except BrokenPipeError:
                line = ""
            finally:
                watchdog.cancel()
        if not line:
            raise BenchError(
                "the bench did not answer; it needs Python 3.11 and, if remote, SSH as root"
            )
        reply = json.loads(line)
        if "error" in reply:
            raise BenchError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._agent.communicate(timeout=WAIT_TIMEOUT)


def _zipped_agent() -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for package in ("hil", "hil/physical"):
            files.writestr(f"{package}/__init__.py", "")
        for module in AGENT.glob("*.py"):
            files.write(module, f"hil/physical/agent/{module.name}")
    return archive.getvalue()
