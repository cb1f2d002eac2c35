"""The button, the light, the microphone and the speaker."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hil.box import Box
from hil.rig import Device, Rig
from hil.sound import Sound
from hil.waiting import eventually

# Each gesture ends with a pause, so that the next is not mistaken for its second tap.
GESTURES = {"short": (0.2, 0.5), "double": (0.1, 0.1, 0.1, 0.5), "long": (2.0, 0.5)}


@pytest.mark.parametrize("gesture", GESTURES)
def test_a_press_raises_its_event(rig: Rig, box: Box, gesture: str) -> None:
    with box.events() as events:
        rig.press(*GESTURES[gesture])

        def presses() -> list[str]:
            return [event["press"] for event in events if event["type"] == "button"]

        def long_presses_have_acted() -> bool:
            return sum(event["type"] == "privacy" for event in events) == presses().count("long")

        try:
            eventually(f"a {gesture} press", lambda: gesture in presses())
            assert presses()[0] == "short"
            eventually("each long press to pause or resume", long_presses_have_acted)
        finally:
            # A pause outlasts a restart, and what the box says would reach the next scenario.
            box.post("/api/resume")
            box.systemctl("stop")


def test_the_light_shines_in_its_test_and_goes_dark_again(rig: Rig, box: Box) -> None:
    def shines_during_a_test() -> bool:
        with ThreadPoolExecutor() as pool:
            test = pool.submit(box.post, "/api/devices/light/test")
            levels = set()
            while not test.done():
                levels.add(rig.light_is_on())
            test.result()
        return True in levels

    box.post("/api/pause")  # On standby the light blinks by itself.
    try:
        eventually("the light to shine", shines_during_a_test)
        eventually("the light to go dark", lambda: not rig.light_is_on())
    finally:
        box.post("/api/resume")


def assert_hears_tone(rig: Rig, box: Box, hertz: int) -> None:
    with rig.speaking(Sound.tone(hertz, seconds=120)):
        result = box.post("/api/devices/microphone/test")
    assert result["pitch_hz"] == pytest.approx(hertz, rel=0.02)
    assert result["level_db"] == pytest.approx(-9, abs=2)


def test_the_microphone_hears_a_tone_at_its_pitch_and_level(rig: Rig, box: Box) -> None:
    assert_hears_tone(rig, box, 1000)


def test_the_speaker_plays_a_tone_at_its_pitch(rig: Rig, box: Box) -> None:
    with rig.listening() as recorded:
        box.post("/api/devices/speaker/test")
        eventually("the tone to arrive", lambda: recorded().audible_seconds() > 0.25)
        assert recorded().pitch() == pytest.approx(440, rel=0.02)


def test_a_sound_card_can_be_pulled_out_and_put_back(rig: Rig, box: Box) -> None:
    rig.unplug(Device.SOUND)
    box.await_state("microphone", "no_device")
    box.await_state("speaker", "no_device")

    rig.plug(Device.SOUND)
    box.await_all_ready()
    assert_hears_tone(rig, box, 700)
