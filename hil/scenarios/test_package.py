"""The Debian package. The virtual board installs it, so every other scenario runs from it too."""

import pytest

from hil.box import Box
from hil.qemu.rig import QemuRig
from hil.rig import Rig


@pytest.fixture(autouse=True)
def packaged(rig: Rig) -> None:
    if not isinstance(rig, QemuRig):
        pytest.skip("only the virtual board is set up from the package")


def test_it_is_installed_enabled_and_serves(rig: Rig, box: Box) -> None:
    assert rig.shell.run("dpkg-query -Wf '${Status}' afterimage") == "install ok installed"
    enabled = rig.shell.run("systemctl is-enabled afterimage afterimage-gadget")
    assert enabled.split() == ["enabled", "enabled"]
    assert box.get("/api/update")["state"] == "unsupported"

    completing = "COMP_WORDS=(afterimage back) COMP_CWORD=1; _afterimage afterimage back afterimage"
    script = f". /usr/share/bash-completion/completions/afterimage; {completing}; echo $COMPREPLY"
    assert rig.shell.run("bash", script.encode()) == "backup"
    assert "/usr/share/man/man1/afterimage.1.gz" in rig.shell.run("dpkg --listfiles afterimage")


def test_removing_it_stops_the_service_and_keeps_the_data(rig: Rig, box: Box) -> None:
    box.post("/api/tools/save_memory", text="The rack's key is under the mat")
    try:
        rig.shell.run("dpkg --remove afterimage")
        assert not rig.shell.succeeds("pgrep -x afterimage")
    finally:
        rig.shell.run("dpkg --install /host/afterimage_*.deb")

    box.await_all_ready()
    assert "under the mat" in str(box.get("/api/memories"))
