"""Tests the physical rig's own drivers, with the virtual board as both its bench and its box.

No cable joins vkms to vivid, or two gpio-sim chips, so those ends are read from the kernel.
"""

import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL.Image import Image

from hil import pictures
from hil.box import Box
from hil.evdev import keystrokes
from hil.hosts import MockHosts
from hil.physical import settings
from hil.physical.bench import Bench, BenchError
from hil.physical.rig import TIMINGS, PhysicalRig
from hil.qemu.rig import QemuRig
from hil.rig import Device, Signal
from hil.scenarios import test_keyboard, test_peripherals
from hil.sound import Sound
from hil.waiting import eventually

EXAMPLE = Path(settings.__file__).with_name("rig.example.toml")
CHIP = "/sys/kernel/config/gpio-sim/bench"
LINES = f"/sys/devices/platform/$(cat {CHIP}/dev_name)/$(cat {CHIP}/bank/chip_name)"
DRM = "/sys/kernel/debug/dri/0"

ADD_DEVICES = f"""set -e
    modprobe vkms
    mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
    mkdir {CHIP} {CHIP}/bank
    echo 3 >{CHIP}/bank/num_lines
    echo 1 >{CHIP}/live
    cat {CHIP}/bank/chip_name
"""

RIG_FILE = """
box = {{ {login}, http_port = {http_port} }}
bench = {{ {login} }}
hdmi.connector = "card0-Virtual-1"
button = {{ chip = "/dev/{chip}", line = 0 }}
light = {{ chip = "/dev/{chip}", line = 1, active_low = true }}
power = {{ chip = "/dev/{chip}", line = 2, active_low = true }}
sound = {{ playback = "hw:Voice,1", capture = "hw:Voice,1" }}
plugs.sound = {{ unplug = "rig unplug sound", plug = "rig plug sound" }}
"""


@pytest.fixture(scope="module")
def physical_rig(
    virtual: QemuRig, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[PhysicalRig]:
    shell = virtual.shell
    file = tmp_path_factory.mktemp("rig") / "rig.toml"
    login = f'host = "{shell.host}", ssh_port = {shell.port}, key = "{shell.key}"'
    chip = shell.run(ADD_DEVICES)
    file.write_text(RIG_FILE.format(login=login, http_port=urlsplit(virtual.url).port, chip=chip))
    try:
        with PhysicalRig(settings.load(file), file.parent).connected() as rig:
            rig.reset()
            yield rig
    finally:
        shell.run(f"echo 0 >{CHIP}/live; rmdir {CHIP}/bank {CHIP}; modprobe -r vkms")


def checksum(picture: Image) -> int:
    """Returns the CRC that vkms computes for its output: over 16-bit ARGB, with no inversion."""
    argb = bytearray(b"\xff" * (picture.width * picture.height * 4))
    for offset, band in enumerate(picture.split(), 1):
        argb[offset::4] = band.tobytes()
    return zlib.crc32(array("H", (level * 257 for level in argb)), 0xFFFFFFFF) ^ 0xFFFFFFFF


def scanout_checksum(rig: PhysicalRig) -> int:
    crc = f"cd {DRM}/crtc-0/crc; echo auto >control; dd if=data bs=100 count=1 status=none"
    return int(rig.shell.run(crc).split()[1], 16)


def watch_levels_command(rig: PhysicalRig, line: int) -> str:
    """Returns a command that prints each new level of one of the bench's GPIO lines."""
    path = rig.shell.run(f"echo {LINES}/sim_gpio{line}/value")
    return f"""perl -e '$| = 1; $was = -1; while (open my $line, "{path}") {{
        $now = 0 + <$line>; print $was = $now if $now != $was; select undef, undef, undef, 0.02 }}'"""


def test_the_output_sends_each_picture_exactly_in_its_mode(physical_rig: PhysicalRig) -> None:
    for mode, timing in (
        (pictures.TEXT_MODE, "70 28320 720 738 846 900"),
        (pictures.VGA, "60 25175 640"),
    ):
        picture = pictures.message("Any picture", mode)
        picture.paste("#c02010", (0, 0, 100, 50))
        physical_rig.show(picture)

        assert timing in physical_rig.shell.run(f"cat {DRM}/state")
        assert scanout_checksum(physical_rig) == checksum(picture)


def test_the_output_stops_and_comes_back_with_its_picture(physical_rig: PhysicalRig) -> None:
    picture = pictures.message("Still here")
    physical_rig.show(picture)
    physical_rig.set_signal(Signal.NONE)
    assert "active=0" in physical_rig.shell.run(f"cat {DRM}/state")

    physical_rig.flap(2)
    assert scanout_checksum(physical_rig) == checksum(picture)


def test_the_output_pans_over_a_tall_picture(physical_rig: PhysicalRig) -> None:
    sheet = pictures.message("Scrolling by", pictures.Mode(640, 960))
    views = {top: checksum(sheet.crop((0, top, 640, top + 480))) for top in (0, 100, 200)}

    physical_rig.pan(sheet, TIMINGS[pictures.VGA], [0, 200, 100])
    assert scanout_checksum(physical_rig) == views[100]

    physical_rig.pan(sheet, TIMINGS[pictures.VGA], [0] * 5 + [200] * 5, repeat=True)
    for top in (200, 0, 200):
        eventually(
            f"row {top} on top", lambda top=top: scanout_checksum(physical_rig) == views[top]
        )
    physical_rig.reset()


def test_the_button_is_pressed_and_released(physical_rig: PhysicalRig) -> None:
    with physical_rig.shell.background(watch_levels_command(physical_rig, 0)) as seen:
        eventually("the first level", seen)
        physical_rig.press(2, 2, 2)
        eventually("two presses", lambda: seen() == b"01010", seconds=30)


def test_the_light_is_seen_through_an_inverting_coupler(physical_rig: PhysicalRig) -> None:
    assert not physical_rig.light_is_on()
    physical_rig.shell.run(f"echo pull-down >{LINES}/sim_gpio1/pull")
    assert physical_rig.light_is_on()


def test_the_power_is_on_except_during_a_cut(virtual: QemuRig, physical_rig: PhysicalRig) -> None:
    with virtual.shell.background(watch_levels_command(physical_rig, 2)) as seen:
        eventually("the first level", seen)
        physical_rig.cut_power()
        eventually("a cut", lambda: seen() == b"101", seconds=30)


def test_sound_goes_both_ways(physical_rig: PhysicalRig, box: Box) -> None:
    test_peripherals.test_the_speaker_plays_a_tone_at_its_pitch(physical_rig, box)
    test_peripherals.test_a_sound_card_can_be_pulled_out_and_put_back(physical_rig, box)


def test_a_press_is_located_in_the_recording(physical_rig: PhysicalRig, box: Box) -> None:
    with physical_rig.listening() as recorded, physical_rig.speaking(Sound.silence(120)):
        box.post("/api/devices/speaker/test")
        eventually(
            "the first tone to end",
            lambda: 0 < recorded().last_audible() < recorded().seconds() - 1,
        )
        first = recorded().last_audible()
        physical_rig.press(0.01)
        box.post("/api/devices/speaker/test")
        second = eventually(
            "the second tone", lambda: recorded().first_audible_after(physical_rig.started_at)
        )
    assert first < physical_rig.started_at < second


def test_keys_are_read_and_kept_from_the_bench(
    virtual: QemuRig, physical_rig: PhysicalRig, box: Box
) -> None:
    with virtual.reading_input() as leaked:
        test_keyboard.test_text_arrives_as_its_keys_and_none_stays_down(physical_rig, box)
        test_keyboard.test_both_pointers_move_and_neither_clicks(physical_rig, box)
        assert keystrokes(leaked()) == []

    physical_rig.shell.run("systemctl restart afterimage-gadget && udevadm settle")
    box.await_all_ready()
    test_keyboard.test_text_arrives_as_its_keys_and_none_stays_down(physical_rig, box)


def test_the_box_reaches_scripted_hosts_through_a_tunnel(
    physical_rig: PhysicalRig, box: Box
) -> None:
    with (
        MockHosts(transcript="", answer="Through the tunnel.").serving() as port,
        box.configured(f'model.url = "{physical_rig.address_of(port)}"'),
    ):
        assert box.ask("Say something")["response"] == "Through the tunnel."


def test_what_the_rig_lacks_skips_a_scenario(physical_rig: PhysicalRig) -> None:
    with pytest.raises(pytest.skip.Exception, match=r"no \[plugs.gpio\]"):
        physical_rig.unplug(Device.GPIO)


def test_a_local_bench_switches_by_commands_and_reports_errors(tmp_path: Path) -> None:
    bench = Bench(lambda command: ["sh", "-c", command])
    log = tmp_path / "log"
    try:
        bench.call("add_commands", "power", f"echo off | tee -a {log}", f"echo on >>{log}")
        bench.call("pulse", "power", 0.01)
        assert log.read_text().split() == ["off", "on"]
        with pytest.raises(BenchError, match="No such file.*no-chip"):
            bench.call("add_line", "button", str(tmp_path / "no-chip"), 0, False)
    finally:
        bench.close()


def test_the_example_rig_file_reads_as_notepad_saves_it(tmp_path: Path) -> None:
    file = tmp_path / "rig.toml"
    file.write_text(EXAMPLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    loaded = settings.load(file)

    assert (loaded.url, loaded.light) == (
        "https://afterimage.local:8420",
        ("/dev/gpiochip0", 24, True),
    )
    assert loaded.limits == settings.Limits()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("lanes = 2", "lane = 2", "`box.lane` is unknown; the keys there are .*lanes"),
        ("line = 23", 'line = "23"', "`button.line` must be a whole number"),
        ("line = 23", "lien = 23", "`button.line` is missing; its table has chip, lien"),
        ("[plugs.usb]", "[plugs.hdmi]", "`plugs.hdmi` is unknown"),
        ("[power]", '[power]\noff = "true"', "`power.on` is missing"),
        ("[light]", "[light", "at line"),
    ],
)
def test_an_error_in_the_rig_file_is_named(
    tmp_path: Path, right: str, wrong: str, message: str
) -> None:
    file = tmp_path / "rig.toml"
    file.write_text(EXAMPLE.read_text().replace(f"\n{right}", f"\n{wrong}"))
    with pytest.raises(settings.RigFileError, match=message):
        settings.load(file)
