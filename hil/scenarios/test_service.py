"""The service under systemd."""

import json

from hil import pictures
from hil.box import PERIPHERALS, Box
from hil.rig import Rig
from hil.waiting import eventually

# This PDF names a font that it does not embed.
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 50]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 55>> stream
BT /F 14 Tf 20 20 Td (Jumper J7 clears the CMOS) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
"""


def test_it_is_ready_as_its_own_user_without_privileges(rig: Rig, box: Box) -> None:
    assert (box.unit_property("Type"), box.unit_property("SubState")) == ("notify", "running")
    pid = box.unit_property("MainPID")
    assert rig.shell.run(f"ps -o user:32= -p {pid}") == "afterimage"
    status = rig.shell.run(f"cat /proc/{pid}/status").splitlines()
    assert {"CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} <= set(status)
    assert rig.shell.run("stat -c '%U %a' /var/lib/afterimage/token") == "afterimage 600"


def test_the_hardware_watchdog_is_armed(rig: Rig, box: Box) -> None:
    armed = rig.shell.run("cd /sys/class/watchdog/watchdog0 && cat state timeout")
    assert armed.split() == ["active", "15"]


def test_doctor_passes_every_device_beside_the_service(rig: Rig, box: Box) -> None:
    checks = json.loads(rig.shell.run("afterimage doctor --json"))["checks"]
    verdicts = {check["part"]: check["verdict"] for check in checks}
    for part in ("screen main", "encoder", *PERIPHERALS):
        assert verdicts[part] == "ok", checks


def test_a_pdf_is_read_and_drawn_within_the_units_limits(rig: Rig, box: Box) -> None:
    rig.shell.run("cat >/tmp/manual.pdf && afterimage vault add /tmp/manual.pdf", PDF)
    route = f"/api/vault/{box.get('/api/vault')['documents'][0]['id']}"

    assert "Jumper J7 clears" in box.get("/api/vault/search?query=jumper")["matches"][0]["text"]
    assert box.picture(f"{route}/page").convert("L").getextrema() == (0, 255)


def test_a_frozen_service_is_restarted(rig: Rig, box: Box) -> None:
    frozen = box.unit_property("MainPID")
    rig.shell.run(f"kill -STOP {frozen}")

    eventually("a new process", lambda: box.unit_property("MainPID") not in (frozen, "0"))
    eventually("it to be ready", lambda: box.unit_property("SubState") == "running")
    assert "Watchdog timeout" in rig.shell.run("journalctl -u afterimage -n 100")
    box.await_all_ready()


def test_an_answer_survives_a_power_cut(rig: Rig, box: Box) -> None:
    box.show_and_wait(pictures.message("Backup failed on volume seven"))
    answer = box.ask("What is on the screen?")
    assert "Backup failed on volume seven" in answer["response"]

    rig.cut_power()

    eventually("the service to start by itself", lambda: box.unit_property("SubState") == "running")
    assert box.get(f"/api/chat/result?request_id={answer['request_id']}") == answer
    box.await_all_ready()
