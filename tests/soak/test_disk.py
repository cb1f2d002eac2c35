"""A disk that something else has filled, and that has room again later."""

import errno
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from hil.waiting import eventually

import media
from client import Client, Refusal, refused
from conftest import Prepare
from promises import WRITERS, Promise
from service import Service
from usage import MIB

DISK_MEBIBYTES = 192


@pytest.fixture
def service(prepare: Prepare) -> Iterator[Service]:
    """Its data is on a small tmpfs, which exists only in a mount namespace of the test's own."""
    service = prepare("timeline.enabled = true", media.desktop(10))
    service.data.mkdir()
    script = f'mount -t tmpfs -o size={DISK_MEBIBYTES}m soak "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(service.data)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
        assert holder.stdout
        if (said := holder.stdout.readline()) != b"mounted\n":
            pytest.skip(f"no private mount namespace can be made: {said.decode().strip()}")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        service.launcher = [*enter, "env", f"--chdir={service.folder}"]
        service.data = service.data.joinpath(f"/proc/{holder.pid}/root{service.data}")
        yield service


@contextmanager
def full(service: Service) -> Iterator[None]:
    ballast = service.data / "ballast"
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        while True:
            file.write(bytes(MIB))
    yield
    ballast.unlink()


def write_all(api: Client, word: str) -> list[Promise]:
    return [promise for writer in WRITERS for promise in writer(api, f"{word}{writer.__name__}")]


def write_until_refused(api: Client) -> list[Promise]:
    """The database's log may have room left within its file."""
    promises: list[Promise] = []
    for number in count():
        assert number < 2000, "writes are acknowledged, though they can go nowhere"
        try:
            promises += WRITERS[0](api, f"squeezed{number}")
        except Refusal as refusal:
            assert (refusal.status, "full" in refusal.message) == (503, True), str(refusal)
            break
    return promises


def test_a_full_disk_is_named_and_all_works_again_once_there_is_room(service: Service) -> None:
    api = service.start()
    api.import_video(media.desktop(6))
    api.await_frames(1)
    promises = write_all(api, "before")
    recording = f"/api/recordings/{api.post('/api/recordings')['id']}"

    with full(service):
        promises += write_until_refused(api)
        with refused(503, "full"):
            api.post("/api/tasks", goal="Never mind")
        with refused(409, "no room"):
            api.add_document("late.txt", b"Too late")
        with refused(409, "disk"):
            api.import_video(media.desktop(6))
        with pytest.raises(Refusal, match="space|full"):
            api.call("PATCH", "/api/settings", {"replay.seconds": 30})
        eventually("the timeline to say so", lambda: api.status()["timeline"]["state"] == "disk_full")
        api.await_frames(media.FRAME_RATE)
        assert media.MESSAGE in [moment["text"] for moment in api.get("/api/screen/moments")["moments"]]

    promises += write_all(api, "after")
    eventually("the timeline to go on", lambda: api.status()["timeline"]["state"] == "recording")
    assert api.status()["store"] == {"state": "ready"}
    assert "Never mind" not in [task["goal"] for task in api.get("/api/tasks")["tasks"]]
    assert api.post(f"{recording}/stop")["state"] == "ended"
    later = f"/api/recordings/{api.post('/api/recordings')['id']}"
    eventually("a new recording to reach the disk", lambda: api.get(later)["bytes"])

    service.kill()
    service.check_database()
    api = service.start()
    for holds in promises:
        holds(api)


def test_the_pause_holds_on_a_full_disk(service: Service) -> None:
    api = service.start()
    api.await_frames(1)
    with full(service):
        write_until_refused(api)
        with suppress(Refusal):
            api.post("/api/pause")
        with refused(409, "paused"):
            api.fetch("/api/screen/frame")
    api.post("/api/resume")
    api.await_frames(1)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_it_starts_on_a_full_disk(service: Service, ending: str) -> None:
    api = service.start()
    api.import_video(media.desktop(6))
    api.await_frames(1)
    promises = write_all(api, "before")
    api.post("/api/recordings")
    assert api.tool("eyes_history", query=media.HEADING)
    getattr(service, ending)()

    with full(service):
        api = service.start()
        api.await_frames(1)
        assert api.fetch("/api/screen/frame")
        for holds in promises:
            holds(api)
    for holds in write_all(api, "after"):
        holds(api)
    with api.open("POST", "/api/backup") as tar:
        assert b"SHA256SUMS" in tar.read()
    assert "set_aside" not in api.status()["store"]
