"""Something else fills the disk, and later frees it."""

import errno
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from random import Random

import pytest
from hil.durability import WRITERS, Check
from hil.waiting import eventually

import media
from client import ApiError, Client, expect_error
from conftest import ServiceFactory
from service import DATABASE, Service
from usage import MIB

DISK_MEBIBYTES = 192


@pytest.fixture
def service(request: pytest.FixtureRequest, make_service: ServiceFactory) -> Iterator[Service]:
    """Yields a service whose data is on a small tmpfs, in a private mount namespace."""
    embeddings = getattr(request, "param", True)
    service = make_service("timeline.enabled = true", media.desktop(10), embeddings=embeddings)
    service.data.mkdir()
    script = f'mount -t tmpfs -o size={DISK_MEBIBYTES}m soak "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(service.data)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as namespace:
        assert namespace.stdout
        if (output := namespace.stdout.readline()) != b"mounted\n":
            pytest.skip(f"no private mount namespace can be made: {output.decode().strip()}")
        enter = ["nsenter", f"--target={namespace.pid}", "--user", "--mount", "--preserve-credentials"]
        service.launcher = [*enter, "env", f"--chdir={service.folder}"]
        service.data = service.data.joinpath(f"/proc/{namespace.pid}/root{service.data}")
        yield service


@contextmanager
def full_disk(service: Service, spare: int = 0) -> Iterator[None]:
    filler = service.data / "ballast"
    with filler.open("wb", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        while True:
            file.write(bytes(MIB))
    os.truncate(filler, filler.stat().st_size - spare)
    yield
    filler.unlink()


def write_all(api: Client, word: str) -> list[Check]:
    return [check for writer in WRITERS for check in writer(api, f"{word}{writer.__name__}")]


def write_until_refused(api: Client) -> list[Check]:
    """Writes until the service refuses, because the WAL file may still have room inside it."""
    checks: list[Check] = []
    for number in count():
        assert number < 2000, "writes are acknowledged, though they can go nowhere"
        try:
            checks += WRITERS[0](api, f"squeezed{number}")
        except ApiError as error:
            assert (error.status, "full" in error.message) == (503, True), str(error)
            break
    return checks


def test_a_full_disk_is_named_and_all_works_again_once_there_is_room(service: Service) -> None:
    api = service.start()
    api.import_video(media.desktop(6))
    api.await_frames(1)
    checks = write_all(api, "before")
    recording = f"/api/recordings/{api.post('/api/recordings')['id']}"

    with full_disk(service):
        checks += write_until_refused(api)
        with expect_error(503, "full"):
            api.post("/api/tasks", goal="Never mind")
        with expect_error(409, "no room"):
            api.add_document("late.txt", b"Too late")
        with expect_error(409, "disk"):
            api.import_video(media.desktop(6))
        with pytest.raises(ApiError, match="space|full"):
            api.call("PATCH", "/api/settings", {"replay.seconds": 30})
        eventually("the timeline to say so", lambda: api.status()["timeline"]["state"] == "disk_full")
        api.await_frames(media.FRAME_RATE)
        assert media.MESSAGE in [moment["text"] for moment in api.get("/api/screen/moments")["moments"]]

    checks += write_all(api, "after")
    eventually("the timeline to go on", lambda: api.status()["timeline"]["state"] == "recording")
    assert api.status()["store"] == {"state": "ready"}
    assert "Never mind" not in [task["goal"] for task in api.get("/api/tasks")["tasks"]]
    assert api.post(f"{recording}/stop")["state"] == "ended"
    later = f"/api/recordings/{api.post('/api/recordings')['id']}"
    eventually("a new recording to reach the disk", lambda: api.get(later)["bytes"])

    service.kill()
    service.check_database()
    api = service.start()
    for check in checks:
        check(api)


# The vectors of so many passages would take the room that is left.
@pytest.mark.parametrize("service", [pytest.param(False, id="no_embeddings")], indirect=True)
def test_a_long_document_is_removed_from_a_nearly_full_disk(service: Service) -> None:
    """There is room to erase its words from the index, but not to write the index anew."""
    api = service.start()
    words = Random(1)

    def add(name: str, mebibytes: float) -> int:
        lines = (" ".join(f"w{words.randrange(200_000)}" for _ in range(14)) for _ in range(int(mebibytes * MIB / 100)))
        return api.add_document(f"{name}.txt", "\n\n".join([f"The {name} is here.", *lines]).encode())["id"]

    add("lease", 10)
    removed = add("zanzibar", 0.2)
    service.stop()
    api = service.start()

    with full_disk(service, spare=3 * MIB):
        api.call("DELETE", f"/api/vault/{removed}")
        assert [it["name"] for it in api.get("/api/vault")["documents"]] == ["lease.txt"]
        assert api.search("vault_search", "lease")
        service.stop()
    copy = shutil.copytree(service.data, service.folder / "copy")
    with closing(sqlite3.connect(copy / DATABASE)) as db:
        assert db.execute("SELECT name FROM vault_documents").fetchall() == [("lease.txt",)]
        assert not db.execute("SELECT id FROM passages WHERE text LIKE '%zanzibar%'").fetchall()


def test_the_pause_holds_on_a_full_disk(service: Service) -> None:
    api = service.start()
    api.await_frames(1)
    with full_disk(service):
        write_until_refused(api)
        with suppress(ApiError):
            api.post("/api/pause")
        with expect_error(409, "paused"):
            api.fetch("/api/screen/frame")
    api.post("/api/resume")
    api.await_frames(1)


@pytest.mark.parametrize("stop_method", ["stop", "kill"])
def test_it_starts_on_a_full_disk(service: Service, stop_method: str) -> None:
    api = service.start()
    api.import_video(media.desktop(6))
    api.await_frames(1)
    checks = write_all(api, "before")
    api.post("/api/recordings")
    assert api.tool("eyes_history", query=media.HEADING)
    getattr(service, stop_method)()

    with full_disk(service):
        api = service.start()
        api.await_frames(1)
        assert api.fetch("/api/screen/frame")
        for check in checks:
            check(api)
    for check in write_all(api, "after"):
        check(api)
    with api.open("POST", "/api/backup") as tar:
        assert b"SHA256SUMS" in tar.read()
    assert "set_aside" not in api.status()["store"]


def test_a_released_data_folder_is_migrated_on_a_full_disk(service: Service) -> None:
    archive = Path(__file__).parents[1] / "released/data/0.1.0.tar.gz"
    subprocess.run(["tar", "-xf", archive, "-C", service.data, "--strip-components=1"], check=True)

    with full_disk(service):
        api = service.start()
        assert api.get("/api/chat/result?request_id=first")["response"] == "Good day."
    assert api.post("/api/eyes/forget", when="all")["forgotten"]["turns"] > 0
