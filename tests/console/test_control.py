import itertools
import os
import socket
import subprocess

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import PHONE
from desktop import HEIGHT, WIDTH
from viewer import set_hidden

WATCH_SOCKETS = """
const sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(url) {
    sockets.push(super(url));
  }
};
window.hasVideo = () => sockets.some((it) => it.url.includes("/stream") && it.readyState === WebSocket.OPEN);"""
# Counts the frames that are decoded and drawn, and notes where the canvas is dark just after a part was drawn.
WATCH_DRAWING = """
Object.assign(window, { decoded: 0, drawn: 0, darkAfterPart: [] });
const { decode } = VideoDecoder.prototype;
const { drawImage } = CanvasRenderingContext2D.prototype;
VideoDecoder.prototype.decode = function (chunk) {
  decoded++;
  decode.call(this, chunk);
};
CanvasRenderingContext2D.prototype.drawImage = function (frame, ...place) {
  drawn++;
  drawImage.call(this, frame, ...place);
  const isDark = (x) => this.getImageData(x - 8, 192, 16, 16).data.some((level) => level < 80);
  if (frame.displayWidth < this.canvas.width) darkAfterPart.push([300, 400].filter(isDark));
};"""


def place_of(page, x, y):
    """Returns where the page shows the middle of that pixel of the screen."""
    area = page.locator(".picture").bounding_box()
    scale = min(area["width"] / WIDTH, area["height"] / HEIGHT)
    return (
        area["x"] + area["width"] / 2 + (x + 0.5 - WIDTH / 2) * scale,
        area["y"] + area["height"] / 2 + (y + 0.5 - HEIGHT / 2) * scale,
    )


def test_a_still_screen_is_not_drawn_again_and_a_change_is_previewed_where_it_is(desktop, page, serve, visit):
    def point_and_look():
        place = next(places)
        page.evaluate("darkAfterPart = []")
        subprocess.run(
            ["xdotool", "mousemove", str(place), "200"], env=os.environ | {"DISPLAY": desktop.name}, check=True
        )
        decoded = page.evaluate("decoded")
        eventually("more frames", lambda: page.evaluate("decoded") > decoded + 10)
        return [place] in page.evaluate("darkAfterPart")

    places = itertools.cycle([300, 400])
    page.add_init_script(f"if (window.VideoDecoder) {{{WATCH_DRAWING}}}")
    visit(serve(source=f"x11:{desktop.name}"))
    # The frame itself may come before its preview.
    eventually("the pointer in a part that was drawn", point_and_look)
    eventually("most frames to be left out", lambda: page.evaluate("decoded > 3 * drawn"))


@pytest.mark.core
def test_keys_and_the_mouse_reach_the_computer_only_while_it_is_shown_live(desktop, page, serve, visit):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.add_init_script(WATCH_SOCKETS)
    visit(serve(source=f"x11:{desktop.name}", control="confirm"))
    expect(page.locator(".picture canvas")).to_be_visible()
    expect(page.get_by_role("button", name="Power")).to_have_count(0)
    press("Take control")
    expect(page.get_by_text("Ctrl+Alt+G frees your keyboard")).to_be_visible()

    # The comma is also the console's own key for the previous frame.
    for key in [",", "Shift+KeyA", "Tab", "F5"]:
        page.keyboard.press(key)
    assert desktop.take(10) == "+comma -comma +Shift_L +A -A -Shift_L +Tab -Tab +F5 -F5"
    page.mouse.move(*place_of(page, 100, 50))
    page.mouse.down()
    page.mouse.move(*place_of(page, 600, 300))
    page.mouse.up()
    page.mouse.wheel(0, 100)
    assert desktop.take(4) == "+1@100,50 -1@600,300 +5@600,300 -5@600,300"

    press("Keys")
    for name in ["Ctrl", "Home", "End", "Ctrl+Alt+Del"]:
        press(name)
    assert desktop.take(12) == (
        "+Control_L +Home -Home -Control_L +End -End +Control_L +Alt_L +Delete -Delete -Alt_L -Control_L"
    )
    press("Paste")
    page.get_by_role("dialog").get_by_label("Text").fill("ok")
    press("Type it")
    assert desktop.take(4) == "+o -o +k -k"

    page.keyboard.down("x")
    eventually("the video", lambda: page.evaluate("hasVideo()"))
    set_hidden(page, True)
    eventually("the video to end", lambda: not page.evaluate("hasVideo()"))
    assert desktop.take(2) == "+x -x"
    page.keyboard.up("x")
    set_hidden(page, False)

    press("Previous frame")
    expect(page.get_by_text("Looking back", exact=True)).to_be_visible()
    page.get_by_role("textbox", name="The computer's keyboard").press("q")
    page.mouse.click(*place_of(page, 10, 10))
    expect(page.get_by_text("You have control")).to_be_visible()
    page.keyboard.press("Control+Alt+g")
    assert desktop.take(4) == "+Control_L +Alt_L -Alt_L -Control_L"
    expect(page.get_by_role("button", name="Give back")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Take control")).to_be_focused()


@pytest.mark.chromium_only("Firefox emulates neither a touch screen nor an input method")
@pytest.mark.parametrize("page", [{"viewport": PHONE, "has_touch": True, "is_mobile": True}], indirect=True, ids=[""])
def test_a_phone_taps_and_types_and_falls_back_to_jpeg_if_its_decoder_fails(desktop, page, serve, visit):
    page.add_init_script("VideoDecoder.prototype.decode = () => { throw new DOMException('no decoder'); }")
    visit(serve(source=f"x11:{desktop.name}", control="confirm"))
    expect(page.get_by_alt_text("The screen as it is now")).to_be_visible()
    page.get_by_role("button", name="Take control").tap()
    page.get_by_role("button", name="Keyboard").tap()
    page.touchscreen.tap(*place_of(page, 320, 180))
    assert desktop.take(2) == "+1@320,180 -1@320,180"

    # A phone's keyboard composes a word, and then corrects it.
    phone = page.context.new_cdp_session(page)
    phone.send("Input.imeSetComposition", {"text": "ab", "selectionStart": 2, "selectionEnd": 2})
    phone.send("Input.insertText", {"text": "ac"})
    assert desktop.take(8) == "+a -a +b -b +BackSpace -BackSpace +c -c"


def test_a_power_button_asks_first(page, serve, visit):
    with socket.socket(type=socket.SOCK_DGRAM) as computer:
        computer.bind(("127.0.0.1", 0))
        computer.settimeout(60)
        power = f'power = {{ mac = "00:11:22:aa:bb:cc", broadcast = "127.0.0.1:{computer.getsockname()[1]}" }}'
        service = serve(power, source="none", control="confirm")
        visit(service)
        dialog = page.get_by_role("dialog")
        for answer in ["Cancel", "Turn on"]:
            assert not service.call("GET", "/api/actions")["actions"]
            page.get_by_role("button", name="Power").click()
            expect(dialog.get_by_role("button")).to_have_text(["", "Turn on"])
            dialog.get_by_role("button", name="Turn on").click()
            page.get_by_role("dialog", name="Turn on the computer?").get_by_role("button", name=answer).click()
        assert computer.recv(200).endswith(bytes.fromhex("001122aabbcc"))
