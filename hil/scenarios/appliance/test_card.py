"""The data partition, the settings file and the factory reset."""

import re
import subprocess
from pathlib import Path

from hil.qemu.appliance import Appliance
from hil.qemu.card import CARD_MIB, DATA_OFFSET_MIB, MIB
from hil.waiting import eventually

NETWORK = "Café #2"
PASSWORD = 'back\\slash #hash "and" = more'
TOKEN = "a-token-from-the-card"

# The access point derives its own key from the password.
ACCESS_POINT = f"""
network={{
    ssid={NETWORK.encode().hex()}
    mode=2
    frequency=2412
    proto=RSN
    pairwise=CCMP
    key_mgmt=WPA-PSK
    psk="{PASSWORD}"
}}"""


def data_partition(appliance: Appliance) -> str:
    return str(appliance.cli("status")["data_partition"]["state"])


def await_reset_log(appliance: Appliance, text: str) -> None:
    log = "journalctl --boot --unit=afterimage-reset"
    eventually(f"the box to say {text!r}", lambda: text in appliance.shell.run(log))


def test_the_data_fills_the_card_and_nothing_else_is_writable(appliance: Appliance) -> None:
    size = int(appliance.shell.run("findmnt --bytes -no SIZE /var/lib/afterimage"))
    assert 0.9 < size / ((CARD_MIB - DATA_OFFSET_MIB) * MIB) <= 1
    assert data_partition(appliance) == "ready"
    assert not appliance.shell.succeeds("touch /usr/bin/afterimage")
    assert not appliance.shell.succeeds("findmnt /dev/afterimage/boot")
    assert appliance.shell.run("systemctl --failed --no-legend") == ""


def test_the_settings_file_is_applied_and_emptied(appliance: Appliance, tmp_path: Path) -> None:
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    key = (tmp_path / "key.pub").read_text().strip()
    values = {"wifi_name": NETWORK, "wifi_password": PASSWORD, "token": TOKEN, "ssh_key": key}
    values |= {"model_url": "127.0.0.1:9", "time_zone": "Atlantis"}
    with appliance.switched_off():
        text = appliance.card.read("afterimage.txt")
        text = re.sub(r"(?m)^(\w+) =", lambda line: f"{line[0]} {values.get(line[1], '')}", text)
        appliance.card.save("afterimage.txt", text.replace("\n", "\r\n").encode("utf-8-sig"))
        assert TOKEN.encode() in appliance.card.boot_partition()
    appliance.await_good_slot()

    assert appliance.post("/api/resume", token=TOKEN)[0] == 200
    assert "127.0.0.1:9" in appliance.cli("status")["model"]["hosts"][0]["url"]
    assert appliance.shell.run("cat /data/system/ssh/authorized_keys") == key
    secrets = "/data/system/wpa_supplicant.conf /var/lib/afterimage/settings.toml"
    owners = appliance.shell.run(f"stat -c %U:%a {secrets}")
    assert owners.split() == ["root:600", "afterimage:600"]

    assert "NOT TAKEN IN: this is not a time zone" in appliance.card.read("afterimage.txt")
    remains = appliance.card.boot_partition() + appliance.shell.output("journalctl --boot")
    assert TOKEN.encode() not in remains and PASSWORD.encode() not in remains

    appliance.shell.run("modprobe mac80211_hwsim; cat >/run/access-point", ACCESS_POINT.encode())
    appliance.shell.run("wpa_supplicant -B -i wlan1 -c /run/access-point")
    appliance.shell.run("wpa_supplicant -B -i wlan0 -c /data/system/wpa_supplicant.conf")
    joined = "wpa_cli -i wlan0 status | grep wpa_state=COMPLETED"
    eventually("the box to join the network", lambda: appliance.shell.succeeds(joined))


def test_a_damaged_data_partition_is_repaired(appliance: Appliance, memory: str) -> None:
    appliance.shell.run("fsfreeze --freeze /data; fsfreeze --unfreeze /data")
    with appliance.switched_off():
        appliance.card.wipe(
            DATA_OFFSET_MIB * MIB, 8192
        )  # This wipes the superblock and group descriptors.
    appliance.await_good_slot()

    assert data_partition(appliance) == "repaired"
    assert memory in appliance.memories()


def test_a_partition_beyond_repair_is_left_alone_until_the_factory_reset(
    appliance: Appliance,
) -> None:
    remains = b"All that is left of the owner's files"
    with appliance.switched_off():
        appliance.card.wipe(DATA_OFFSET_MIB * MIB, (CARD_MIB - DATA_OFFSET_MIB) * MIB)
        appliance.card.write(DATA_OFFSET_MIB * MIB, remains * 1000)
    appliance.await_good_slot()
    assert data_partition(appliance) == "volatile"
    assert "factory reset" in appliance.cli("status")["data_partition"]["cure"]
    assert appliance.shell.output(f"head -c {len(remains)} /dev/afterimage/data") == remains

    with appliance.restarting(times=2), appliance.holding_button_from_power_on():
        await_reset_log(appliance, "To erase everything")
    appliance.await_good_slot()
    assert data_partition(appliance) == "ready"


def test_a_blank_partition_is_formatted_and_a_backup_restored(
    appliance: Appliance, memory: str
) -> None:
    appliance.cli("backup", "--output", "/host/backup.tar")
    with appliance.switched_off():
        appliance.card.wipe(DATA_OFFSET_MIB * MIB, (CARD_MIB - DATA_OFFSET_MIB) * MIB)
    appliance.await_good_slot()
    assert data_partition(appliance) == "remade"
    assert memory not in appliance.memories()

    appliance.cli("backup", "restore", "--yes", "/host/backup.tar")
    assert memory in appliance.memories()


def test_a_read_only_partition_is_left_alone_and_the_box_runs_from_ram(
    appliance: Appliance, memory: str
) -> None:
    def mount_again(protection: str) -> None:
        appliance.shell.run(
            "set -e; systemctl stop afterimage rauc; umount /var/lib/afterimage /data;"
            f"blockdev {protection} /dev/afterimage/data; systemctl restart afterimage-data;"
            "systemctl start afterimage"
        )

    mount_again("--setro")
    try:
        assert data_partition(appliance) == "volatile"
        assert memory not in appliance.memories()
    finally:
        mount_again("--setrw")
    assert memory in appliance.memories()


def test_releasing_the_button_during_the_warning_erases_nothing(
    appliance: Appliance, memory: str
) -> None:
    with appliance.holding_button_from_power_on():
        await_reset_log(appliance, "Factory reset")
    appliance.await_good_slot()

    await_reset_log(appliance, "Nothing was erased")
    assert memory in appliance.memories()


def test_holding_the_button_through_the_warning_erases_all(
    appliance: Appliance, memory: str
) -> None:
    appliance.shell.run("touch /data/system/wpa_supplicant.conf; sync")
    token = appliance.shell.run("cat /var/lib/afterimage/token")
    with appliance.restarting(times=2), appliance.holding_button_from_power_on() as recorded:
        await_reset_log(appliance, "To erase everything")
        warning = recorded()
    appliance.await_good_slot()

    assert warning.audible_seconds() > 2
    assert memory not in appliance.memories()
    assert appliance.post("/api/resume", token=token)[0] == 401
    assert not appliance.shell.succeeds("test -e /data/system/wpa_supplicant.conf")
