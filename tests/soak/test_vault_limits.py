"""Tests each limit of the vault, at the limit and just past it.

The memory of its parser processes counts as the service's.
"""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

import documents
from client import expect_error, read_response
from conftest import RecordProperty, ServiceFactory
from service import Service
from usage import MIB

WORDS = "Bleed the radiators"


@pytest.fixture
def service(make_service: ServiceFactory, record_property: RecordProperty) -> Iterator[Service]:
    service = make_service(embeddings=False)
    service.start()
    yield service
    record_property("peak", service.peak)


def paragraphs(count: int, size: int, word: str) -> bytes:
    return b"".join(f"{word}{number} ".encode().ljust(size - 3, b"-") + b".\n\n" for number in range(count))


def test_a_document_holds_100_mib(service: Service) -> None:
    api = service.api
    with expect_error(413, "100 MiB"):
        read_response(api.send("POST", "/api/vault?name=large.pdf", content_length=str(100 * MIB + 1)))
    file = documents.pdf(WORDS, 100 * MIB)
    added = api.add_document("large.pdf", file)
    assert api.search("vault_search", "radiators") == [WORDS]
    assert api.fetch(f"/api/vault/{added['id']}/file") == file


def test_its_text_holds_16_mib(service: Service) -> None:
    api = service.api
    text = paragraphs(16 * MIB // 256, 256, "clause")
    api.add_document("long.txt", text)
    assert "clause65535" in api.search("vault_search", "clause65535")[0]
    for name, file in [
        ("longer.txt", text + b"And a little more"),
        ("longest.txt", text * 6),
        ("longer.html", b"<html><p>" + text * 2),
        ("longest.html", b"<html><p>" + text * 6),
        ("swollen.docx", documents.docx(WORDS * 50, 200_000)),
    ]:
        with expect_error(400, "16 MiB"):
            api.add_document(name, file)
    with expect_error(400, "384 MiB"):
        api.add_document("tags.html", b"<html><p>" + b"<b>a</b>" * 5_000_000)


def test_it_has_5000_pages_and_a_name_of_255_characters(service: Service) -> None:
    api = service.api
    pages = [f"Page {number}".encode() for number in range(5001)]
    with expect_error(400, "5000"):
        api.add_document("thick.txt", b"\f".join(pages))
    with expect_error(400, "255"):
        api.add_document("n" * 256, b"Text")
    assert api.add_document("n" * 255, b"\f".join(pages[:5000]))["pages"] == 5000


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_a_picture_has_65_megapixels(service: Service, kind: str) -> None:
    api = service.api
    with expect_error(400, "65 megapixels"):
        api.add_document(f"larger.{kind}", documents.picture(WORDS, 10_000, 6501, kind))
    added = api.add_document(f"large.{kind}", documents.picture(WORDS, 10_000, 6500, kind))
    assert api.search("vault_search", "radiators") == [WORDS]
    assert api.fetch(f"/api/vault/{added['id']}/page")


def test_one_picture_is_rendered_while_another_is_ingested(service: Service, cleanup: ExitStack) -> None:
    api = service.api
    first = api.add_document("first.png", documents.picture(WORDS, 10_000, 6500, "png"))
    second = documents.picture("Drain the boiler", 10_000, 6500, "png")
    reading = cleanup.enter_context(api.send("POST", "/api/vault?name=second.png", second))
    assert api.fetch(f"/api/vault/{first['id']}/page")
    assert json.loads(read_response(reading))["passages"] == 1


def test_32_uploads_may_be_in_progress(service: Service, cleanup: ExitStack) -> None:
    api = service.api
    headers = {"content_length": "12", "expect": "100-continue"}
    uploads = [cleanup.enter_context(api.send("POST", "/api/vault?name=note.txt", **headers)) for _ in range(32)]
    assert all(upload.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100" for upload in uploads)
    with expect_error(429, "32"):
        api.add_document("late.txt", b"One more")
    for number, upload in enumerate(uploads):
        upload.sendall(b"Note %07d" % number)
    assert len({json.loads(read_response(upload))["id"] for upload in uploads}) == 32


def test_the_vault_holds_200000_passages(service: Service) -> None:
    api = service.api
    remaining = 200_000
    while remaining:
        remaining -= api.add_document("part.txt", paragraphs(min(remaining, 50_000), 256, f"part{remaining}x"))[
            "passages"
        ]
    with expect_error(409, "200000"):
        api.add_document("late.txt", b"One more")
    assert "part200000x7 " in api.search("vault_search", "part200000x7")[0]


def test_the_vault_holds_5000_documents(service: Service) -> None:
    service.stop()
    with service.database() as database:
        insert = "INSERT INTO vault_documents VALUES (NULL, ?, 'old.txt', 'text', 1, 1, 1, 0, TRUE)"
        database.executemany(insert, ([f"{number:064x}"] for number in range(4999)))

    api = service.start()
    api.add_document("last.txt", b"The last")
    with expect_error(409, "5000"):
        api.add_document("late.txt", b"One more")
    assert len(api.get("/api/vault")["documents"]) == 5000
