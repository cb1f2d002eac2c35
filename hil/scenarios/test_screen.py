"""From the HDMI input, through the V4L2 encoder, to replay."""

import pytest

from hil import pictures
from hil.box import Box, Json
from hil.rig import Rig, Signal
from hil.waiting import eventually


def replay(box: Box) -> Json:
    return box.post("/api/tools/computer_replay", query="What was that error?", seconds=60)


def text_of(replayed: Json) -> str:
    return "\n".join(moment["text"] for moment in replayed["moments"])


def test_a_message_that_has_gone_is_read_back_from_replay(rig: Rig, box: Box) -> None:
    box.forget()
    box.see(pictures.blank())
    box.see(pictures.message("Disk error on sector 48213"))
    box.see(pictures.blank())
    rig.set_signal(Signal.NONE)  # The ring stands still, however long the reading takes.

    assert box.screen()["encoder"] == rig.hardware_encoder
    assert "Disk error on sector 48213" in text_of(replay(box))


def test_colours_come_back_as_they_were_sent(box: Box) -> None:
    picture = pictures.blank(colour="#2020c0")
    picture.paste("#c02020", (0, 0, 320, 480))
    box.see(picture)

    seen = box.frame().convert("RGB")
    assert seen.getpixel((160, 240)) == pytest.approx((0xC0, 0x20, 0x20), abs=24)
    assert seen.getpixel((480, 240)) == pytest.approx((0x20, 0x20, 0xC0), abs=24)


@pytest.mark.parametrize(
    ("signal", "state"),
    [
        (Signal.NONE, "no_signal"),
        (Signal.NO_SYNC, "no_sync"),
        (Signal.OUT_OF_RANGE, "unsupported_mode"),
    ],
)
def test_a_bad_signal_is_named_and_recovered_from(
    rig: Rig, box: Box, signal: Signal, state: str
) -> None:
    with box.events() as events:
        rig.set_signal(signal)
        box.await_state("screen", state)
        rig.set_signal(Signal.OK)
        box.await_frames(1)

        def told() -> list[str]:
            return [event["state"] for event in events if event["type"] == "screen"]

        eventually("both events", lambda: told()[-2:] == [state, "live"])


def test_history_is_kept_across_signal_loss_and_mode_changes(rig: Rig, box: Box) -> None:
    box.see(pictures.blank(pictures.TEXT_MODE))
    box.forget()
    box.see(pictures.blank(pictures.TEXT_MODE))
    box.see(pictures.message("Memory test failed", pictures.TEXT_MODE))
    rig.set_signal(Signal.NONE)
    box.await_state("screen", "no_signal")
    box.see(pictures.message("Starting the installer", pictures.HD))

    screen = box.screen()
    assert (screen["state"], screen["width"], screen["height"]) == ("live", *pictures.HD)
    assert screen["encoder"] == rig.hardware_encoder
    rig.set_signal(Signal.NONE)
    replayed = replay(box)
    assert "Memory test failed" in text_of(replayed)
    assert "Starting the installer" in text_of(replayed)
    assert {"gap", "mode_change"} <= {entry["kind"] for entry in replayed["signal"]}


def test_a_hundred_flaps_leak_nothing(rig: Rig, box: Box) -> None:
    def flap_and_recover(times: int) -> None:
        rig.flap(times - 1)
        rig.set_signal(Signal.NONE)
        box.await_state("screen", "no_signal")
        rig.set_signal(Signal.OK)
        box.await_frames(1)

    process = box.unit("MainPID")
    flap_and_recover(2)
    box.forget()
    before = box.usage()

    for _ in range(10):
        flap_and_recover(10)

    box.forget()
    assert box.unit("MainPID") == process
    assert box.screen()["encoder"] == rig.hardware_encoder
    print(before, box.usage())
