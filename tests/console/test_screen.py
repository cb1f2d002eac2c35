import re
from threading import Event

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from host import call_replay_once
from service import MESSAGE
from viewer import SHOWS_BOX, expect_loaded, go_to, press


def hold(page):
    """Leaves the live view, and returns the route of the minute that is then held."""
    with page.expect_response(lambda it: "/frames/" in it.url) as frame:
        press(page, "Previous frame")
    return frame.value.url.split("/frames/")[0]


def shows_message(page):
    ago = page.get_by_role("slider").get_attribute("aria-valuetext").split()[0]
    picture = page.get_by_alt_text(f"The screen {ago} seconds back")
    expect(picture).to_have_js_property("complete", True)
    return picture.evaluate(SHOWS_BOX, 200)


@pytest.mark.core
def test_a_two_frame_message_is_scrubbed_to_stepped_through_and_asked_about(page, serve, visit, model):
    may_answer = Event()
    model.next_call = lambda request: call_replay_once(request) or (may_answer.wait(60) and None)
    model.answer = "It said **Error 7351**."
    visit(serve(model.config))
    marks = page.locator(".mark.brief")
    slider = page.get_by_role("slider")
    expect(marks).to_have_count(2)
    page.get_by_role("button", name="Live").click()
    expect(slider).to_have_attribute("aria-valuetext", re.compile("back"))

    # The marks are drawn again when their text arrives.
    mark = eventually("the mark", marks.first.bounding_box)
    track = slider.bounding_box()
    page.mouse.move(track["x"] + track["width"] - 4, mark["y"] + 4)
    page.mouse.down()
    page.mouse.move(mark["x"] + mark["width"] / 2, mark["y"] + 4, steps=4)
    page.mouse.up()
    expect(slider).to_have_attribute("aria-valuetext", re.compile(MESSAGE))
    expect(page.get_by_role("region", name="Moments").locator("[aria-current]")).to_contain_text("2 frames")
    frames = [shows_message(page)]
    for key in ["ArrowLeft"] * 2 + ["ArrowRight"] * 4:
        slider.press(key)
        frames.append(shows_message(page))
    assert frames[0] and frames[2:].count(True) == 2, frames

    page.get_by_role("button", name="Ask about this").click()
    turn = page.get_by_role("log").get_by_role("article")
    expect(turn).to_contain_text(re.compile(r"about \d+\.\d seconds ago.*Looking back through the replay"))
    expect(page.get_by_role("button", name="Stop the answer")).to_be_visible()
    may_answer.set()
    expect(turn.locator("strong")).to_have_text("Error 7351")
    expect(page.locator("#announcer")).to_contain_text("Error 7351")
    assert_usable(page)

    page.reload()
    turn.get_by_role("button", name=MESSAGE).click()
    expect_loaded(page.get_by_role("dialog").locator("img"))


def test_the_text_follows_the_picture_and_is_selected_and_searched(page, serve, visit):
    visit(serve())
    text = page.get_by_role("region", name="Text")
    lines = text.get_by_role("group").locator("div")
    expect(lines).to_contain_text(["Quarterly report", MESSAGE, "pwned"])
    expect(text.locator("[aria-current]")).to_have_text(["Quarterly report"])

    lines.filter(has_text=MESSAGE).select_text()
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "/api/screen/text" in request.url)
    assert page.evaluate("getSelection().toString()").strip() == MESSAGE

    page.get_by_role("button", name="Go to the latest").click()
    expect(text.locator("[aria-current]")).to_contain_text(["Quarterly report", "pwned"])
    page.get_by_role("button", name="Previous moment").click()
    expect(text.locator("[aria-current]")).to_have_text(["Quarterly report", MESSAGE])

    # The "l" must not act as the shortcut for going live.
    text.get_by_role("searchbox").press_sequentially("while 7351")
    expect(lines).to_have_text([MESSAGE])
    expect(text.locator("[aria-current] mark")).to_have_text(["7351", "while"])
    expect(text.get_by_role("status")).to_have_text("1 line found")
    assert_usable(page)
    page.get_by_role("button", name="Pause").click()
    expect(lines).to_have_count(0)


def test_an_owners_hold_outlasts_other_viewers_and_going_live_frees_it(page, new_page, played, visit):
    def is_held(reel):
        return page.request.get(f"{reel}/frames/0").ok

    visit(played)
    owners = hold(page)
    token = played.read_only_token()
    other = visit(played, token=token, viewer=new_page())
    for _ in range(2):
        theirs = hold(other)
        press(other, "Live")
        eventually("the hold to be freed", lambda reel=theirs: not is_held(reel))
    # Nor do programs displace it, which never let go.
    for bearer in [token, token, played.token, played.token]:
        assert other.request.get(f"{played.url}/api/screen/reel", headers={"Authorization": f"Bearer {bearer}"}).ok
    assert is_held(owners)

    go_to(page, "Memory")
    eventually("the owner's hold to be freed", lambda: not is_held(owners))


def test_without_a_model_a_question_about_a_frame_gets_that_frames_text(page, played, visit):
    def answer_about_frame():
        with page.expect_response(lambda it: it.url.endswith("/api/chat")):
            press(page, "Ask about this")
        expect(page.get_by_role("button", name="Stop the answer")).to_be_hidden()
        turn = played.get("/api/chat/history")["turns"][-1]
        result = f"/api/chat/result?request_id={turn['request_id']}"
        answer = eventually("the answer", lambda: played.get(result)["response"])
        expect(page.locator(".answer").last).to_contain_text(answer.splitlines()[0])
        return answer

    visit(played)
    expect(page.locator(".mark.brief")).to_have_count(2)
    press(page, "Go to the latest")
    press(page, "Previous moment")
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuetext", re.compile(MESSAGE))
    answer = answer_about_frame()
    assert MESSAGE in answer and "pwned" not in answer, answer

    while MESSAGE in slider.get_attribute("aria-valuetext"):
        slider.press("ArrowRight")
    answer = answer_about_frame()
    assert "Quarterly report" in answer and MESSAGE not in answer and "pwned" not in answer, answer


def test_a_failure_and_an_outage_are_shown_in_full_screen(page, serve, visit):
    service = serve()
    visit(service)
    press(page, "Full screen")
    expect(page.locator(":fullscreen")).to_have_count(1)
    page.route("**/api/screen/frame", lambda route: route.fulfill(status=503, json={"error": {"message": "it broke"}}))
    press(page, "Save this picture")
    expect(page.locator(":fullscreen").get_by_text("It broke.")).to_be_visible()
    service.stop()
    expect(page.locator(":fullscreen").get_by_text("out of date")).to_be_visible()
    page.evaluate("document.exitFullscreen()")
    expect(page.locator(".shell > .notices")).to_contain_text("out of date")
