"""Updates, through real RAUC and real U-Boot with our boot script."""

import re

from hil.qemu.appliance import Appliance
from hil.waiting import eventually

# This release migrates the database and the settings, and then fails to serve.
FAILING_RELEASE = {
    "etc/systemd/system/afterimage.service.d/fail.conf": (
        "[Service]\nExecStartPre=\nExecStart=\nExecStart=python3 /etc/fail.py\n"
    ),
    "etc/fail.py": """
import sqlite3, sys
db = sqlite3.connect("/var/lib/afterimage/afterimage.db")
db.executescript("CREATE TABLE IF NOT EXISTS later (it); PRAGMA user_version = 900")
open("/var/lib/afterimage/settings.toml", "w").write("[replay]\\nseconds = 45\\nlater = true\\n")
sys.exit("the flux capacitor is missing")
""",
}


def slots_started(appliance: Appliance, since: int) -> str:
    return "".join(
        re.findall(r"Afterimage: starting slot (\w)", appliance.machine.console_text(since))
    )


def slots(appliance: Appliance) -> str:
    """Returns the running slot's letter, followed by the other slot's."""
    return "AB" if appliance.cli("update")["slot"] == "A" else "BA"


def test_a_good_bundle_installs_and_stays(appliance: Appliance, memory: str) -> None:
    _, other = slots(appliance)
    # The slot's health check is delayed, so that the test can see the box on trial.
    drop_in = (
        "[Service]\nExecStartPre=sh -c 'until [ -e /host/go ]; do sleep 1; done'\nTimeoutSec=0\n"
    )
    delayed_check = {"etc/systemd/system/afterimage-judge.service.d/held.conf": drop_in}
    bundle = appliance.builder.bundle("good", delayed_check).read_bytes()
    assert appliance.shell.run("systemctl show --value -p User afterimage") == "afterimage"

    with appliance.restarting():
        code, reply = appliance.post("/api/update", bundle)
        assert (code, reply["update"]["version"]) == (200, "good")

    eventually("the service to start", lambda: appliance.shell.succeeds("afterimage status"))
    assert (appliance.release(), appliance.cli("update")["state"]) == ("good", "on_trial")
    assert appliance.post("/api/update", b"another")[1]["error"]["code"] == "on_trial"
    assert appliance.shell.run(f"fw_printenv -n BOOT_{other}_LEFT") == "2"

    appliance.shell.run("touch /host/go")
    appliance.await_good_slot()
    status = appliance.cli("update")
    assert (status["state"], status["slot"]) == ("updated", other)
    assert memory in appliance.memories()
    assert appliance.shell.run(f"fw_printenv -n BOOT_{other}_LEFT") == "9"


def test_a_bundle_that_is_not_the_owners_is_refused(appliance: Appliance) -> None:
    before = appliance.card.slot_headers(), appliance.shell.run("fw_printenv")
    builder = appliance.builder
    for bundle, reason in [
        (
            builder.bundle("forged", signer="stranger").read_bytes(),
            "not signed with this box's key",
        ),
        (builder.bundle("other", compatible="afterimage-pi5").read_bytes(), "for afterimage-pi5"),
        (builder.bundle("cut").read_bytes()[:-5000], "not a whole RAUC bundle"),
        (b"", "not a whole RAUC bundle"),
    ]:
        code, reply = appliance.post("/api/update", bundle)
        assert (code, reply["error"]["code"]) == (400, "bad_bundle"), reply
        assert reason in reply["error"]["message"]

    assert (appliance.card.slot_headers(), appliance.shell.run("fw_printenv")) == before


def test_a_bundle_that_was_changed_after_signing_fails(appliance: Appliance) -> None:
    running, _ = slots(appliance)
    bundle = appliance.builder.bundle("changed")
    content = bytearray(bundle.read_bytes())
    content[len(content) // 2] ^= 1
    bundle.write_bytes(content)

    output = appliance.shell.run(f"! afterimage update {appliance.share_file(bundle)} 2>&1")
    assert "changed could not be installed" in output
    assert appliance.shell.run("fw_printenv -n BOOT_ORDER") == running


def test_a_release_whose_service_fails_is_rolled_back(appliance: Appliance, memory: str) -> None:
    running, other = slots(appliance)
    release = appliance.release()
    bundle = appliance.share_file(appliance.builder.bundle("failing", FAILING_RELEASE))
    since = appliance.machine.console_offset()

    with appliance.restarting(times=2):
        appliance.cli("update", "--no-wait", bundle)
    appliance.await_good_slot()

    assert (slots_started(appliance, since), appliance.release()) == (other + running, release)
    status = appliance.cli("update")
    assert status["state"] == "rolled_back"
    assert "the flux capacitor is missing" in status["update"]["message"]
    assert memory in appliance.memories()
    settings = appliance.shell.run("cat /var/lib/afterimage/settings.toml").splitlines()
    assert settings[1:] == ["seconds = 45", "# Not understood by this release: later = true"]


def test_u_boot_gives_up_a_release_that_panics(appliance: Appliance) -> None:
    running, other = slots(appliance)
    bundle = appliance.builder.bundle("panicking", {"usr/lib/systemd/systemd": "no program"})
    since = appliance.machine.console_offset()

    with appliance.restarting(times=4):
        appliance.cli("update", "--no-wait", appliance.share_file(bundle))
    appliance.await_good_slot()

    assert slots_started(appliance, since) == 3 * other + running
    assert appliance.cli("update")["state"] == "rolled_back"


def test_a_power_cut_during_an_update_loses_nothing(appliance: Appliance, memory: str) -> None:
    release = appliance.release()
    before = appliance.card.slot_headers()
    bundle = appliance.share_file(appliance.builder.bundle("interrupted"))
    appliance.machine.throttle_first_disk(2 << 20)

    appliance.cli("update", "--no-wait", bundle)
    eventually("the slot to be written", lambda: appliance.card.slot_headers() != before)
    appliance.cut_power()
    appliance.await_good_slot()

    status = appliance.cli("update")
    assert (appliance.release(), status["state"]) == (release, "failed")
    assert "cut short" in status["update"]["message"]
    assert memory in appliance.memories()

    with appliance.restarting():
        appliance.cli("update", "--no-wait", bundle)
    appliance.await_good_slot()
    assert appliance.release() == "interrupted"


def test_the_box_starts_even_with_no_tries_left(appliance: Appliance) -> None:
    running, _ = slots(appliance)
    appliance.shell.run("fw_setenv BOOT_A_LEFT 0; fw_setenv BOOT_B_LEFT 0")
    since = appliance.machine.console_offset()
    appliance.cut_power()
    appliance.await_good_slot()

    assert "no slot has a try left" in appliance.machine.console_text(since)
    assert slots_started(appliance, since) == running
