"""Writers that make the service store data, for the power-cut scenarios and the soak tests.

A writer takes a word that has not been used before. After each acknowledgement from the service,
it yields a check that the data is still there. A test runs the checks after a crash or a power cut.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from http.client import HTTPResponse
from typing import Any, Protocol, TypeVar

from hil.waiting import eventually

Json = dict[str, Any]


class Api(Protocol):
    def get(self, route: str, /) -> Json: ...

    def post(self, route: str, /, **body: object) -> Json: ...


class StreamingApi(Api, Protocol):
    """A client that can also upload, download and stream, as the soak tests' client can."""

    def open(
        self, method: str, route: str, body: Json, /
    ) -> AbstractContextManager[HTTPResponse]: ...

    def fetch(self, route: str, /) -> bytes: ...

    def add_document(self, name: str, content: bytes, /) -> Json: ...

    def search(self, tool: str, query: str, /) -> list[str]: ...


ApiT = TypeVar("ApiT", bound=Api)
Check = Callable[[ApiT], None]
"""A check raises if the data has been lost."""
Writer = Callable[[ApiT, str], Iterator[Check[ApiT]]]


def memory(api: Api, word: str) -> Iterator[Check[Api]]:
    text = f"The spare key is under {word}"
    api.post("/api/tools/save_memory", text=text)

    def check(api: Api) -> None:
        matches = api.post("/api/tools/recall_memory", query=word)["matches"]
        assert text in [match["text"] for match in matches]

    yield check


def task(api: Api, word: str) -> Iterator[Check[Api]]:
    route = f"/api/tasks/{api.post('/api/tasks', goal=word)['id']}"
    yield _check_fields(route, {"goal": word})
    yield _check_fields(route, await_end(api, route))


def message(api: Api, word: str) -> Iterator[Check[Api]]:
    api.post("/api/chat", message=f"Say {word}", request_id=word, wait=False)
    route = f"/api/chat/result?request_id={word}"
    yield _check_fields(route, {"request_id": word})
    yield _check_fields(route, await_end(api, route))


def document(api: StreamingApi, word: str) -> Iterator[Check[StreamingApi]]:
    filler = "It is serviced once a year. " * 100
    content = f"The boiler's serial number is {word}.\n\n{filler}".encode()
    added = api.add_document(f"{word}.txt", content)

    def check(api: StreamingApi) -> None:
        assert api.fetch(f"/api/vault/{added['id']}/file") == content
        assert any(word in text for text in api.search("vault_search", word))

    yield check


def chunk(api: StreamingApi, word: str) -> Iterator[Check[Api]]:
    """Analyses the oldest recording. Each line of progress acknowledges the chunks so far."""
    route = f"/api/recordings/{api.get('/api/recordings')['recordings'][-1]['id']}/analyze"

    def check_cached(line: Json) -> Check[Api]:
        def check(api: Api) -> None:
            again = api.post(route, query=word)
            assert again["counters"]["cached_seconds"] >= line.get("done_seconds", 0)
            for sent in line.get("chunks", []):
                assert sent["state"] != "completed" or sent | {"cached": True} in again["chunks"]

        return check

    with api.open("POST", route, {"query": word, "stream": True}) as lines:
        for line in (json.loads(line) for line in lines if line.endswith(b"\n")):
            if line.get("done_seconds") or line["type"] == "done":
                yield check_cached(line)


WRITERS: list[Writer[StreamingApi]] = [memory, task, message, document, chunk]


def await_end(api: Api, route: str) -> Json:
    """Waits for a task or a chat request to end, and returns its final state."""
    eventually(f"{route} to end", lambda: api.get(route)["state"] not in ("queued", "running"))
    return api.get(route)


def _check_fields(route: str, fields: Json) -> Check[Api]:
    def check(api: Api) -> None:
        stored = api.get(route)
        assert {name: stored.get(name) for name in fields} == fields

    return check
