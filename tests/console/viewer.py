"""What a person does to a tab, and what it then shows."""

from playwright.sync_api import expect

SET_HIDDEN = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
ANY_PICTURE = 'main img[src], main canvas:not([width="0"])'
# Whether an image has the light box of one of the clip's messages at that height, and not the blue background.
SHOWS_BOX = """(image, y) => {
  const context = new OffscreenCanvas(640, 360).getContext("2d");
  context.drawImage(image, 0, 0, 640, 360);
  return context.getImageData(72, y - 8, 1, 1).data[0] > 180;
}"""


def set_hidden(page, is_hidden):
    """A headless browser has no background, so the page is only told that it is there."""
    page.evaluate(SET_HIDDEN, is_hidden)


def double_click(page, control, until):
    """Clicks twice in one place. The second click comes once `until` has seen the box take the first."""
    control.hover()
    page.mouse.down()
    page.mouse.up()
    until()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def go_to(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def send(page, message):
    page.get_by_role("textbox", name="Message").fill(message)
    page.keyboard.press("Enter")


def expect_loaded(picture):
    expect(picture).to_be_visible()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
