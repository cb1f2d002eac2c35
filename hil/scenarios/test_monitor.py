"""The box as a monitor: its EDID, quick changes of mode, and a picture that is turned."""

from PIL import Image

from hil import pictures
from hil.box import Box
from hil.rig import Rig
from hil.waiting import eventually

BRIDGE = "v4l2-ctl --device /dev/video0"
EDID_FILE = "/etc/afterimage/monitor.edid"
NOTICE = "Departures from gate twelve\nBoarding closes in ten minutes\nKeep your passport ready"


def loaded_edid(rig: Rig) -> bytes:
    return rig.shell.output(f"{BRIDGE} --get-edid format=raw")


def preferred_mode(edid: bytes) -> tuple[int, int]:
    timing = edid[54:72]
    return timing[2] | timing[4] >> 4 << 8, timing[5] | timing[7] >> 4 << 8


def test_the_edid_has_a_highest_mode_or_comes_from_a_file_or_is_kept(rig: Rig, box: Box) -> None:
    def edid_with(setting: str) -> bytes:
        with box.configured(f'[[screen]]\nedid = "{setting}"'):
            box.await_state("screen", "live")
            return loaded_edid(rig)

    assert preferred_mode(loaded_edid(rig)) == pictures.FULL_HD
    assert preferred_mode(edid_with("1024x768")) == (1024, 768)

    rig.shell.run(f"{BRIDGE} --set-edid type=hdmi-4k-170mhz")
    theirs = loaded_edid(rig)
    assert b"Afterimage" not in theirs and edid_with("keep") == theirs

    rig.shell.run(f"{BRIDGE} --get-edid format=hex >{EDID_FILE} && chmod 644 {EDID_FILE}")
    assert preferred_mode(edid_with("auto")) == pictures.FULL_HD
    assert edid_with(f"file:{EDID_FILE}") == theirs

    rig.shell.run(f"rm {EDID_FILE}")
    with box.configured(f'[[screen]]\nedid = "file:{EDID_FILE}"'):
        eventually("the file to be named", lambda: EDID_FILE in box.screen().get("error", ""))


def test_changes_that_pile_up_start_capture_once_in_the_last_mode(rig: Rig, box: Box) -> None:
    starts = len(box.capture_starts())
    pid = box.unit_property("MainPID")
    rig.shell.run(f"kill -STOP {pid}")
    try:
        rig.flap(2)
        rig.show(pictures.blank(pictures.TEXT_MODE))
    finally:
        rig.shell.run(f"kill -CONT {pid}")

    box.show_and_wait(pictures.message("The last mode", pictures.TEXT_MODE))
    assert [start.split()[0] for start in box.capture_starts()[starts:]] == ["720x400"]
    box.systemctl("stop")  # It may have taken its own freeze for a stall of the encoder.


def await_upright(box: Box, picture: Image.Image, rotation: int) -> None:
    # Asking for frames meanwhile would take the emulated processor from the OCR.
    eventually(f"a turn of {rotation}", lambda: box.screen()["rotation"] == rotation)
    eventually("the upright picture", lambda: pictures.are_similar(picture, box.frame()))


def test_a_turned_desktop_is_shown_upright_and_so_is_the_firmware_after_it(
    rig: Rig, box: Box
) -> None:
    desktop = pictures.message(NOTICE)
    rig.show(desktop.transpose(Image.Transpose.ROTATE_180))
    await_upright(box, desktop, 180)
    assert "Keep your passport ready" in box.ask("What is on the screen?")["response"]

    firmware = pictures.message("Press DEL to enter setup")
    rig.show(firmware)
    await_upright(box, firmware, 0)
    assert box.encoder_starts()[-1] == f"{rig.hardware_encoder}, fed by DMABUF"


def test_a_portrait_desktop_goes_through_the_hardware_encoder(rig: Rig, box: Box) -> None:
    desktop = pictures.message(NOTICE, pictures.Mode(pictures.HD.height, pictures.HD.width))
    rig.show(desktop.transpose(Image.Transpose.ROTATE_90))
    with box.configured("[[screen]]\nrotate = 90"):
        box.await_frames(1)
        await_upright(box, desktop, 90)
        assert box.encoder_starts() == [f"{rig.hardware_encoder}, fed by copy"]
