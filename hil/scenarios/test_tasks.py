"""The closed loop: a task sees the screen, works the keys and the pointer, and sees what it did."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from hil import menu
from hil.box import ApiError, Box
from hil.evdev import held_keys, keystrokes
from hil.hosts import Json, MockHosts, ToolCall
from hil.menu import Menu
from hil.rig import Rig
from hil.waiting import eventually

# When the model sees a row's text, it makes that row's call, and waits for the next row's text.
STEPS = [
    ("Editing Fast boot", ToolCall("keyboard_press", {"keys": ["down"]})),
    ("Editing Virtualisation", ToolCall("keyboard_press", {"keys": ["enter"]})),
    ("Virtualisation is enabled", ToolCall("pointer", {"action": "click", "text": "Save"})),
    ("Changes kept", None),
]


def next_call(request: Json) -> ToolCall | None:
    if "request_user_action" not in (tool["function"]["name"] for tool in request.get("tools", [])):
        return None
    results = [message for message in request["messages"] if message["role"] == "tool"]
    result = json.loads(results[-1]["content"]) if results else {}
    seen = result.get("then", {}).get("result", result)
    text = " ".join(phrase["text"] for phrase in seen.get("phrases", []))
    reached = [number for number, (expected, _) in enumerate(STEPS) if expected in text]
    if not reached:
        return ToolCall("eyes_screen", {"depth": "ocr"})
    sent = sum("screen_changed" in json.loads(result["content"]) for result in results)
    if sent > reached[-1]:
        return ToolCall("wait_for", {"text": STEPS[sent][0], "seconds": 120})
    if action := STEPS[reached[-1]][1]:
        return ToolCall(action.tool, action.arguments | {"observation_id": seen["observation_id"]})
    return None


def test_a_task_changes_a_setting_once_the_button_has_confirmed_it(rig: Rig, box: Box) -> None:
    hosts = MockHosts(transcript="", answer="Virtualisation is on.", next_call=next_call)
    with (
        hosts.serving() as port,
        box.configured(f'model.url = "{rig.address_of(port)}"\naudio.playback = "none"'),
        menu.running(rig) as received,
    ):
        box.await_state("keyboard", "ready")
        box.show_and_wait(Menu().picture())
        with box.events() as events:
            route = f"/api/tasks/{box.post('/api/tasks', goal='Turn on virtualisation')['id']}"
            eventually("the question", lambda: [e for e in events if "May I" in e.get("response", "")])
        assert received == []

        rig.press(0.1, 0.1, 0.1, 0.5)
        eventually("the task to end", lambda: box.get(route)["result"], seconds=600)
        episode = box.get(f"{route}/episode")
        assert episode["state"] == "completed", episode
        assert Menu.after(received).saved == {"Virtualisation"}
        assert keystrokes(received) == ["DOWN", "ENTER"]
        assert len([step for step in episode["steps"] if "before_url" in step]) == 3


def test_a_press_stops_the_typing_and_leaves_no_key_down(rig: Rig, box: Box) -> None:
    text = "A" * 4000
    with box.configured('audio.playback = "none"'), rig.reading_input() as events:
        box.await_state("keyboard", "ready")
        box.await_state("screen", "live")
        seen = box.post("/api/tools/eyes_screen", depth="ocr")["observation_id"]
        with ThreadPoolExecutor() as pool:
            typing = pool.submit(box.post, "/api/tools/keyboard_type", observation_id=seen, text=text)
            eventually("the first key", lambda: keystrokes(events()))
            rig.press(0.2, 0.5)
            with pytest.raises(ApiError, match="stopped the input"):
                typing.result()
        box.post("/api/devices/keyboard/test", text="z")
        eventually("every key to be up", lambda: keystrokes(events())[-1] == "Z" and not held_keys(events()))
        assert len(keystrokes(events())) < len(text)
