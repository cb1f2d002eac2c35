"""Tests each limit of the API, at the limit and just past it."""

import json
import shutil
import socket
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, repeat

import pytest
from hil.waiting import eventually
from websockets import ConnectionClosed

import media
import voice
from client import expect_error, read_response
from conftest import RecordProperty, ServiceFactory
from host import MockHost
from service import Service
from usage import MIB, accepted_connections

GIB = 1 << 30


@pytest.fixture
def service(make_service: ServiceFactory) -> Service:
    service = make_service()
    service.start()
    return service


def question_of(size: int, **options: object) -> bytes:
    def body(message: str) -> bytes:
        return json.dumps({"message": message} | options).encode()

    message_bytes = size - len(body(""))
    return body(("Go on. " * message_bytes)[:message_bytes])


def test_32_questions_of_1_mib_may_wait(service: Service, host: MockHost, record_property: RecordProperty) -> None:
    api = service.api
    with expect_error(413, "1 MiB"):
        api.call("POST", "/api/chat", question_of(MIB + 1))
    with host.blocking_chat():
        asked = [api.call("POST", "/api/chat", question_of(MIB, wait=False))["request_id"] for _ in range(1 + 32)]
        with expect_error(429, "32"):
            api.ask("One more")
    assert {api.await_end(f"/api/chat/result?request_id={it}")["state"] for it in asked} == {"completed"}
    record_property("peak", service.peak)


def test_every_connection_may_send_1_mib(service: Service, cleanup: ExitStack, record_property: RecordProperty) -> None:
    """Each client delays its last byte. The service may make clients wait, but must answer all."""
    api = service.api
    clients = 500
    body = b'{"query": "anything"}'.ljust(MIB)

    connections = [
        cleanup.enter_context(api.send("POST", "/api/tools/recall_memory", content_length=str(MIB)))
        for _ in range(clients)
    ]
    finish_at = time.monotonic() + 10

    def send(connection: socket.socket) -> bytes:
        connection.sendall(body[:-1])
        time.sleep(max(0, finish_at - time.monotonic()))
        connection.sendall(body[-1:])
        return read_response(connection)

    with ThreadPoolExecutor(clients) as pool:
        assert all(b"matches" in reply for reply in pool.map(send, connections))
    record_property("peak", service.peak)


def test_512_connections_are_served_and_silent_ones_make_way(service: Service, cleanup: ExitStack) -> None:
    api = service.api
    silent = [cleanup.enter_context(api.connect()) for _ in range(256)]
    unfinished = [cleanup.enter_context(api.send("POST", "/api/chat", b"{", content_length="9")) for _ in range(256)]
    eventually("512 connections", lambda: accepted_connections(api.port) == 512)
    assert api.get("/health")
    assert [connection.recv(1) for connection in silent] == [b""] * 256
    for connection in unfinished:
        with expect_error(400, "30 s"):
            read_response(connection)


def test_100_tasks_of_4000_characters_may_wait(service: Service, host: MockHost) -> None:
    api = service.api
    with expect_error(400, "4000"):
        api.post("/api/tasks", goal="é" * 4001)
    with host.blocking_chat():
        tasks = [api.post("/api/tasks", goal="The first")["id"]]
        eventually("it to run", lambda: api.status()["tasks"]["running"])
        tasks += [api.post("/api/tasks", goal="é" * 4000)["id"] for _ in range(100)]
        with expect_error(429, "100"):
            api.post("/api/tasks", goal="One more")
    assert {api.await_end(f"/api/tasks/{task}")["state"] for task in tasks} == {"completed"}


def test_a_request_has_an_id_of_128_bytes_and_16_steers(service: Service, host: MockHost) -> None:
    api = service.api
    name = "x" * 128
    with expect_error(400, "128"):
        api.ask("Hello", request_id=name + "x")
    with host.blocking_chat():
        api.ask("Hello", request_id=name, wait=False)
        for _ in range(16):
            api.post("/api/chat/steer", request_id=name, message="And more. " * 100_000)
        with expect_error(409, "16"):
            api.post("/api/chat/steer", request_id=name, message="And more.")
    assert api.await_end(f"/api/chat/result?request_id={name}")["state"] == "completed"


def test_10000_memories_of_2000_characters(service: Service, record_property: RecordProperty) -> None:
    api = service.api
    with expect_error(400, "2000"):
        api.tool("save_memory", text="é" * 2001)
    service.stop()
    texts = [f"Note{number} ".ljust(2000, "é") for number in range(10_000)]
    with service.database() as database:
        insert = "INSERT INTO passages (collection, text, origin, saved_at) VALUES ('memories', ?, 'user', 0)"
        database.executemany(insert, ([text] for text in texts[1:]))

    api = service.start()
    api.tool("save_memory", text=texts[0])
    with expect_error(409, "10000"):
        api.tool("save_memory", text="One more")
    assert {memory["text"] for memory in api.get("/api/memories")["memories"]} == set(texts)
    record_property("peak", service.peak)


def test_32_watches_32_waits_and_50_clips(make_service: ServiceFactory, cleanup: ExitStack) -> None:
    api = make_service(screen=media.desktop(10)).start()
    api.await_frames(media.FRAME_RATE)
    for number in range(32):
        api.post("/api/watches", when="text_appears", text=f"Never {number}")
    with expect_error(409, "32"):
        api.post("/api/watches", when="signal_lost")

    waits = [
        cleanup.enter_context(api.send("POST", "/api/wait", {"when": "signal_lost", "timeout": 5})) for _ in range(33)
    ]
    with expect_error(429, "32"):
        for wait in waits:
            read_response(wait)

    for _ in range(50):
        api.post("/api/button", press="double")
    with expect_error(409, "50"):
        api.post("/api/button", press="double")
    assert len(api.get("/api/clips")["clips"]) == 50


def test_a_frame_of_sound_holds_1_mib(service: Service) -> None:
    with voice.open_session(service.api) as session:
        for _ in range(100):
            session.connection.send(bytes(MIB))
        assert session.connection.ping().wait(60)
        with pytest.raises(ConnectionClosed):
            session.connection.send(bytes(MIB + 2))
            session.await_event("nothing")


def padded(mp4: bytes, size: int) -> Iterator[bytes]:
    """Pads an MP4 with a `free` box at its end."""
    padding = size - len(mp4)
    pieces, rest = divmod(padding - 16, MIB)
    return chain([mp4, struct.pack(">I4sQ", 1, b"free", padding), bytes(rest)], repeat(bytes(MIB), pieces))


def test_a_recording_of_8_gib_is_streamed_to_disk(service: Service, record_property: RecordProperty) -> None:
    api = service.api
    headers = {"content_type": "video/mp4"}
    with expect_error(413, "8 GiB"):
        read_response(api.send("POST", "/api/recordings", content_length=str(8 * GIB + 1), **headers))
    if shutil.disk_usage(service.data).free < 10 * GIB:
        pytest.skip("it needs 10 GiB of free disk")
    file = padded(media.desktop(6), 8 * GIB)
    assert api.call("POST", "/api/recordings", file, content_length=str(8 * GIB), **headers)["seconds"] == 6
    record_property("peak", service.peak)


def test_4_imports_32_analyses_and_clips_of_120_s(service: Service, host: MockHost, cleanup: ExitStack) -> None:
    api = service.api
    route = api.import_video(media.desktop(130, rate=1))
    assert b"moov" in api.fetch(f"{route}/clip?end=120")
    with expect_error(400, "120"):
        api.fetch(f"{route}/clip?end=121")

    with ThreadPoolExecutor(33) as pool:
        with host.blocking_chat():
            analyses = [pool.submit(api.post, f"{route}/analyze", query=f"Question {it}", end=4) for it in range(33)]
            rejected = eventually("one to be refused", lambda: next((it for it in analyses if it.done()), None))
        with expect_error(429, "32"):
            rejected.result()
    assert [it.result()["state"] for it in analyses if it is not rejected] == ["completed"] * 32

    mp4 = media.desktop(4)
    headers = {"content_type": "video/mp4", "content_length": str(len(mp4)), "expect": "100-continue"}
    uploads = [cleanup.enter_context(api.send("POST", "/api/recordings", **headers)) for _ in range(4)]
    assert all(upload.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100" for upload in uploads)
    with expect_error(429, "4"):
        read_response(api.send("POST", "/api/recordings", **headers))
    for upload in uploads:
        upload.sendall(mp4)
    assert [json.loads(read_response(upload))["state"] for upload in uploads] == ["ended"] * 4


def test_500_recordings(service: Service) -> None:
    first = service.api.import_video(media.desktop(4))
    service.stop()
    with service.database() as database:
        insert = "INSERT INTO recordings (id, name, origin, started, is_open, bytes) VALUES (?, '', 'import', 0, 0, 1)"
        database.executemany(insert, ([f"{number:032x}"] for number in range(498)))

    api = service.start()
    api.import_video(media.desktop(4))
    with expect_error(409, "500"):
        api.import_video(media.desktop(4))
    api.call("DELETE", first)
    api.import_video(media.desktop(4))
    assert len(api.get("/api/recordings")["recordings"]) == 500
