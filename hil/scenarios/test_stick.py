"""A USB capture stick, which reports no signal state."""

from typing import Literal

from hil import pictures
from hil.box import Box
from hil.rig import Rig
from hil.waiting import eventually


def test_a_named_stick_is_recorded_and_its_colour_bars_are_no_signal(rig: Rig, box: Box) -> None:
    def show_and_wait(colour: Literal["red", "blue"]) -> None:
        def has_arrived() -> bool:
            box.await_frames(2)
            seen = box.frame()
            return pictures.are_similar(pictures.blank(pictures.Mode(*seen.size), colour), seen)

        rig.show_on_stick(colour)
        eventually(f"a {colour} picture", has_arrived)

    rig.show_on_stick("blue")
    with box.configured(f'[[screen]]\nsource = "{rig.stick}"'):
        show_and_wait("blue")
        rig.show_on_stick(None)
        eventually("the bars to be named", lambda: "colour bars" in box.screen().get("error", ""))
        assert box.screen()["state"] == "no_signal"

        show_and_wait("red")
        assert box.encoder_starts() == [f"{rig.hardware_encoder}, fed by DMABUF"]
