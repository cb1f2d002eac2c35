"""Tests of the console in headless Chromium, against the built service. `make test` runs them."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from hil.hosts import MockHosts
from playwright.sync_api import expect, sync_playwright

from desktop import xev_desktop
from service import Service, draw_clip

# Only a failure waits this long, so it is sized for a busy machine.
TIMEOUT_MILLISECONDS = 60_000


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default="target/debug/afterimage")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return draw_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.fail("Chromium is needed: put it on PATH, or name it in CHROMIUM")
    speech = tmp_path_factory.mktemp("microphone") / "speech.wav"
    subprocess.run(["espeak-ng", "-w", speech, "What was that error on my screen?"], check=True)
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={speech}%noloop"]
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=microphone) as it:
        yield it


@pytest.fixture
def page(request, browser):
    """Yields a page. Any exception, dialog, CSP violation or external request fails the test."""
    errors = []
    device = getattr(request, "param", {"viewport": {"width": 1280, "height": 800}})
    with browser.new_context(**device, permissions=["microphone"]) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda it: "://127.0.0.1:" in it.url or errors.append(it.url))
        page.on("console", lambda it: "Content Security Policy" in it.text and errors.append(it.text))
        yield page
    assert not errors


@pytest.fixture
def desktop(tmp_path):
    with xev_desktop(tmp_path) as it:
        yield it


@pytest.fixture
def model():
    """Yields a mock chat and speech host. Its `config` attribute points the service at it."""
    hosts = MockHosts(transcript="What was that error?", answer="")
    with hosts.serving() as port:
        hosts.url = f"127.0.0.1:{port}"
        hosts.config = f'model.url = "{hosts.url}"\nspeech.stt.url = "{hosts.url}"\n'
        yield hosts


@pytest.fixture
def serve(request, tmp_path, clip):
    """Returns a function that starts the service and waits for the clip to play to its end."""

    def start(config="", source=f"file:{clip}", control="off", port=0, screen=""):
        binary = request.config.getoption("binary").absolute()
        keys = f'http.listen = "127.0.0.1:{port}"\ncontrol.mode = "{control}"\n{config}'
        service = Service(binary, tmp_path, source, keys, screen)
        request.addfinalizer(service.stop)
        service.await_start()
        if source.startswith("file:"):
            service.await_clip()
        return service

    return start


@pytest.fixture
def visit(page):
    """Returns a function that signs in and opens one of the console's pages."""

    def open_page(service, name="screen", token=None):
        assert page.request.post(f"{service.url}/api/session", data={"token": token or service.token}).ok
        page.goto(f"{service.url}/#/{name}")

    return open_page


@pytest.fixture
def fixed_port():
    """Returns a free port, for a service that must keep its address across a restart."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
