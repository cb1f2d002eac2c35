"""The Settings and System pages."""

import re

from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from viewer import go_to, press


def setting(page, key):
    return page.locator(f'[name="{key}"]')


def save(page):
    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        press(page, "Save")
    expect(page.get_by_role("button", name="Save")).to_be_hidden()


def test_settings_are_checked_tried_saved_and_applied(page, serve, visit, model, fixed_port):
    model.answer = "Hello."
    service = serve(source="none", port=fixed_port)
    visit(service, "settings")
    address = setting(page, "model.url")
    address.fill("ftp://gpu-box")
    page.get_by_role("button", name="Screens").click()
    press(page, "Save")
    expect(address).to_be_focused()
    expect(address).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_text("must start with http")).to_be_visible()

    address.fill(model.url)
    page.get_by_role("button", name="Test this host: Chat model").click()
    expect(page.get_by_text("first word came after")).to_be_visible()
    assert not (service.folder / "data/settings.toml").exists()
    assert_usable(page)
    address.fill("127.0.0.1:1")
    expect(page.get_by_text("first word came after")).to_have_count(0)
    address.fill(model.url)

    page.get_by_text("More settings").first.click()
    setting(page, "model.context_tokens").fill("20000")
    save(page)
    assert service.get("/api/settings")["awaiting_restart"] == []
    assert model.url in service.call("GET", "/api/status")["model"]["hosts"][0]["url"]

    page.get_by_role("button", name="Screens").click()
    setting(page, "replay.seconds").fill("30")
    press(page, "Save")
    page.get_by_role("button", name="Restart now").click()
    expect(page.get_by_text("The box has restarted.")).to_be_visible()

    page.get_by_role("link", name="System").click()
    expect(page.get_by_text("Limits of the chat host: a context of 20000 tokens.")).to_be_visible()
    page.get_by_role("button", name="Run the checks").click()
    expect(page.get_by_text("OCR read a test picture")).to_be_visible()
    assert_usable(page)


def test_a_saved_host_is_in_use_without_a_restart_as_the_checks_say(page, serve, visit, model):
    visit(serve('model.url = "127.0.0.1:1"', source="none"), "system")
    state = page.locator(".parts li").filter(has_text=re.compile("^Model"))
    expect(state).to_contain_text("Unavailable")
    go_to(page, "Settings")
    setting(page, "model.url").fill(model.url)
    save(page)
    go_to(page, "System")
    press(page, "Run the checks")
    expect(page.locator(".checks .ok").filter(has_text="first word came after")).to_be_visible()
    expect(state).to_contain_text("Ready")


def test_a_restart_asks_first_and_names_what_it_would_interrupt(page, serve, visit, model, fixed_port):
    service = serve(model.config, port=fixed_port)
    model.dictate()
    service.post("/api/tasks", goal="Update the firmware")
    service.post("/api/recordings")
    visit(service, "settings/screens")
    expect(page.get_by_role("complementary")).to_contain_text("is running")
    # As another viewer would.
    service.call("PATCH", "/api/settings", {"replay.seconds": 30})
    expect(setting(page, "replay.seconds")).to_have_value("30")
    setting(page, "replay.seconds").fill("45")

    press(page, "Restart now")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_contain_text(["replay.seconds", "Update the firmware", "A recording"])
    assert_usable(page)
    press(dialog, "Cancel")
    assert service.get("/api/tasks/1")["state"] == "running"
    press(page, "Restart now")
    press(dialog, "Restart")
    expect(page.get_by_text("The box has restarted.")).to_be_visible()
    expect(page.get_by_role("button", name="Restart now")).to_have_count(0)
    expect(setting(page, "replay.seconds")).to_have_value("45")


def test_an_emptied_deny_list_stays_empty_unless_the_builtin_one_is_kept(page, serve, visit):
    def empty_the_list():
        expect(setting(page, "privacy.deny")).to_have_value("Payroll")
        setting(page, "privacy.deny").fill("")
        expect(page.get_by_text("also drops the built-in one")).to_be_visible()

    service = serve('privacy.deny = ["Payroll"]', source="none")
    visit(service, "settings/privacy")
    empty_the_list()
    save(page)
    expect(setting(page, "privacy.deny")).to_have_value("")
    assert service.get("/api/eyes")["privacy"]["deny"] == []

    service.call("PATCH", "/api/settings", {"privacy.deny": None})
    empty_the_list()
    press(page, "Keep the built-in list")
    save(page)
    phrases = eventually("the list", lambda: service.get("/api/eyes")["privacy"]["deny"])
    assert "Online banking" in phrases and "Payroll" not in phrases


def test_a_backup_is_restored_and_the_restore_undone(page, serve, visit, fixed_port, download):
    service = serve(source="none", port=fixed_port)
    visit(service, "system")
    backup = download("Download a backup")
    service.call("POST", "/api/tools/save_memory", {"text": "The boot menu is F11"})

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Restore").click()
    chooser.value.set_files(backup)
    page.get_by_role("dialog").get_by_role("button", name="Restore").click()
    expect(page.get_by_text("The backup is restored.")).to_be_visible()
    assert service.call("GET", "/api/memories")["memories"] == []

    page.get_by_role("button", name="Undo").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The restore is undone.")).to_be_visible()
    assert len(service.call("GET", "/api/memories")["memories"]) == 1
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("is set aside.")).to_have_count(0)


def test_an_update_is_refused_and_then_installed_and_followed_through_the_reboot(page, blind, visit):
    """Only the appliance image accepts a bundle, so `/api/update` is mocked."""
    update_status = {"state": "idle", "version": "1.0.0", "slot": "A", "update": None}
    sent = []

    def handle_update(route):
        if route.request.method == "POST":
            # Chromium gives only the body, and Firefox only its length.
            sent.append(len(route.request.post_data_buffer or b"") or int(route.request.headers["content-length"]))
            if len(sent) == 1:
                return route.fulfill(status=400, json={"error": {"code": "bad_bundle", "message": "it is not signed"}})
            update_status.update(state="installing", update={"version": "1.1.0", "percent": 40, "message": "copying"})
        return route.fulfill(json=update_status) if update_status["state"] else route.abort()

    def install(answer):
        page.locator('[accept=".raucb"]').set_input_files({"name": "new.raucb", "mimeType": "", "buffer": b"bundle"})
        page.get_by_role("dialog", name="Install new.raucb?").get_by_role("button", name=answer).click()

    page.route("**/api/update", handle_update)
    visit(blind, "system")
    install_button = page.get_by_role("button", name="Install an update")
    progress = page.get_by_role("progressbar", name="Update")
    install("Cancel")
    expect(install_button).not_to_have_attribute("aria-busy", "true")
    install("Install")
    expect(page.get_by_text("It is not signed.")).to_be_visible()
    install("Install")
    expect(progress).to_have_attribute("value", "40")
    expect(install_button).to_be_hidden()
    assert sent == [len(b"bundle")] * 2
    assert_usable(page)

    with page.expect_event("requestfailed", lambda it: it.url.endswith("/api/update")):
        update_status["state"] = None
    expect(progress).to_be_visible()
    update_status.update(state="updated", version="1.1.0", slot="B")
    expect(page.get_by_text("Version 1.1.0")).to_contain_text("Updated")
    expect(install_button).to_be_visible()


def test_the_screen_reader_is_switched_and_its_words_reach_a_live_region(serve, visit):
    page = visit(serve(), "system")
    switch = page.get_by_role("button", name="Screen reader")
    expect(switch).to_have_attribute("aria-pressed", "false")
    switch.click()
    expect(page.locator("[aria-live=polite]").filter(has_text="Quarterly report")).to_be_attached()
    page.reload()
    expect(switch).to_have_attribute("aria-pressed", "true")
    switch.click()
    expect(page.locator("[aria-live=assertive]")).to_have_text("Screen reader off.")
