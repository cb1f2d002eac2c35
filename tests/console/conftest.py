"""Tests of the console in headless browsers, against the built service.

`make test-browsers` runs them all in Chromium and Firefox, and `make test` those marked `core` in Chromium.
Starting a service and reading its clip is most of a test's cost, so a test takes the first of these that will do:
`blind`, which has no screen; `played`, whose minute must be left as it is; or one of its own from `serve`.
"""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect, sync_playwright

from accessibility import DESKTOP
from desktop import xev_desktop
from host import ScriptedHost
from service import Service, draw_clip

# Only a failure waits this long, so it is sized for a busy machine.
TIMEOUT_MILLISECONDS = 60_000
# Firefox would otherwise call home.
FIREFOX_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}
# Playwright's own `pageerror` also has Firefox's remarks on lost connections.
REPORT_FAULTS = """
addEventListener("error", ({ message, error }) => console.log(`fault: ${message} ${error?.stack}`));
addEventListener("unhandledrejection", ({ reason }) => console.log(`fault: ${reason} ${reason?.stack}`));
addEventListener("securitypolicyviolation", (it) => console.log(`fault: ${it.violatedDirective} ${it.blockedURI}`));"""


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default="target/debug/afterimage")
    parser.addoption("--browsers", default="chromium", help="chromium, firefox, or both with a comma")


def pytest_generate_tests(metafunc):
    if "browser" in metafunc.fixturenames:
        metafunc.parametrize(
            "browser", metafunc.config.getoption("browsers").split(","), indirect=True, scope="session"
        )


def pytest_runtest_setup(item):
    if (mark := item.get_closest_marker("chromium_only")) and item.callspec.params["browser"] != "chromium":
        pytest.skip(mark.args[0])


def find_program(variable, *names):
    program = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    return program or pytest.fail(f"{names[0]} is needed: put it on PATH, or name it in {variable}")


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="session")
def browser(request, tmp_path_factory, downloads):
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        if request.param == "firefox":
            program = find_program("FIREFOX", "firefox-esr", "firefox")
            options = {"channel": "moz-firefox", "firefox_user_prefs": FIREFOX_PREFERENCES}
        else:
            program = find_program("CHROMIUM", "chromium", "chromium-browser")
            speech = tmp_path_factory.mktemp("microphone") / "speech.wav"
            subprocess.run(["espeak-ng", "-w", speech, "What was that error on my screen?"], check=True)
            options = {
                "args": ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={speech}%noloop"]
            }
        with playwright[request.param].launch(executable_path=program, downloads_path=downloads, **options) as it:
            yield it


@pytest.fixture
def new_page(browser):
    """Returns a function that opens another viewer. An exception, CSP violation or outside request fails the test."""
    errors = []

    def open_page(**options):
        context = contexts.enter_context(browser.new_context(**{"viewport": DESKTOP} | options))
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.add_init_script(REPORT_FAULTS)
        page.on("console", lambda it: it.text.startswith("fault:") and errors.append(it.text))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda it: "://127.0.0.1:" in it.url or errors.append(it.url))
        return page

    with ExitStack() as contexts:
        yield open_page
    assert not errors


@pytest.fixture
def page(request, new_page):
    return new_page(**getattr(request, "param", {}))


@pytest.fixture
def visit(page):
    """Returns a function that signs in and opens one of the console's pages, in `page` unless it is given another."""

    def open_page(service, name="screen", token=None, viewer=page):
        assert viewer.request.post(f"{service.url}/api/session", data={"token": token or service.token}).ok
        viewer.goto(f"{service.url}/#/{name}")
        return viewer

    return open_page


@pytest.fixture
def download(page, downloads):
    """Returns a function that presses a button and returns the file that it saves. Firefox reports no download."""

    def find_new(earlier):
        new = set(downloads.iterdir()) - earlier
        # An unfinished file has a suffix of the browser's.
        return len(new) == 1 and next(
            (it for it in new if it.suffix in ("", ".mp4", ".tar") and it.stat().st_size), None
        )

    def save(name):
        earlier = set(downloads.iterdir())
        page.get_by_role("button", name=name).click()
        return eventually("the download", lambda: find_new(earlier))

    return save


@pytest.fixture
def desktop(tmp_path):
    with xev_desktop(tmp_path) as it:
        yield it


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return draw_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session")
def host():
    with ScriptedHost().running() as it:
        yield it


@pytest.fixture
def model(host):
    """Yields the scripted chat and speech host. Its `config` attribute points a service at it."""
    yield host
    host.reset()


def start_service(request, folder, config="", source="none", control="off", port=0, screen=""):
    binary = request.config.getoption("binary").absolute()
    keys = f'http.listen = "127.0.0.1:{port}"\ncontrol.mode = "{control}"\n{config}'
    service = Service(binary, folder, source, keys, screen)
    request.addfinalizer(service.stop)
    service.start()
    if source.startswith("file:"):
        service.await_clip()
    return service


@pytest.fixture
def serve(request, tmp_path, clip):
    """Returns a function that starts a service, and waits for the clip to play to its end."""
    return lambda config="", source=f"file:{clip}", **options: start_service(
        request, tmp_path, config, source, **options
    )


@pytest.fixture(scope="session")
def blind_service(request, tmp_path_factory, host):
    return start_service(request, tmp_path_factory.mktemp("blind"), host.config)


@pytest.fixture
def blind(blind_service, model):
    """Yields an empty service that has the scripted host, and no screen."""
    yield blind_service
    model.reset()
    blind_service.empty()


@pytest.fixture(scope="module")
def played(request, tmp_path_factory, clip, host):
    """Returns a service with no model that has played the clip. It has the turns of the module's earlier tests."""
    webhook = f'[[webhook]]\nname = "pager"\nurl = "http://{host.url}/missing"'
    return start_service(request, tmp_path_factory.mktemp("played"), webhook, f"file:{clip}")


@pytest.fixture
def fixed_port():
    """Returns a free port, for a service that must keep its address across a restart."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
