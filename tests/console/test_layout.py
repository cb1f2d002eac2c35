"""Every page at every size, and what a phone has least room for."""

import pytest
from hil.hosts import ToolCall
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import DESKTOP, LANDSCAPE, PHONE, assert_usable
from host import call_replay_once, tool_results
from service import draw_clip
from viewer import press, send

VIEWS = [(PHONE, "dark"), (LANDSCAPE, "light"), (DESKTOP, "dark"), (DESKTOP, "light")]
SETTINGS_TABS = ["models", "voice", "screens", "privacy", "control", "network"]
LONG_GOAL = "Open each of the firmware's pages and note what it says. " * 40


def test_axe_finds_nothing_on_any_page(page, serve, visit, model, tmp_path):
    def looks_and_asks(request):
        if (results := tool_results(request)) is None:
            return call_replay_once(request) if request.get("tools") and "Task update" not in str(request) else None
        if results:
            return ToolCall("request_user_action", {"message": "Plug in the stick."})
        return ToolCall("eyes_screen", {"depth": "ocr"})

    page.goto((service := serve(f"{model.config}timeline.enabled = true", source=f"file:{draw_clip(tmp_path)}")).url)
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert_usable(page, VIEWS)

    model.next_call, model.answer = looks_and_asks, "## Cause\n- The *disk*\n\n| Disk | Use |\n|-|-|\n| `sda` | 100% |"
    service.post("/api/chat", message="What was that error?")
    service.post("/api/tasks", goal=LONG_GOAL)
    service.post("/api/tools/save_memory", text="The boot menu is F11")
    service.post("/api/watches", text="Quarterly report", repeat=True, then="clip")
    service.call("POST", "/api/vault?name=lease.txt", b"The rent is 900.")
    recording = service.import_video(tmp_path / "clip.mp4")
    service.post(f"/api/recordings/{recording}/analyze", query="What goes wrong?")
    eventually("a clip", lambda: service.get("/api/clips")["clips"])
    # Each page has a text that shows when it has loaded.
    pages = {
        "screen": "100%",
        "tasks": "Plug in the stick",
        "tasks/1": "Asking you",
        "timeline": "in all",
        "recordings": "clip.mp4",
        f"recordings/{recording}": "Studied",
        "watches": "The screen then",
        "incidents": "No incidents",
        "memory": "F11",
        "vault": "lease.txt",
        "system": "Replace the token",
    } | {f"settings/{tab}": "Chat model" for tab in SETTINGS_TABS}
    visit(service)
    page.reload()
    links = page.get_by_role("navigation").get_by_role("link")
    expect(links).to_have_count(len({name.split("/")[0] for name in pages}))
    for name, text in pages.items():
        page.goto(f"{service.url}/#/{name}")
        expect(page.get_by_role("main")).to_contain_text(text)
        assert_usable(page, VIEWS if "settings" not in name else VIEWS[::3])


def test_axe_finds_nothing_while_the_user_has_control(desktop, page, serve, visit):
    visit(serve(source=f"x11:{desktop.name}", control="confirm"))
    press(page, "Take control")
    press(page, "Keys")
    assert_usable(page, VIEWS)


@pytest.mark.parametrize("size", [PHONE, LANDSCAPE], ids=["upright", "landscape"])
def test_a_phone_shows_the_end_of_a_long_answer_each_tab_and_more_than_one_goal(page, blind, visit, model, size):
    page.set_viewport_size(size)
    visit(blind)
    model.dictate()
    send(page, "Recite")
    for number in range(4):
        model.say("and so on " * 80 + f"**end{number}** and ")
        end = page.locator(".answer strong").nth(number)
        expect(end).to_be_in_viewport()
        last_line = end.bounding_box()
        assert last_line["y"] + last_line["height"] <= page.locator(".composer").bounding_box()["y"]
    model.finish()
    assert page.get_by_role("main").bounding_box()["height"] > 0.8 * size["height"]

    page.goto(f"{blind.url}/#/settings")
    expect(page.get_by_role("button", name="Network")).to_be_in_viewport(ratio=1)
    blind.post("/api/tasks", goal=LONG_GOAL)
    page.goto(f"{blind.url}/#/tasks")
    assert page.get_by_role("main").get_by_role("listitem").bounding_box()["height"] < 120


def test_the_first_jpeg_is_as_wide_as_it_is_shown(page, played, visit):
    with page.expect_request("**/api/screen/live*") as first:
        visit(played, token=played.read_only_token())
    assert int(first.value.url.split("width=")[1]) >= page.locator(".picture").bounding_box()["width"]
