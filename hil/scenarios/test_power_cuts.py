"""Acknowledged means stored, whenever the power goes. These run with `make hil CUTS=NUMBER`."""

import io
import random
import sqlite3
import tarfile
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from threading import Event

import pytest

from hil.box import ApiError, Box
from hil.hosts import Hosts
from hil.promises import Api, Promise, memory, message, task
from hil.qemu.rig import QemuRig
from hil.rig import Rig
from hil.waiting import eventually

Writer = Callable[[Api, str], Iterator[Promise]]
Promises = list[tuple[str, Promise]]
"""Each with the name of its writer."""

CONFIGURATION = """
model.url = "{address}"
audio = {{ capture = "none", playback = "none" }}
screen = [{{ name = "main", source = "none" }}]
"""
LATEST_CUT_SECONDS = 4

# systemd answers these calls itself, with success.
NO_FLUSHING = b"[Service]\nSystemCallFilter=\nSystemCallFilter=~fsync:0 fdatasync:0\n"
DROP_IN = "/etc/systemd/system/afterimage.service.d/no-flushing.conf"

pytestmark = pytest.mark.skipif("not config.option.cuts", reason="it is long: make hil CUTS=20")


@pytest.fixture
def writers(rig: Rig, box: Box) -> Iterator[list[Writer]]:
    route = f"/api/recordings/{box.post('/api/recordings', seconds=3)['id']}"
    eventually("the recording to end", lambda: box.get(route)["state"] == "ended")

    def chunk(api: Api, word: str) -> Iterator[Promise]:
        analysis = api.post(f"{route}/analyze", query=word)
        assert analysis["state"] == "completed", analysis

        def holds(api: Api) -> None:
            assert any(it["covered"] for it in api.get(route)["coverage"] if it["query"] == word)

        yield holds

    with (
        Hosts(transcript="", answer="There are three.").serving() as port,
        box.configured(CONFIGURATION.format(address=rig.address_of(port))),
    ):
        rig.shell.run("sync")
        yield [chunk, task, message, memory]


def cut_while_storing(rig: Rig, box: Box, writers: list[Writer]) -> Promises:
    """The power goes once each writer has had a promise. Until then, an error counts."""
    made: Promises = []
    is_going, is_over = Event(), Event()

    def work(writer: Writer, has_begun: Event) -> None:
        try:
            while not is_over.is_set():
                for promise in writer(box, f"w{uuid.uuid4().hex}"):
                    made.append((writer.__name__, promise))
                has_begun.set()
        except (OSError, HTTPException):
            if not is_going.is_set():
                raise
        finally:
            has_begun.set()

    with ThreadPoolExecutor(len(writers)) as pool:
        working = []
        try:
            # One by one, or those that the box runs at low priority might never get a turn.
            for writer in writers:
                working.append(pool.submit(work, writer, has_begun := Event()))
                has_begun.wait()
            time.sleep(random.uniform(0, LATEST_CUT_SECONDS))
            is_going.set()
            rig.cut_power()
        finally:
            is_over.set()
    for one in working:
        one.result()
    eventually("the service to start by itself", lambda: box.unit("SubState") == "running")
    return made


def broken(box: Box, made: Promises) -> Promises:
    def holds(promise: Promise) -> bool:
        try:
            promise(box)
        except AssertionError:
            return False
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    return [(name, promise) for name, promise in made if not holds(promise)]


def tally(made: Promises) -> dict[str, int]:
    return dict(Counter(name for name, _ in made))


def integrity(rig: Rig) -> list[str]:
    """Of the files themselves. A backup would not do, because it builds every index anew."""
    signal = "systemctl kill --kill-whom=main afterimage --signal"
    copy = f"cd /var/lib/afterimage; {signal} STOP; tar c afterimage.db*; {signal} CONT"
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(rig.shell.output(copy))) as files,
    ):
        files.extractall(folder)
        with closing(sqlite3.connect(f"{folder}/afterimage.db")) as db:
            checks = ("PRAGMA integrity_check", "PRAGMA foreign_key_check")
            assert db.execute("SELECT * FROM turns").fetchone()
            return [row[0] for check in checks for row in db.execute(check)]


def test_nothing_that_was_acknowledged_is_lost(
    rig: Rig, box: Box, writers: list[Writer], pytestconfig: pytest.Config
) -> None:
    cuts = pytestconfig.getoption("cuts")
    every: Promises = []
    for cut in range(1, cuts + 1):
        made = cut_while_storing(rig, box, writers)
        print(f"Cut {cut} came after {tally(made)}")
        assert broken(box, made) == []
        assert integrity(rig) == ["ok"]
        every += made
    assert broken(box, every) == []
    print(f"Kept through {cuts} cuts: {tally(every)}")


def test_a_service_that_does_not_flush_is_found_out(
    virtual: QemuRig, box: Box, writers: list[Writer]
) -> None:
    """Shows that the cut loses what is not flushed, and that the check above can fail."""
    virtual.shell.run(f"install -D -m 644 /dev/stdin {DROP_IN}", NO_FLUSHING)
    try:
        virtual.shell.run("systemctl daemon-reload && systemctl restart afterimage && sync")
        # The kernel may happen to have written everything out just before one cut.
        losses = (broken(box, cut_while_storing(virtual, box, writers)) for _ in range(3))
        lost = next(filter(None, losses), [])
    finally:
        virtual.shell.run(f"rm {DROP_IN} && systemctl daemon-reload")
    print(f"Lost without flushing: {tally(lost)}")
    assert lost
