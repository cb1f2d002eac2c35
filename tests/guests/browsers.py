"""One small interface to two browsers. Playwright drives only its own Firefox, so Debian's gets WebDriver BiDi."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from hil.waiting import eventually
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

WEBDRIVER_KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowDown": "\ue015", "F2": "\ue032"}
# Firefox would otherwise call home.
PREFERENCES = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


class Chromium:
    def __init__(self, page):
        self.open, self.evaluate = page.goto, page.evaluate
        self.click, self.press = page.mouse.click, page.keyboard.press


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        expression = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        reply = self._call("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def click(self, x, y):
        presses = [{"type": it, "button": 0} for it in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def press(self, key):
        self._perform("key", [{"type": it, "value": WEBDRIVER_KEYS.get(key, key)} for it in ("keyDown", "keyUp")])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._tab, actions=[source])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def chromium(_folder):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=shutil.which("chromium")) as it:
        yield Chromium(it.new_page())


@contextmanager
def firefox(folder):
    (folder / "user.js").write_text(PREFERENCES)
    command = ["firefox-esr", "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    with subprocess.Popen(command) as process:
        try:
            address = folder / "WebDriverBiDiServer.json"
            url = "ws://{ws_host}:{ws_port}/session".format_map(
                json.loads(eventually("Firefox", lambda: address.exists() and address.read_text()))
            )
            with connect(url, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
