import json

from hil.hosts import ToolCall
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable


def tool_results(request):
    """Returns the tool results in a background agent's request, or None for any other request."""
    if "request_user_action" in (tool["function"]["name"] for tool in request.get("tools", [])):
        return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]
    return None


def start_task(page, goal):
    page.get_by_label("Goal of a new task").fill(goal)
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Goal")).to_contain_text(goal)


def test_a_task_is_started_steered_and_stopped(page, serve, visit, model):
    def looks_and_waits(request):
        if (results := tool_results(request)) is None:
            return None
        if "Turn it off instead" in json.dumps(request):
            return ToolCall("request_user_action", {"message": "Plug in the off switch."})
        return (
            ToolCall("wait_for", {"text": "never", "seconds": 300})
            if results
            else ToolCall("eyes_screen", {"depth": "ocr"})
        )

    model.next_call = looks_and_waits
    model.answer = "Noted."
    service = serve(model.config)
    visit(service, "tasks")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    start_task(page, "Turn on virtualisation")
    page.get_by_text("Looking at the screen", exact=True).click()
    expect(page.locator("pre")).to_contain_text("Quarterly report")
    expect(page.get_by_role("complementary")).to_contain_text("A task is running")
    assert_usable(page)

    page.get_by_label("New goal").fill("Turn it off instead")
    page.get_by_role("button", name="Steer").click()
    expect(page.get_by_role("region", name="Goal")).to_contain_text("Plug in the off switch.")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(page.get_by_role("region", name="Goal")).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    task = service.call("GET", "/api/tasks/1")
    assert (task["state"], task["goal"]) == ("cancelled", "Turn it off instead")


def test_a_task_is_allowed_to_act_from_any_page(desktop, page, serve, visit, model):
    def presses_a_key(request):
        if (results := tool_results(request)) is None or len(results) > 1:
            return None
        if not results:
            return ToolCall("eyes_screen", {"depth": "ocr"})
        return ToolCall("keyboard_press", {"observation_id": results[0]["observation_id"], "keys": ["f2"]})

    model.next_call = presses_a_key
    model.answer = "That is all."
    service = serve(model.config, source=f"x11:{desktop.name}", control="confirm")
    eventually("a frame", lambda: service.call("GET", "/api/status")["screens"][0]["frames"])
    visit(service, "memory")
    service.call("POST", "/api/tasks", {"goal": "Open the BIOS"})
    banner = page.get_by_role("complementary")
    expect(banner).to_contain_text("f2", ignore_case=True)
    assert service.call("GET", "/api/actions")["actions"] == []
    banner.get_by_role("button", name="Allow").click()
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("listitem")).to_contain_text("That is all.")
    assert len(service.call("GET", "/api/actions")["actions"]) == 1
    assert desktop.take(2) == "+F2 -F2"
