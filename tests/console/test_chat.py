import re

import pytest
from playwright.sync_api import expect

from viewer import go_to, press, send


def history(service):
    return [(turn["message"], turn["response"]) for turn in service.get("/api/chat/history")["turns"]]


@pytest.mark.core
def test_a_question_waits_behind_a_scripts_and_does_not_steer_it(page, blind, visit, model):
    model.dictate()
    model.say("Twelve rows")
    blind.post("/api/chat", message="Count the rows", wait=False)
    visit(blind)
    turns = page.get_by_role("article")
    expect(turns).to_contain_text(["Twelve"])
    send(page, "Greet me")
    expect(turns).to_contain_text(["Count the rows", re.compile("Greet me.*Waiting its turn")])
    model.answer = "Hello."
    model.say(".")
    model.finish()
    expect(page.locator(".answer")).to_have_text(["Twelve rows.", "Hello."])
    assert history(blind) == [("Count the rows", "Twelve rows."), ("Greet me", "Hello.")]


def test_a_steer_reaches_the_model_every_viewer_and_the_history(page, new_page, blind, visit, model):
    model.dictate()
    other = visit(blind, token=blind.read_only_token(), viewer=new_page())
    visit(blind)
    send(page, "Greet me")
    expect(page.get_by_role("article")).to_contain_text("Thinking")
    # The answer is still this tab's own after a reload.
    page.reload()
    expect(page.get_by_placeholder("Steer the answer")).to_be_visible()
    stalled, model.words = model.words, None
    model.answer = "Bonjour."
    model.next_call = lambda request: None if "In French" in str(request) else pytest.fail("it lacks the steer")
    send(page, "In French")
    expect(page.locator(".answer")).to_have_text(["Bonjour."])
    stalled.put(None)
    page.reload()
    for viewer in [page, other]:
        expect(viewer.locator(".question")).to_have_text([re.compile(r"Greet me\s+In French")])


def test_an_answer_that_streams_while_the_page_is_left_is_last_and_whole(page, blind, visit, model):
    blind.post("/api/chat", message="Hello")
    visit(blind)
    model.dictate()
    words = [f"word{chr(97 + it % 26)}" for it in range(60)]
    send(page, "Recite")
    model.say(f"{words[0]} {words[1]} ")
    answers = page.locator(".answer")
    expect(answers).to_have_text(["Noted.", re.compile(words[0])])
    go_to(page, "Memory")
    expect(page.get_by_role("heading", name="Memory")).to_be_visible()
    for number, word in enumerate(words[2:]):
        model.say(f"{word} ")
        # The rest comes while the history is being fetched.
        if number == 20:
            page.evaluate("location.hash = '#/screen'")
        page.evaluate("new Promise(requestAnimationFrame)")
    expect(answers).to_have_text(["Noted.", re.compile(f"^{' '.join(words[:-1])}( {words[-1]})?$")])
    expect(page.get_by_role("button", name="Stop the answer")).to_be_visible()


def test_an_answer_has_its_time_and_no_raw_markdown_and_a_suggestion_keeps_the_focus(page, blind, visit, model):
    model.answer = (
        "## Cause\nThe *disk* is **full**, see [the log](https://example.org).\n\n"
        "3. Run `df`\n4. Delete *.tmp and *.log\n\n| Disk | Use |\n|---|---|\n| sda | 100% |\n\n```sh\n# rm -r tmp\n```"
    )
    visit(blind)
    page.get_by_role("button", name="What is on my screen?").press("Enter")
    answer = page.locator(".answer")
    expect(answer.locator("strong, em")).to_have_text(["Cause", "disk", "full"])
    expect(answer).to_contain_text("see the log (https://example.org).")
    expect(answer.get_by_role("listitem")).to_have_text(["Run df", "Delete *.tmp and *.log"])
    expect(answer.get_by_role("listitem").first).to_have_attribute("value", "3")
    expect(answer.get_by_role("cell")).to_have_text(["sda", "100%"])
    expect(answer.locator("code.block")).to_have_text("# rm -r tmp")
    expect(page.get_by_role("article").locator("time")).to_contain_text(re.compile(r"\d:\d\d:\d\d"))
    expect(page.get_by_role("textbox", name="Message")).to_be_focused()


def test_without_a_speech_host_talk_says_so_and_asks_nothing(page, serve, visit):
    service = serve(source="none")
    visit(service)
    expect(page.get_by_role("status", name="Privacy")).to_have_text("No picture")
    press(page, "Talk")
    expect(page.get_by_text("cannot hear without a speech-to-text host")).to_be_visible()
    expect(page.get_by_role("button", name="Talk")).to_have_attribute("aria-pressed", "false")
    assert history(service) == []


def test_a_task_without_a_model_is_refused_in_plain_words(page, played, visit):
    visit(played, "tasks")
    page.get_by_label("Goal of a new task").fill("Open the BIOS")
    page.keyboard.press("Enter")
    expect(page.locator("form").get_by_role("alert")).to_have_text(
        "A task needs a model; give its address in the setting model.url."
    )


@pytest.mark.chromium_only("Firefox's fake microphone cannot play a file")
@pytest.mark.parametrize("page", [{"permissions": ["microphone"]}], indirect=True, ids=[""])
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
