"""The built service at work on real guests under QEMU. `make test-guests` runs these tests."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from hil.waiting import eventually
from service import Service
from vm.qemu import guest, vnc


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default="target/release/afterimage")


@pytest.fixture
def binary(request):
    return request.config.getoption("binary").absolute()


@pytest.fixture
def cleanup():
    """Stops a service before its guest, so that it never reconnects to a port that is no longer ours."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def boot(cleanup, tmp_path):
    """Returns a function that starts a guest in `tmp_path` with these QEMU options, and VNC on loopback."""
    return lambda *options: cleanup.enter_context(guest(tmp_path, *options, *vnc()))


@pytest.fixture
def serve(cleanup, tmp_path, binary):
    """Returns a function that starts the service on a guest, and waits for its first picture."""

    def start(vm, config=""):
        service = Service(binary, tmp_path, vm.vnc_source(), f'http.listen = "127.0.0.1:0"\n{config}')
        cleanup.callback(service.stop)
        service.await_start()
        eventually("a picture", lambda: service.call("GET", "/api/status")["screens"][0]["frames"])
        return service

    return start
