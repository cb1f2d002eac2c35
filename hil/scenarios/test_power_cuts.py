"""Acknowledged writes survive a power cut. These scenarios run with `make hil CUTS=NUMBER`."""

import io
import random
import sqlite3
import tarfile
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from threading import Event

import pytest

from hil.box import ApiError, Box
from hil.durability import Api, Check, Writer, memory, message, task
from hil.hosts import MockHosts
from hil.qemu.rig import QemuRig
from hil.rig import Rig
from hil.waiting import eventually

NamedChecks = list[tuple[str, Check[Api]]]
"""Each check is paired with the name of its writer."""

CONFIG_TEMPLATE = """
model.url = "{address}"
audio = {{ capture = "none", playback = "none" }}
screen = [{{ name = "main", source = "none" }}]
"""
MAX_CUT_DELAY = 4

# With this filter, systemd makes these calls succeed without doing anything.
NO_FLUSHING = b"[Service]\nSystemCallFilter=\nSystemCallFilter=~fsync:0 fdatasync:0\n"
DROP_IN = "/etc/systemd/system/afterimage.service.d/no-flushing.conf"

pytestmark = pytest.mark.skipif("not config.option.cuts", reason="it is long: make hil CUTS=20")


@pytest.fixture
def writers(rig: Rig, box: Box) -> Iterator[list[Writer[Api]]]:
    route = f"/api/recordings/{box.post('/api/recordings', seconds=3)['id']}"
    eventually("the recording to end", lambda: box.get(route)["state"] == "ended")

    def chunk(api: Api, word: str) -> Iterator[Check[Api]]:
        analysis = api.post(f"{route}/analyze", query=word)
        assert analysis["state"] == "completed", analysis

        def check(api: Api) -> None:
            assert any(it["covered"] for it in api.get(route)["coverage"] if it["query"] == word)

        yield check

    with (
        MockHosts(transcript="", answer="There are three.").serving() as port,
        box.configured(CONFIG_TEMPLATE.format(address=rig.address_of(port))),
    ):
        rig.shell.run("sync")
        yield [chunk, task, message, memory]


def cut_while_storing(rig: Rig, box: Box, writers: list[Writer[Api]]) -> NamedChecks:
    """Cuts the power once every writer has had an acknowledgement. An earlier error fails."""
    checks: NamedChecks = []
    is_cutting = Event()
    is_done = Event()

    def write_until_cut(writer: Writer[Api], has_started: Event) -> None:
        try:
            while not is_done.is_set():
                for check in writer(box, f"w{uuid.uuid4().hex}"):
                    checks.append((writer.__name__, check))
                has_started.set()
        except (OSError, HTTPException):
            if not is_cutting.is_set():
                raise
        finally:
            has_started.set()

    with ThreadPoolExecutor(len(writers)) as pool:
        futures = []
        try:
            # Writers start one by one, or those that the box runs at low priority might starve.
            for writer in writers:
                futures.append(pool.submit(write_until_cut, writer, has_started := Event()))
                has_started.wait()
            time.sleep(random.uniform(0, MAX_CUT_DELAY))
            is_cutting.set()
            rig.cut_power()
        finally:
            is_done.set()
    for future in futures:
        future.result()
    eventually("the service to start by itself", lambda: box.unit_property("SubState") == "running")
    return checks


def failed_checks(box: Box, checks: NamedChecks) -> NamedChecks:
    def passes(check: Check[Api]) -> bool:
        try:
            check(box)
        except AssertionError:
            return False
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    return [(name, check) for name, check in checks if not passes(check)]


def count_by_writer(checks: NamedChecks) -> dict[str, int]:
    return dict(Counter(name for name, _ in checks))


def check_integrity(rig: Rig) -> list[str]:
    """Checks the database files themselves. A backup would not do, as it rebuilds every index."""
    signal = "systemctl kill --kill-whom=main afterimage --signal"
    copy = f"cd /var/lib/afterimage; {signal} STOP; tar c afterimage.db*; {signal} CONT"
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(rig.shell.output(copy))) as files,
    ):
        files.extractall(folder)
        with closing(sqlite3.connect(f"{folder}/afterimage.db")) as db:
            pragmas = ("PRAGMA integrity_check", "PRAGMA foreign_key_check")
            assert db.execute("SELECT * FROM turns").fetchone()
            return [row[0] for pragma in pragmas for row in db.execute(pragma)]


def test_nothing_that_was_acknowledged_is_lost(
    rig: Rig, box: Box, writers: list[Writer[Api]], pytestconfig: pytest.Config
) -> None:
    cuts = pytestconfig.getoption("cuts")
    all_checks: NamedChecks = []
    for cut in range(1, cuts + 1):
        checks = cut_while_storing(rig, box, writers)
        print(f"Cut {cut} came after {count_by_writer(checks)}")
        assert failed_checks(box, checks) == []
        assert check_integrity(rig) == ["ok"]
        all_checks += checks
    assert failed_checks(box, all_checks) == []
    print(f"Kept through {cuts} cuts: {count_by_writer(all_checks)}")


def test_a_service_that_does_not_flush_is_detected(
    virtual: QemuRig, box: Box, writers: list[Writer[Api]]
) -> None:
    """Shows that the cut loses what is not flushed, and that the check above can fail."""
    virtual.shell.run(f"install -D -m 644 /dev/stdin {DROP_IN}", NO_FLUSHING)
    try:
        virtual.shell.run("systemctl daemon-reload && systemctl restart afterimage && sync")
        # The kernel may happen to have written everything out just before one cut.
        losses = (failed_checks(box, cut_while_storing(virtual, box, writers)) for _ in range(3))
        lost = next(filter(None, losses), [])
    finally:
        virtual.shell.run(f"rm {DROP_IN} && systemctl daemon-reload")
    print(f"Lost without flushing: {count_by_writer(lost)}")
    assert lost
