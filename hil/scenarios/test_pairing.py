"""Pairing with a box that nobody has set up."""

import json
import urllib.request

from hil.box import Box
from hil.https import ANY_CERTIFICATE
from hil.rig import Rig
from hil.waiting import eventually

DATA = "/var/lib/afterimage"
# The box's real address and code take about as long to say.
DIRECTIONS = (
    "In a browser, open afterimage dot local, colon, 8 4 2 0. "
    "Or open 1 0 dot, 0 dot, 2 dot, 1 5, colon, 8 4 2 0. "
    "If the browser warns about my certificate, choose to go on. "
    "The pairing code is 4 8 2 6 1 3. Once more: 4 8 2 6 1 3."
)


def test_a_new_box_answers_a_press_with_its_address_and_a_code(rig: Rig, box: Box) -> None:
    session = f"{rig.url}/api/session"

    def is_unclaimed() -> bool:
        with urllib.request.urlopen(session, timeout=60, context=ANY_CERTIFICATE) as reply:
            return bool(json.load(reply)["unclaimed"])

    def state(part: str) -> str:
        return str(json.loads(rig.shell.run("afterimage status --json"))[part]["state"])

    min_seconds = 0.9 * box.synthesize(DIRECTIONS).audible_seconds()
    rig.shell.run(f"rm {DATA}/token")
    box.systemctl("restart")
    for part in ("button", "speaker"):
        eventually(f"the {part}", lambda part=part: state(part) == "ready")
    with rig.listening() as recorded:
        rig.press(0.2, 0.5)
        eventually("the directions", lambda: recorded().audible_seconds() > min_seconds)
    assert is_unclaimed()

    code = json.loads(rig.shell.run("afterimage pair --json"))["code"]
    body = json.dumps({"code": code}).encode()
    with urllib.request.urlopen(session, body, 60, context=ANY_CERTIFICATE) as reply:
        assert json.load(reply)["token"] == rig.shell.run(f"cat {DATA}/token")
    assert not is_unclaimed()
