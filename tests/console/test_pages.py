from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import PHONE, assert_usable
from service import MESSAGE, draw_clip


def test_the_timeline_is_searched_and_then_forgotten(page, serve, visit):
    service = serve("timeline.enabled = true")
    eventually("the text", lambda: service.call("POST", "/api/tools/eyes_history", {"query": "7351"})["matches"])
    visit(service, "timeline")
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Timeline on")
    page.get_by_label("Words").fill("error saving")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem").first.locator("mark")).to_have_text(["Error", "saving"])
    expect(page.get_by_role("listitem").first).to_contain_text(MESSAGE)
    assert_usable(page)
    page.get_by_role("button", name="What did I do?").click()
    expect(page.get_by_role("main").get_by_role("listitem")).to_contain_text(["Quarterly report"])

    page.get_by_role("button", name="Forget…").click()
    page.get_by_role("dialog").get_by_role("button", name="Continue").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing was found")).to_be_visible()
    page.get_by_role("button", name="Turn off").click()
    expect(page.get_by_role("status", name="Privacy")).not_to_contain_text("Timeline on")


def test_memories_and_watches_are_added_and_removed_on_a_phone(page, serve, visit):
    service = serve()
    page.set_viewport_size(PHONE)
    visit(service)
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Memory").click()
    expect(page.get_by_role("heading", name="Memory")).to_be_focused()
    page.get_by_label("New memory").fill("The boot menu is F11")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Forget: The boot menu").click()
    assert_usable(page)
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()

    page.get_by_role("link", name="Watches").click()
    page.get_by_label("Text", exact=True).fill("Build finished")
    page.get_by_role("button", name="Add watch").click()
    expect(page.get_by_role("listitem")).to_contain_text("Build finished")
    assert_usable(page)
    page.get_by_role("button", name="Remove the watch").click()
    expect(page.get_by_text("No watches")).to_be_visible()

    page.get_by_label("Text", exact=True).fill("Quarterly report")
    page.get_by_label("When").select_option(label="The screen stays still")
    page.get_by_label("For seconds").fill("1")
    page.get_by_role("button", name="Add watch").click()
    expect(page.get_by_text("A watch has fired")).to_be_visible()


def test_a_watch_for_a_pattern_in_a_region_is_listed_once_it_has_fired(page, serve, visit):
    visit(serve(screen="loop = true"), "watches")
    page.get_by_label("Look for").select_option(label="A regular expression")
    page.get_by_label("Regular expression", exact=True).fill("Error [0-9]+")
    page.get_by_label("Only in the region").fill("640x100+0+160")
    page.get_by_role("button", name="Add watch").click()
    expect(page.get_by_role("listitem").filter(has=page.locator("time"))).to_contain_text(MESSAGE)


def test_an_incident_is_shown_until_its_text_is_forgotten(page, serve, visit, tmp_path):
    clip = draw_clip(tmp_path)
    service = serve(source=f"file:{clip}", screen="loop = true")
    visit(service, "incidents")
    expect(page.get_by_text("No incidents")).to_be_visible()
    clip.unlink()
    expect(page.get_by_role("main")).to_contain_text("Signal lost")
    expect(page.locator("main img").first).to_be_visible()
    assert_usable(page)

    page.get_by_role("link", name="Timeline").click()
    page.get_by_role("button", name="Forget…").click()
    page.get_by_label("Only what holds this text").fill("Quarterly report")
    page.get_by_role("dialog").get_by_role("button", name="Continue").click()
    expect(page.get_by_role("dialog")).to_contain_text("incidents: 1", ignore_case=True)
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("It has been forgotten.")).to_be_visible()
    assert service.call("GET", "/api/incidents")["incidents"] == []


def test_a_backup_is_restored_and_the_restore_undone(page, serve, visit, fixed_port, tmp_path):
    service = serve(source="none", port=fixed_port)
    visit(service, "system")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a backup").click()
    download.value.save_as(tmp_path / "backup.tar")
    service.call("POST", "/api/tools/save_memory", {"text": "The boot menu is F11"})

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Restore").click()
    chooser.value.set_files(tmp_path / "backup.tar")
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


def test_a_recording_says_what_the_deny_list_left_out(page, serve, visit):
    visit(serve('privacy.deny = ["Error 7351"]', screen="loop = true"), "recordings")
    page.get_by_role("button", name="Record the screen").click()
    expect(page.get_by_text("It can keep")).to_be_visible()
    page.get_by_role("heading", name="Recordings").click()
    expect(page.get_by_role("listitem")).to_contain_text("Error 7351")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status", name="Privacy")).not_to_contain_text("Recording")


def test_a_video_is_imported_and_asked_about(page, serve, visit, model, clip):
    model.answer = "An error flashes."
    visit(serve(model.config, source="none"), "recordings")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import a video").click()
    chooser.value.set_files(clip)
    expect(page.get_by_role("listitem")).to_contain_text("0:02")
    expect(page.get_by_text("Importing")).to_have_count(0)
    page.get_by_role("link", name="clip.mp4").click()
    expect(page.get_by_alt_text("The recording at 0:00")).to_be_visible()
    page.get_by_label("Question").fill("What goes wrong?")
    page.keyboard.press("Enter")
    expect(page.locator(".coverage")).to_contain_text("Studied 0:00–0:02")
    expect(page.get_by_role("listitem").first).to_contain_text("An error flashes.")
    assert_usable(page)


def test_settings_are_checked_tried_saved_and_applied(page, serve, visit, model, fixed_port):
    model.answer = "Hello."
    service = serve(source="none", port=fixed_port)
    visit(service, "settings")
    address = page.locator('[name="model.url"]')
    save = page.get_by_role("button", name="Save")
    address.fill("ftp://gpu-box")
    page.get_by_role("button", name="Screens").click()
    save.click()
    expect(address).to_be_focused()
    expect(address).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_text("must start with http")).to_be_visible()

    address.fill(model.url)
    page.get_by_role("button", name="Test this host: Chat model").click()
    expect(page.get_by_text("first word came after")).to_be_visible()
    assert not (service.folder / "data/settings.toml").exists()
    assert_usable(page)

    page.get_by_text("More settings").first.click()
    page.locator('[name="model.context_tokens"]').fill("20000")
    with page.expect_response(lambda reply: reply.request.method == "PATCH") as saved:
        save.click()
    assert saved.value.json()["awaiting_restart"] == []
    assert model.url in service.call("GET", "/api/status")["model"]["hosts"][0]["url"]

    page.get_by_role("button", name="Screens").click()
    page.locator('[name="replay.seconds"]').fill("30")
    save.click()
    page.get_by_role("button", name="Restart now").click()
    expect(page.get_by_text("The box has restarted.")).to_be_visible()

    page.get_by_role("link", name="System").click()
    expect(page.get_by_text("Limits of the chat host: a context of 20000 tokens.")).to_be_visible()
    page.get_by_role("button", name="Run the checks").click()
    expect(page.get_by_text("OCR read a test picture")).to_be_visible()
    assert_usable(page)


def test_documents_are_added_searched_and_deleted(page, serve, visit):
    visit(serve(source="none"), "vault")
    expect(page.get_by_text("No documents")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add documents").click()
    files = {"broken.pdf": b"rubbish", "<i>lease.txt": "The <b>rent</b> is 900 €.".encode("cp1252")}
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])
    expect(page.get_by_role("listitem").first).to_contain_text("It is damaged")
    expect(page.get_by_text("1 document, 1 page")).to_be_visible()

    page.get_by_label("Search the documents").fill("rent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The <b>rent</b> is 900 €.")).to_be_visible()
    expect(page.get_by_text("<i>lease.txt, page 1")).to_be_visible()
    assert_usable(page)
    page.get_by_role("button", name="Delete <i>lease.txt").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No documents")).to_be_visible()


def test_an_update_is_refused_and_then_installed_and_followed_through_the_reboot(page, serve, visit):
    """Only the appliance image accepts a bundle, so `/api/update` is mocked."""
    update_status = {"state": "idle", "version": "1.0.0", "slot": "A", "update": None}
    sent = []

    def handle_update(route):
        if route.request.method == "POST":
            sent.append(route.request.post_data_buffer)
            if len(sent) == 1:
                return route.fulfill(status=400, json={"error": {"code": "bad_bundle", "message": "it is not signed"}})
            update_status.update(state="installing", update={"version": "1.1.0", "percent": 40, "message": "copying"})
        return route.fulfill(json=update_status) if update_status["state"] else route.abort()

    def install(answer):
        with page.expect_file_chooser() as chooser:
            install_button.click()
        chooser.value.set_files({"name": "new.raucb", "mimeType": "", "buffer": b"bundle"})
        page.get_by_role("dialog", name="Install new.raucb?").get_by_role("button", name=answer).click()

    page.route("**/api/update", handle_update)
    visit(serve(source="none"), "system")
    install_button = page.get_by_role("button", name="Install an update")
    progress = page.get_by_role("progressbar", name="Update")
    install("Cancel")
    expect(install_button).not_to_have_attribute("aria-busy", "true")
    install("Install")
    expect(page.get_by_text("It is not signed.")).to_be_visible()
    install("Install")
    expect(progress).to_have_attribute("value", "40")
    expect(install_button).to_be_hidden()
    assert sent == [b"bundle", b"bundle"]
    assert_usable(page)

    with page.expect_event("requestfailed", lambda it: it.url.endswith("/api/update")):
        update_status["state"] = None
    expect(progress).to_be_visible()
    update_status.update(state="updated", version="1.1.0", slot="B")
    expect(page.get_by_text("Version 1.1.0")).to_contain_text("Updated")
    expect(install_button).to_be_visible()
