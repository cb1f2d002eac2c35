import re
import subprocess
from threading import Event

from hil.hosts import ToolCall
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from service import HOSTILE, MESSAGE

# This tests whether the picture shows the light box of the clip's first message, and not the blue
# background.
SHOWS_MESSAGE = """(image) => {
  const context = new OffscreenCanvas(640, 360).getContext("2d");
  context.drawImage(image, 0, 0, 640, 360);
  return context.getImageData(72, 192, 1, 1).data[0] > 180;
}"""
ANY_PICTURE = 'main img[src], main canvas:not([width="0"])'


def call_replay_once(request):
    has_looked = any(message["role"] == "tool" for message in request["messages"])
    return None if has_looked else ToolCall("computer_replay", {"query": "the error", "seconds": 600})


def shows_message(page):
    ago = page.get_by_role("slider").get_attribute("aria-valuetext").split()[0]
    picture = page.get_by_alt_text(f"The screen {ago} seconds back")
    expect(picture).to_have_js_property("complete", True)
    return picture.evaluate(SHOWS_MESSAGE)


def expect_loaded(picture):
    expect(picture).to_be_visible()
    expect(picture).not_to_have_js_property("naturalWidth", 0)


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

    lines.filter(has_text=MESSAGE).click(click_count=3)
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


def test_the_clip_is_downloaded_and_a_pause_takes_every_picture_from_the_page(page, serve, visit):
    service = serve()
    visit(service)
    page.get_by_role("button", name="What was that error?").click()
    expect_loaded(page.get_by_role("log").get_by_role("button", name=MESSAGE).locator("img"))
    with page.expect_response("**/api/screen/reel") as session_response:
        page.get_by_role("button", name="Go to the latest").click()
    reel = session_response.value.json()
    expect_loaded(page.get_by_role("region", name="Moments").locator("img").first)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the clip").click()
    count = ["ffprobe", "-v", "error", "-show_entries", "stream=nb_frames", "-of", "csv=p=0", download.value.path()]
    assert int(subprocess.check_output(count)) == len(reel["frames"])

    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status", name="Privacy")).to_have_text("Paused")
    expect(page.get_by_text("Capture is paused", exact=True)).to_be_visible()
    expect(page.locator(ANY_PICTURE)).to_have_count(0)
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("img", name="The screen as it is now")).to_be_visible()
    assert page.request.get(f"{service.url}/api/screen/reel/{reel['id']}/frames/0").status == 404


def test_an_answer_is_steered_while_it_is_awaited(page, serve, visit, model):
    is_steered = Event()

    def wait_for_steer(request):
        if "In French" in str(request):
            model.answer = "Bonjour."
            is_steered.set()
        is_steered.wait(60)

    model.next_call = wait_for_steer
    model.answer = "Hello."
    visit(serve(model.config, source="none"))
    page.get_by_role("textbox", name="Message").fill("Greet me")
    page.keyboard.press("Enter")
    page.get_by_placeholder("Steer the answer").fill("In French")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_text(["Bonjour."])


def test_strict_privacy_shows_no_picture_of_a_denied_screen(page, serve, visit):
    service = serve('privacy = { strict = true, deny = ["Quarterly report"] }')
    visit(service)
    expect(page.get_by_role("main")).to_contain_text("deny list")
    expect(page.locator(ANY_PICTURE)).to_have_count(0)
    expect(page.get_by_role("status", name="Privacy")).to_have_text("Private screen: Quarterly report")

    page.get_by_role("button", name="Allow").click()
    expect(page.get_by_role("img", name="The screen as it is now")).to_be_visible()
    expect(page.get_by_role("status", name="Privacy")).to_have_text("Capturing")


def test_a_locked_computer_is_not_shown_as_a_manual_pause(page, serve, visit):
    service = serve()
    visit(service)

    def is_reason_shown():
        # A report expires after ten seconds.
        service.call("POST", "/api/host/context", {"app": "", "title": "", "locked": True})
        return page.get_by_role("main").get_by_text("The computer is locked.").is_visible()

    eventually("the reason", is_reason_shown)
    expect(page.get_by_text("Resume here")).to_have_count(0)


def test_hostile_text_is_shown_as_text_wherever_it_goes(page, serve, visit, model):
    model.next_call = lambda request: None if "Task update" in str(request) else call_replay_once(request)
    model.answer = f"{HOSTILE} **{HOSTILE}** [link](javascript:alert(1))"
    service = serve(model.config + "timeline.enabled = true")
    service.call("POST", "/api/chat", {"message": HOSTILE})
    service.call("POST", "/api/tools/save_memory", {"text": HOSTILE})
    service.call("POST", "/api/watches", {"when": "text_appears", "text": HOSTILE})
    service.call("POST", "/api/tasks", {"goal": HOSTILE})

    def expect_harmless(locator):
        expect(locator).to_contain_text("<b>pwned</b>")
        expect(page.locator('b, img[src="x"], [onerror], a[href^="javascript"]')).to_have_count(0)

    visit(service)
    page.get_by_role("button", name="Go to the latest").click()
    expect_harmless(page.get_by_role("region", name="Moments"))
    for part in [".question", ".answer", ".evidence"]:
        expect_harmless(page.locator(part).first)
    for name in ["memory", "watches", "tasks", "tasks/1", "timeline"]:
        page.goto(f"{service.url}/#/{name}")
        expect(page.get_by_role("heading", level=1)).to_contain_text(name[:4], ignore_case=True)
        expect_harmless(page.get_by_role("main"))


def test_a_question_is_spoken_into_the_browser_and_its_answer_played(page, serve, visit, model):
    model.answer = "The disk was full."
    visit(serve(model.config + "voice.chimes = false\nconversation.idle_seconds = 60", source="none"))
    page.evaluate("""() => {
      const start = AudioBufferSourceNode.prototype.start;
      window.played = Promise.withResolvers();
      AudioBufferSourceNode.prototype.start = function (...time) {
        if (this.buffer.getChannelData(0).some((sample) => sample > 0.1)) played.resolve();
        start.apply(this, time);
      };
    }""")
    talk = page.get_by_role("button", name="Talk")
    talk.hover()
    page.mouse.down()
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Listening")
    expect(page.get_by_role("log")).to_contain_text(re.compile("What was that error.*The disk was full"))
    page.mouse.up()
    expect(talk).to_have_attribute("aria-pressed", "false")
    page.evaluate("Promise.race([played.promise, new Promise((_, fail) => setTimeout(fail, 60000, 'silence'))])")
    assert model.utterances
