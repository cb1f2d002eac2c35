import json

import pytest
from hil.hosts import ToolCall
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from host import tool_results
from viewer import double_click, press


def start_task(page, goal):
    page.get_by_label("Goal of a new task").fill(goal)
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Goal")).to_contain_text(goal)


@pytest.mark.core
def test_a_task_is_started_steered_answered_and_stopped(page, blind, visit, model):
    def waits_and_asks(request):
        if (results := tool_results(request)) is None:
            return None
        if "Turn it off instead" in json.dumps(request):
            return ToolCall("request_user_action", {"message": f"Which switch, try {len(results)}?"})
        if results:
            model.dictate()
        return ToolCall("get_current_time" if results else "recall_memory", {} if results else {"query": "BIOS"})

    model.next_call = waits_and_asks
    visit(blind, "tasks")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    start_task(page, "Turn on virtualisation")
    steps = page.get_by_role("main").get_by_role("listitem")
    expect(steps).to_contain_text(["Searching its memory", "Get current time"])
    steps.first.get_by_text("Searching its memory").click()
    expect(page.get_by_role("complementary")).to_contain_text("is running: Turn on virtualisation")

    stalled, model.words = model.words, None
    page.get_by_label("New goal").fill("Turn it off instead")
    press(page, "Steer")
    expect(page.get_by_role("region", name="Goal")).to_contain_text("Which switch, try 2?")
    stalled.put(None)
    page.get_by_role("complementary").get_by_role("textbox").fill("The red one")
    page.keyboard.press("Enter")
    expect(steps).to_contain_text(["was: Turn on virtualisation", "try 2", "You answered: The red one", "try 3"])
    expect(steps.first.locator("pre")).to_be_visible()

    press(page, "Stop")
    expect(page.get_by_role("region", name="Goal")).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    [task] = blind.get("/api/tasks")["tasks"]
    assert (task["state"], task["goal"]) == ("cancelled", "Turn it off instead")


def test_a_double_click_allows_one_task_and_says_nothing_to_another(desktop, page, serve, visit, model):
    def asks_or_presses_a_key(request):
        if (results := tool_results(request)) is None:
            return None
        if "Open the BIOS" not in json.dumps(request):
            return ToolCall("request_user_action", {"message": "Plug in the stick."})
        if "screen_changed" in results[-1]:
            return None
        if "observation_id" not in results[-1]:
            return ToolCall("eyes_screen", {"depth": "ocr"})
        return ToolCall("keyboard_press", {"observation_id": results[-1]["observation_id"], "keys": ["f2"]})

    model.next_call = asks_or_presses_a_key
    model.answer = "That is all."
    service = serve(model.config, source=f"x11:{desktop.name}", control="confirm")
    eventually("a frame", lambda: service.get("/api/status")["screens"][0]["frames"])
    visit(service, "tasks")
    for goal in ["Install the system", "Open the BIOS"]:
        service.post("/api/tasks", goal=goal)
    waiting, asking = (page.get_by_role("group", name=f"Task {it}") for it in (1, 2))
    expect(waiting).to_contain_text("Task 1 needs you: Install the system")
    expect(asking).to_contain_text("f2", ignore_case=True)
    assert_usable(page)
    assert service.get("/api/actions")["actions"] == []
    stale = {"user_message": "yes", "question": "May I do something else?"}
    headers = {"Authorization": f"Bearer {service.token}"}
    assert page.request.post(f"{service.url}/api/tasks/2/respond", data=stale, headers=headers).status == 409

    waiting.get_by_role("textbox").fill("Half an ans")
    double_click(page, asking.get_by_role("button", name="Allow"), until=lambda: desktop.take(2))
    expect(page.get_by_role("listitem").first).to_contain_text("That is all.")
    assert len(service.get("/api/actions")["actions"]) == 1
    assert service.get("/api/tasks/1/episode")["notes"] == []
    expect(waiting.get_by_role("textbox")).to_have_value("Half an ans")
