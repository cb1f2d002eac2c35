import json
import re
from urllib.parse import parse_qs, urlparse

from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from viewer import SHOWS_BOX, go_to, press


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_a_recording_says_what_the_deny_list_left_out(page, serve, visit):
    visit(serve('privacy.deny = ["Error 7351"]', screen="loop = true"), "recordings")
    page.get_by_role("button", name="Record the screen").click()
    expect(page.get_by_text("It can keep")).to_be_visible()
    expect(page.get_by_role("listitem")).to_contain_text("Error 7351")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status", name="Privacy")).not_to_contain_text("Recording")


def test_a_video_is_imported_and_asked_about(page, blind, visit, model, clip):
    model.answer = "An error flashes."
    visit(blind, "recordings")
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


def test_a_recording_that_has_just_begun_grows_and_can_be_stopped(page, played, visit):
    visit(played, "recordings")
    press(page, "Record the screen")
    page.get_by_role("link", name="Screen “main”").click()
    stop = page.get_by_role("button", name="Stop")
    expect(stop).to_be_visible()
    assert "lost" not in page.get_by_role("main").inner_text().lower()
    expect(page.get_by_alt_text("The recording at 0:00")).to_be_visible()
    length = page.locator(".readout").inner_text()
    expect(page.locator(".readout")).not_to_have_text(length)
    stop.click()
    expect(stop).to_have_count(0)
    assert played.get("/api/recordings/latest")["state"] == "ended"


def test_an_analysis_that_the_host_refused_is_tried_again(page, blind, visit, model, clip):
    visit(blind, f"recordings/{blind.import_video(clip)}")
    model.refusal = "the template is broken"
    ask(page, "What goes wrong?")
    expect(page.get_by_role("main")).to_contain_text("Not all of it was studied")
    model.refusal, model.answer = None, "An error flashes."
    press(page, "Ask")
    expect(page.locator(".answer")).to_contain_text("An error flashes.")
    expect(page.get_by_role("main")).not_to_contain_text("Not all of it was studied")


def test_an_observations_time_shows_its_very_frame_and_a_download_begins_there(page, blind, visit, model, clip):
    # The second message is in the frames from 1.333 s to 1.4 s.
    model.answer = json.dumps({"summary": "It flashes.", "observations": [{"start": 1.334, "summary": "A box."}]})
    recording = blind.import_video(clip)
    blind.post(f"/api/recordings/{recording}/analyze", query="What flashes?")
    visit(blind, f"recordings/{recording}")
    page.get_by_role("button", name=re.compile("^0:01–")).click()
    picture = page.get_by_alt_text("The recording at 0:01")
    expect(picture).to_have_js_property("complete", True)
    assert picture.evaluate(SHOWS_BOX, 280)

    with page.expect_response(lambda it: "/clip" in it.url) as download:
        press(page, "Download up to two minutes from here")
    assert download.value.ok
    assert parse_qs(urlparse(download.value.url).query)["start"] == ["1.334"]


def test_a_question_goes_on_while_its_page_is_left_and_the_answer_is_there_on_return(page, blind, visit, model, clip):
    visit(blind, f"recordings/{blind.import_video(clip)}")
    model.dictate()
    model.say("An error flashes.")
    ask(page, "What goes wrong?")
    eventually("the analysis", lambda: blind.get("/api/status")["analysis"]["running"])
    go_to(page, "Memory")
    expect(page.get_by_role("heading", name="Memory")).to_be_visible()
    model.answer = "An error flashes."
    model.finish()
    eventually("its end", lambda: not blind.get("/api/status")["analysis"]["running"])
    page.go_back()
    expect(page.locator(".answer")).to_contain_text("An error flashes.")
    expect(page.get_by_label("Question")).to_have_value("What goes wrong?")
