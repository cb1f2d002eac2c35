"""Clients that send a request, stay connected, and never read."""

import socket
from contextlib import ExitStack

from hil.waiting import eventually

import documents
import media
from client import ApiError, Client
from conftest import RecordProperty, ServiceFactory
from host import LONG_ANSWER_BYTES, LONG_ANSWER_TRIGGER
from service import Service
from usage import MAX_MEBIBYTES, MIB

MAX_CONNECTIONS = 512
WEBSOCKET = {
    "connection": "upgrade",
    "upgrade": "websocket",
    "sec_websocket_version": "13",
    "sec_websocket_key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def await_dropped(service: Service, sockets_before: int) -> None:
    eventually("the service to drop them", lambda: service.usage().sockets <= sockets_before)


def is_being_answered(connection: socket.socket) -> bool:
    return connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"


def test_stalled_listeners_block_nobody_and_are_dropped(
    make_service: ServiceFactory, cleanup: ExitStack, record_property: RecordProperty
) -> None:
    service = make_service()
    api = service.start()
    before = service.usage()
    for _ in range(50):
        assert is_being_answered(cleanup.enter_context(api.send("GET", "/api/events")))
    cleanup.enter_context(api.send("GET", "/api/voice", **WEBSOCKET))
    eventually("the visitor", lambda: api.status()["voice"]["remote"])
    for _ in range(20):
        unread = cleanup.enter_context(api.send("POST", "/api/chat", {"message": LONG_ANSWER_TRIGGER, "stream": True}))
        assert is_being_answered(unread)

    assert len(api.ask(LONG_ANSWER_TRIGGER)["response"]) > LONG_ANSWER_BYTES
    await_dropped(service, before.sockets)
    assert not api.status()["voice"]["remote"]
    record_property("peak", service.peak)


def test_stalled_downloads_on_every_connection_lock_nobody_out(
    make_service: ServiceFactory, cleanup: ExitStack, record_property: RecordProperty
) -> None:
    service = make_service()
    api = service.start()
    added = api.add_document("manual.pdf", documents.pdf("Bleed the radiators", size=8 * MIB))
    for _ in range(MAX_CONNECTIONS):
        assert is_being_answered(cleanup.enter_context(api.send("GET", f"/api/vault/{added['id']}/file")))
    assert api.get("/health")
    record_property("peak", service.peak)


def clip_or_none(api: Client) -> bytes | None:
    try:
        return api.fetch("/api/screen/clip")
    except ApiError as error:
        assert error.is_busy(), str(error)
        return None


def test_clips_do_not_fill_the_memory(
    make_service: ServiceFactory, cleanup: ExitStack, record_property: RecordProperty
) -> None:
    service = make_service(screen=media.noise(2))
    api = service.start()
    eventually("a ring of 4 MiB", lambda: api.screen()["kept_bytes"] > 4 * MIB)
    reel = api.get("/api/screen/reel")["id"]
    before = service.usage()
    clients = 2 * MAX_MEBIBYTES // 4
    routes = ["/api/screen/clip", f"/api/screen/reel/{reel}/clip"] * (clients // 2)
    connections = [cleanup.enter_context(api.send("GET", route)) for route in routes]
    answered = sum(map(is_being_answered, connections))

    assert eventually("a clip for a client that reads", lambda: clip_or_none(api))
    api.post("/api/pause")
    await_dropped(service, before.sockets)
    record_property("clips begun", f"{answered} of {clients}")
    record_property("peak", service.peak)


def test_a_stalled_backup_releases_its_permit(make_service: ServiceFactory, cleanup: ExitStack) -> None:
    service = make_service()
    api = service.start()
    api.add_document("manual.pdf", documents.pdf("Bleed the radiators", size=8 * MIB))
    assert is_being_answered(cleanup.enter_context(api.send("POST", "/api/backup")))

    def backs_up() -> bool:
        with api.send("POST", "/api/backup") as connection:
            return is_being_answered(connection)

    assert not backs_up()
    eventually("another backup", backs_up)


def test_stalled_clients_do_not_keep_the_service_from_stopping(
    make_service: ServiceFactory, cleanup: ExitStack
) -> None:
    service = make_service()
    api = service.start()
    added = api.add_document("manual.pdf", documents.pdf("Bleed the radiators", size=8 * MIB))
    for method, route in [("GET", "/api/events"), ("GET", f"/api/vault/{added['id']}/file"), ("POST", "/api/backup")]:
        assert is_being_answered(cleanup.enter_context(api.send(method, route)))
    api.ask(LONG_ANSWER_TRIGGER)
    service.stop()
