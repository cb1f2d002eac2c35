"""A person works a guest's firmware from the console, in each browser. The guest's serial port is the witness."""

import shutil

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect, sync_playwright
from vm.boot_loop import post_waits

TIMEOUT_MILLISECONDS = 60_000
# Playwright drives a stock Firefox by WebDriver BiDi, under this channel.
BROWSERS = {"chromium": ("chromium", None), "firefox": ("firefox-esr", "moz-firefox")}
BRIGHTNESS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.reduce((sum, level, at) => (at % 4 === 1 ? sum + level : sum), 0) / (data.length / 4);
}"""


@pytest.fixture(params=BROWSERS)
def page(request):
    program, channel = BROWSERS[request.param]
    errors = []
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright[request.param].launch(executable_path=shutil.which(program), channel=channel) as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.on("pageerror", lambda error: errors.append(error.stack))
        yield page
    assert not errors


def test_the_firmware_is_worked_from_the_console(page, boot, serve):
    vm = boot("-bios", "/usr/share/ovmf/OVMF.fd", *post_waits(20))
    service = serve(vm)
    video = page.locator(".picture canvas")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def await_text(text):
        eventually(repr(text), lambda: text in vm.terminal_text())

    def press_until(key, text):
        eventually(repr(text), lambda: text in vm.terminal_text() or page.keyboard.press(key))

    page.goto(service.url)
    page.get_by_label("Token").fill(service.token)
    page.keyboard.press("Enter")
    press("Take control")
    expect(page.get_by_text("You have control")).to_be_visible()

    press_until("F2", "Boot Maintenance Manager")
    eventually("the grey of the setup in the video", lambda: video.is_visible() and video.evaluate(BRIGHTNESS) > 100)
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    await_text("EFI Internal Shell")
    press("Keys")
    press("Up")
    await_text("7C04A583")  # The shell's own id, in the help beside the menu.
    press("Enter")
    press_until("Escape", "Shell>")
    eventually("the black of the shell in the video", lambda: video.evaluate(BRIGHTNESS) < 30)

    page.keyboard.type("set typed by-key\n")
    press("Paste")
    page.get_by_role("dialog").get_by_label("Text").fill("echo Pasted:%typed%!\n")
    press("Type it")
    await_text("Pasted:by-key!")

    starts = vm.serial().count("BdsDxe: starting")
    press("Ctrl+Alt+Del")
    eventually("the guest to restart", lambda: vm.serial().count("BdsDxe: starting") > starts)
