import re
import subprocess

import pytest
from playwright.sync_api import expect

from viewer import go_to, press, send


@pytest.mark.core
def test_the_token_signs_in_by_keyboard_until_signed_out(page, blind):
    page.goto(blind.url)
    token = page.get_by_label("Token or pairing code")
    expect(token).to_be_focused()
    page.keyboard.type("a guess\n")
    expect(page.get_by_role("alert")).to_contain_text("token is wrong")

    token.fill(f" {blind.token} ")
    token.press("Enter")
    expect(page.get_by_text("This screen is off")).to_be_visible()
    assert blind.token not in page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(token).to_be_visible()
    assert page.request.get(f"{blind.url}/api/status").status == 401


@pytest.mark.parametrize("source", ["console", "command"])
def test_a_pairing_code_goes_into_the_same_field_as_the_token(page, blind, visit, source):
    if source == "console":
        visit(blind, "system")
        press(page, "Pair a device")
        shown = page.get_by_role("dialog").get_by_text(re.compile(r"^\d{3} \d{3}$")).inner_text()
    else:
        shown = subprocess.check_output([blind.binary, "pair", "--url", blind.url, "--token", blind.token], text=True)

    page.context.clear_cookies()
    page.goto(blind.url)
    page.get_by_label("Token or pairing code").fill(re.search(r"\b\d{3} ?\d{3}\b", shown)[0])
    press(page, "Sign in")
    expect(page.get_by_role("dialog")).to_contain_text(blind.token)
    press(page, "Done")
    expect(page.get_by_text("This screen is off")).to_be_visible()


def test_a_read_only_token_can_look_back_and_is_offered_nothing_else(page, serve, visit):
    service = serve()
    visit(service, token=service.read_only_token())
    page.get_by_role("button", name="Previous frame").click()
    expect(page.get_by_alt_text("seconds back")).to_be_visible()
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Read-only")
    expect(page.get_by_role("textbox").or_(page.get_by_role("button", name="Pause"))).to_have_count(0)
    expect(page.get_by_role("link", name="Settings")).to_have_count(0)

    service.post("/api/pause")
    expect(page.get_by_role("main")).to_contain_text("The box's owner can resume it.")
    service.call("DELETE", "/api/tokens/read-only")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_an_outage_is_reported_for_as_long_as_it_lasts(page, serve, visit, fixed_port):
    service = serve(port=fixed_port)
    visit(service)
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Capturing")
    service.stop()
    expect(page.get_by_role("alert").filter(has_text="out of date")).to_be_visible()
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("State unknown")
    expect(page.get_by_role("img", name="The screen as it is now")).to_be_hidden()
    press(page, "Pause")
    send(page, "Hello?")
    expect(page.locator("form")).to_contain_text("does not answer")
    go_to(page, "Memory")
    expect(page.get_by_role("main")).to_contain_text("does not answer")

    service.start()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    assert "does not answer" not in page.locator("body").inner_text()


def test_the_token_is_replaced_and_only_this_browser_stays_signed_in(page, serve, visit):
    service = serve(source="none")
    visit(service, "system")
    page.get_by_role("button", name="Replace the token").click()
    page.get_by_role("dialog").get_by_role("button", name="Replace").click()
    new = page.get_by_role("dialog").get_by_text(re.compile(r"^[0-9a-f]{48}$")).inner_text()

    def status(token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return page.request.get(f"{service.url}/api/status", headers=headers).status

    assert status() == 200
    page.context.clear_cookies()
    assert (status(service.token), status(new)) == (401, 200)
