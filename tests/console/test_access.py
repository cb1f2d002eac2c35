import re

from playwright.sync_api import expect

from accessibility import assert_usable


def test_the_token_signs_in_by_keyboard_until_signed_out(page, serve):
    service = serve()
    page.goto(service.url)
    # Nobody has used this box's token, so it offers pairing first.
    expect(page.get_by_label("Pairing code")).to_be_focused()
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    token = page.get_by_label("Token")
    expect(token).to_be_focused()
    page.keyboard.type("a guess\n")
    expect(page.get_by_role("alert")).to_contain_text("token is wrong")
    assert_usable(page)

    token.fill(f" {service.token} ")
    token.press("Enter")
    expect(page.get_by_role("img", name="The screen as it is now")).to_be_visible()
    assert service.token not in page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])")
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(token).to_be_visible()
    assert page.request.get(f"{service.url}/api/status").status == 401


def test_a_pairing_code_from_one_browser_signs_in_another(page, serve, visit):
    service = serve(source="none")
    visit(service, "system")
    page.get_by_role("button", name="Pair a device").click()
    code = page.get_by_role("dialog").get_by_text(re.compile(r"^\d{3} \d{3}$")).inner_text()

    page.context.clear_cookies()
    page.goto(service.url)
    page.get_by_role("button", name="Use a pairing code").click()
    page.get_by_label("Pairing code").fill(code)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("dialog")).to_contain_text(service.token)
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_text("This screen is off")).to_be_visible()


def test_a_read_only_token_can_look_back_and_is_offered_nothing_else(page, serve, visit):
    service = serve()
    visit(service, token=service.call("POST", "/api/tokens/read-only", {})["token"])
    page.get_by_role("button", name="Previous frame").click()
    expect(page.get_by_alt_text("seconds back")).to_be_visible()
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Read-only")
    expect(page.get_by_role("textbox").or_(page.get_by_role("button", name="Pause"))).to_have_count(0)
    expect(page.get_by_role("link", name="Settings")).to_have_count(0)

    service.call("DELETE", "/api/tokens/read-only")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_an_unreachable_box_is_reported(page, serve, visit):
    service = serve()
    visit(service)
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Capturing")
    service.stop()
    expect(page.get_by_role("alert").filter(has_text="out of date")).to_be_visible()
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("State unknown")
    expect(page.get_by_role("img", name="The screen as it is now")).to_be_hidden()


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
