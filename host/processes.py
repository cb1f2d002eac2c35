"""Starts and stops servers that outlive the command that started them.

Each inherits a lock on its PID file. The lock is released when the server exits, so a stale PID
from a crash or a reboot is never signalled.
"""

import fcntl
import os
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import back_ends
from common import STATE, KitError, log
from profiles import Host, Server

START_TIMEOUT = 600
STOP_TIMEOUT = 10
LOG_TAIL_LINES = 15


def start(host: Host, address: str) -> None:
    """Returns once every server answers at `address`. If one fails, none is left running."""
    for server in host.profile.servers:
        require_free_port(host, server)
    try:
        started = [(server, spawn(host, server)) for server in host.profile.servers]
        for server, process in started:
            url = host.url(server, address) + server.health_route
            wait_until_healthy(server.name, process, url, log_path(server), host.key())
            back_end = back_ends.describe(process.pid, log_path(server).read_text(errors="replace"))
            log(f"The {server.name} server runs on {back_end}.")
    except BaseException:
        stop()
        raise


def stop() -> list[str]:
    """Stops every server, and returns the names of those that were running."""
    running = [file for file in sorted(STATE.glob("*.pid")) if is_locked(file)]
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for file in filter(is_locked, running):
            with suppress(ProcessLookupError):
                os.killpg(int(file.read_text()), signal_number)
        deadline = time.monotonic() + STOP_TIMEOUT
        while any(map(is_locked, running)) and time.monotonic() < deadline:
            time.sleep(0.1)
    return [file.stem for file in running]


def is_locked(pid_file: Path) -> bool:
    with pid_file.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def require_free_port(host: Host, server: Server) -> None:
    """Raises if the port is taken, because its owner could be mistaken for the server."""
    family = socket.AF_INET6 if ":" in host.listen else socket.AF_INET
    try:
        socket.create_server((host.listen, host.port(server)), family=family).close()
    except OSError as error:
        raise KitError(
            f"The {server.name} server cannot listen on port {host.port(server)} of {host.listen}: "
            f"{os.strerror(error.errno or 0)}. Choose another PORT or LISTEN."
        ) from error


def log_path(server: Server) -> Path:
    return STATE / f"{server.name}.log"


def spawn(host: Host, server: Server) -> subprocess.Popen[bytes]:
    with (STATE / f"{server.name}.pid").open("w") as pid_file, log_path(server).open("w") as log_file:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        process = subprocess.Popen(
            host.command(server),
            cwd=STATE,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            pass_fds=[pid_file.fileno()],
            start_new_session=True,
        )
        pid_file.write(str(process.pid))
    return process


def wait_until_healthy(
    name: str, process: subprocess.Popen[bytes], url: str, log_file: Path, key: str | None = None
) -> None:
    log(f"Waiting for the {name} server at {url}")
    deadline = time.monotonic() + START_TIMEOUT
    while not is_healthy(url, key):
        if process.poll() is not None or time.monotonic() > deadline:
            problem = f"is not ready after {START_TIMEOUT} s" if process.poll() is None else "has stopped"
            log_tail = log_file.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:]
            raise KitError("\n".join([*log_tail, f"The {name} server {problem}. Its log is {log_file}."]))
        time.sleep(0.2)


def is_healthy(url: str, key: str | None) -> bool:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {key}"} if key else {})
    try:
        without_proxy.open(request, timeout=5).close()
    except OSError:
        return False
    return True
