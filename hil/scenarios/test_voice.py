"""A conversation through the button and the sound card."""

import pytest

from hil.box import Box
from hil.hosts import MockHosts
from hil.rig import Rig
from hil.sound import Sound
from hil.waiting import eventually

QUESTION = "What was that error on my screen?"
ANSWER = "Your disk was full a moment ago."

CONFIG_TEMPLATE = """
model.url = "{address}"
speech.stt.url = "{address}"
conversation = {{ idle_seconds = 3600, timeout_seconds = 3600 }}
# So that all sound is the answer, and no stall of the rig ends the question early.
voice = {{ chimes = false, end_of_turn_ms = 5000 }}
"""


def test_a_press_and_a_question_bring_a_spoken_answer(rig: Rig, box: Box) -> None:
    hosts = MockHosts(transcript=QUESTION, answer=ANSWER)
    question, answer = box.synthesize(QUESTION), box.synthesize(ANSWER)
    with (
        hosts.serving() as port,
        box.configured(CONFIG_TEMPLATE.format(address=rig.address_of(port))),
    ):
        box.await_all_ready()
        with box.events() as events, rig.listening() as recorded:
            # snd-aloop takes its format from the end that opens first, which must be the rig's.
            with rig.speaking(Sound.silence(120)):
                rig.press(0.2, 0.5)
                eventually("it to listen", lambda: box.status()["voice"]["state"] == "listening")
                box.post("/api/devices/microphone/test")
            with rig.speaking(Sound.silence(2) + question + Sound.silence(60)):
                done = eventually("an answer", lambda: [e for e in events if e["type"] == "done"])
            assert (done[0]["state"], done[0]["response"]) == ("completed", ANSWER)
            assert hosts.utterances[-1].audible_seconds() == pytest.approx(
                question.audible_seconds(), rel=0.25
            )
            # The box has no text-to-speech host, so this is espeak-ng inside the unit's sandbox.
            min_seconds = 0.75 * answer.audible_seconds()
            eventually(
                "the answer to be spoken", lambda: recorded().audible_seconds() > min_seconds
            )
