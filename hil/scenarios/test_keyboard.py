"""The USB gadget, as the computer's kernel sees it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hil.box import ApiError, Box
from hil.evdev import InputEvent, held_keys, keystrokes
from hil.rig import Rig
from hil.waiting import eventually


def test_text_arrives_as_its_keys_and_none_stays_down(rig: Rig, box: Box) -> None:
    with rig.reading_input() as events:
        with pytest.raises(ApiError, match="HTTP 400"):
            box.post("/api/devices/keyboard/test", text="no key has \N{SNOWMAN}")
        box.post("/api/devices/keyboard/test", text="Hi, all @ 5!\n")
        eventually("Enter to be released", lambda: InputEvent("KEY_ENTER", 0) in events())

        assert keystrokes(events()) == [
            *("LEFTSHIFT+H", "I", "COMMA", "SPACE", "A", "L", "L", "SPACE"),
            *("LEFTSHIFT+2", "SPACE", "5", "LEFTSHIFT+1", "ENTER"),
        ]
        assert held_keys(events()) == []


def test_a_held_key_stays_down_until_the_button_is_pressed(rig: Rig, box: Box) -> None:
    with box.configured('audio.playback = "none"'), rig.reading_input() as events:
        box.await_state("keyboard", "ready")
        with ThreadPoolExecutor() as pool:
            holding = pool.submit(box.post, "/api/input/keys", keys=["shift+f8"], hold=60)
            eventually("the keys to go down", lambda: held_keys(events()) == ["KEY_LEFTSHIFT", "KEY_F8"])
            # This outlasts the timeout for a report, which must not end a hold.
            time.sleep(3)
            assert held_keys(events()) == ["KEY_LEFTSHIFT", "KEY_F8"]
            rig.press(0.2, 0.5)
            with pytest.raises(ApiError, match="stopped"):
                holding.result()
        eventually("the keys to be released", lambda: held_keys(events()) == [])

        box.post("/api/input/keys", keys=["delete"], hold=1)
        eventually("a hold to end", lambda: InputEvent("KEY_DELETE", 0) in events())
        assert keystrokes(events()) == ["LEFTSHIFT+F8", "DELETE"]


def test_both_pointers_move_and_neither_clicks(rig: Rig, box: Box) -> None:
    with rig.reading_input() as events:
        box.post("/api/devices/pointer/test")

        def values(axis: str) -> list[int]:
            return [event.value for event in events() if event.name == axis]

        eventually("a move out and back", lambda: values("REL_X") and sum(values("REL_X")) == 0)
        middle = pytest.approx([16384, 16384], abs=1)
        eventually("the middle", lambda: values("ABS_X")[-1:] + values("ABS_Y")[-1:] == middle)
        assert not [event for event in events() if event.name.startswith("BTN_")]


def test_the_service_may_rebind_the_gadget(rig: Rig, box: Box) -> None:
    """The service rebinds to cancel a key press, so this runs as its user and in its mounts."""
    as_service = f"nsenter -m -t {box.unit_property('MainPID')} setpriv --reuid=afterimage --regid=afterimage"
    binding = "/sys/kernel/config/usb_gadget/afterimage/UDC"
    rebind = f"port=$(cat {binding}); echo >{binding}; echo $port >{binding}"
    rig.shell.run(f"{as_service} --init-groups sh -e", stdin=rebind.encode())

    with rig.reading_input() as events:
        box.await_all_ready()
        box.post("/api/devices/keyboard/test", text="x")
        eventually("the key", lambda: keystrokes(events()) == ["X"])


def test_a_key_left_down_by_a_killed_service_is_released(rig: Rig, box: Box) -> None:
    with rig.reading_input() as events:
        # While frozen, the service cannot release the key. Once stopped, it cannot do so by
        # restarting.
        rig.shell.run(f"kill -STOP {box.unit_property('MainPID')}")
        rig.shell.run("cat >/dev/hidg0", stdin=bytes([0, 0, 0x04, 0, 0, 0, 0, 0]))
        eventually("the key to go down", lambda: held_keys(events()) == ["KEY_A"])

        box.systemctl("kill --signal=KILL")
        box.systemctl("stop")

        eventually("the key to be released", lambda: held_keys(events()) == [])
