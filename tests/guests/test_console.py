"""A person works a guest's firmware from the console, in each browser. The guest's serial port is the witness."""

import json

import pytest
from hil.waiting import eventually
from vm.boot_loop import post_waits

from browsers import chromium, firefox

MIDDLE_OF_BUTTON = """[...document.querySelectorAll("button:enabled")]
  .filter((it) => it.checkVisibility() && (it.ariaLabel ?? it.textContent) === NAME)
  .map((it) => it.getBoundingClientRect())
  .map(({ x, y, width, height }) => [x + width / 2, y + height / 2])[0]"""
# The JPEG view has no canvas, so this also shows that the video is being decoded.
VIDEO_BRIGHTNESS = """[...document.querySelectorAll("canvas:not([hidden])")]
  .map((it) => it.getContext("2d").getImageData(0, 0, it.width, it.height).data)
  .map((data) => data.reduce((sum, level, at) => (at % 4 === 1 ? sum + level : sum), 0) / (data.length / 4))"""


@pytest.fixture(params=[chromium, firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as it:
        yield it


def test_the_firmware_is_worked_from_the_console(browser, boot, serve):
    def click(name):
        browser.click(*eventually(name, lambda: browser.evaluate(MIDDLE_OF_BUTTON.replace("NAME", json.dumps(name)))))

    def write(line):
        for key in [*line, "Enter"]:
            browser.press(key)

    def await_guest(text, key=None):
        eventually(repr(text), lambda: text in vm.terminal_text() or (key and browser.press(key)))

    def await_video(what, test):
        eventually(what, lambda: any(map(test, browser.evaluate(VIDEO_BRIGHTNESS))))

    vm = boot("-S", "-bios", "/usr/share/ovmf/OVMF.fd", *post_waits(10))
    service = serve(vm)
    browser.open(service.url)
    browser.evaluate(f'fetch("/api/session", {{ method: "POST", body: \'{{"token": "{service.token}"}}\' }})')
    browser.open(service.url)
    click("Take control")
    click("Keys")

    vm.call("cont")
    await_guest("Boot Maintenance Manager", key="F2")
    await_video("the grey of the setup", lambda level: level > 100)
    for key in ["ArrowDown", "ArrowDown", "Enter"]:
        browser.press(key)
    await_guest("EFI Internal Shell")
    click("Up")
    await_guest("7C04A583")  # This is the shell's id, in the help beside the menu.
    click("Enter")
    await_guest("Shell>")
    await_video("the black of the shell", lambda level: level < 30)

    write("set typed by-key")
    click("Paste")
    write("echo Pasted:%typed%!")
    click("Type it")
    await_guest("Pasted:by-key!")

    starts = vm.serial().count("BdsDxe: starting")
    click("Ctrl+Alt+Del")
    eventually("the guest to restart", lambda: vm.serial().count("BdsDxe: starting") > starts)
