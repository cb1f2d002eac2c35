"""`make run DEMO=vm`, and the commands that it prints."""

import os
import re
import signal
import socket
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest
from vm.debian import CACHE

PROJECT = Path(__file__).parents[2]


def test_a_newcomer_learns_why_the_guest_restarts_and_cures_it(binary, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "guests").symlink_to(CACHE.parent)
    CACHE.mkdir(parents=True, exist_ok=True)
    folders = dict.fromkeys(["CARGO_TARGET_DIR", "RUNTIME_DIRECTORY", "XDG_STATE_HOME"], str(tmp_path))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AFTERIMAGE_")} | folders
    options = {"DEMO": "vm", "PORT": str(port), "AFTERIMAGE_BINARY": str(binary)}
    with subprocess.Popen(
        PROJECT / "scripts/demo", env=environment | options, stdout=subprocess.PIPE, text=True, process_group=0
    ) as demo:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            print(printed)
            assert "Unable to mount root fs" in printed
            serial = tmp_path / f"demo/guest-{port}/serial"
            assert b"booted with" not in serial.read_bytes()
            for command in re.findall(f"^  ({re.escape(str(binary))} .*)", printed, re.MULTILINE):
                subprocess.run(command, shell=True, env=environment, check=True)
            assert b"booted with" in serial.read_bytes()
        finally:
            os.killpg(demo.pid, signal.SIGINT)
            demo.communicate()
    assert demo.returncode == 0 and not serial.parent.exists()
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(re.search(r"vnc:127.0.0.1:(\d+)", printed)[1])))
