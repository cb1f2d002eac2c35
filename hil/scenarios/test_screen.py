"""Capture from the HDMI input, through the V4L2 encoder, to replay."""

import pytest

from hil import pictures
from hil.box import Box, Json
from hil.rig import Rig, Signal
from hil.waiting import eventually

FRAMES_TO_USE_EVERY_BUFFER = 12
HEAP_SLACK_KILOBYTES = 2400
"""This allows four VGA frames that the allocator may keep, which is 24 kB per flap."""
MAPPINGS_SLACK = 4
"""glibc keeps the stack and heap of a finished pool thread, each with its guard mapping."""


def replay(box: Box) -> Json:
    return box.post("/api/tools/computer_replay", query="What was that error?", seconds=60)


def text_of(replayed: Json) -> str:
    return "\n".join(moment["text"] for moment in replayed["moments"])


def test_a_message_that_has_gone_is_read_back_from_replay(rig: Rig, box: Box) -> None:
    box.clear_ring()
    box.show_and_wait(pictures.blank())
    box.show_and_wait(pictures.message("Disk error on sector 48213"))
    box.show_and_wait(pictures.blank())
    rig.set_signal(Signal.NONE)  # This freezes the ring, however long the OCR takes.

    assert box.screen()["encoder"] == rig.hardware_encoder
    assert "Disk error on sector 48213" in text_of(replay(box))


def test_frames_reach_the_encoder_by_dmabuf_unless_their_rows_do_not_suit(
    rig: Rig, box: Box
) -> None:
    for mode, feed in ((pictures.TEXT_MODE, "copy"), (pictures.VGA, "DMABUF")):
        box.show_and_wait(pictures.message("Any picture", mode))
        assert box.encoder_starts()[-1] == f"{rig.hardware_encoder}, fed by {feed}"


def test_colours_come_back_as_they_were_sent(box: Box) -> None:
    picture = pictures.blank(colour="#2020c0")
    picture.paste("#c02020", (0, 0, 320, 480))
    box.show_and_wait(picture)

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

        def reported_states() -> list[str]:
            return [event["state"] for event in events if event["type"] == "screen"]

        eventually(
            "both events", lambda: state in reported_states() and reported_states()[-1] == "live"
        )


def test_history_is_kept_across_signal_loss_and_mode_changes(rig: Rig, box: Box) -> None:
    box.show_and_wait(pictures.blank(pictures.TEXT_MODE))
    box.clear_ring()
    box.show_and_wait(pictures.blank(pictures.TEXT_MODE))
    box.show_and_wait(pictures.message("Memory test failed", pictures.TEXT_MODE))
    rig.set_signal(Signal.NONE)
    box.await_state("screen", "no_signal")
    box.show_and_wait(pictures.message("Starting the installer", pictures.HD))

    screen = box.screen()
    assert (screen["state"], screen["width"], screen["height"]) == ("live", *pictures.HD)
    assert screen["encoder"] == rig.hardware_encoder
    rig.set_signal(Signal.NONE)
    replayed = replay(box)
    assert "Memory test failed" in text_of(replayed)
    assert "Starting the installer" in text_of(replayed)
    assert {"gap", "mode_change"} <= {entry["kind"] for entry in replayed["signal"]}


def test_a_hundred_flaps_leak_nothing(rig: Rig, box: Box) -> None:
    def flap_until_capture_has_restarted(times: int) -> None:
        """The kernel merges quick flaps into one, so they are counted in the service's log."""
        target = len(box.capture_starts()) + times
        while (missing := target - len(box.capture_starts())) > 0:
            rig.flap(missing - 1)
            rig.set_signal(Signal.NONE)
            box.await_state("screen", "no_signal")
            rig.set_signal(Signal.OK)
            box.await_frames(1)
        box.await_frames(FRAMES_TO_USE_EVERY_BUFFER)

    box.systemctl("restart")  # Memory that earlier scenarios have freed would hide a leak.
    box.await_all_ready()
    flap_until_capture_has_restarted(10)
    pid = box.unit_property("MainPID")
    encoders = box.encoder_starts()
    before = box.usage()

    flap_until_capture_has_restarted(100)

    def is_back_to_before() -> bool:
        after = box.usage()
        print(f"From {before} to {after}")
        return (
            after.descriptors <= before.descriptors
            and after.threads <= before.threads
            and after.mappings <= before.mappings + MAPPINGS_SLACK
            and after.kilobytes <= before.kilobytes + HEAP_SLACK_KILOBYTES
        )

    eventually("usage to be what it was", is_back_to_before, seconds=30)
    assert (box.unit_property("MainPID"), box.encoder_starts()) == (pid, encoders)
