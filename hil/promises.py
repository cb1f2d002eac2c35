"""Ways of having the box store something. Each acknowledgement yields a check that it still holds.

Each takes a word that has not been used before. The soak tests use them too.
"""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from hil.waiting import eventually

Json = dict[str, Any]


class Api(Protocol):
    def get(self, route: str, /) -> Json: ...

    def post(self, route: str, /, **body: object) -> Json: ...


Promise = Callable[[Api], None]
"""Raises if it is broken."""


def memory(api: Api, word: str) -> Iterator[Promise]:
    text = f"The spare key is under {word}"
    api.post("/api/tools/save_memory", text=text)

    def holds(api: Api) -> None:
        matches = api.post("/api/tools/recall_memory", query=word)["matches"]
        assert text in [match["text"] for match in matches]

    yield holds


def task(api: Api, word: str) -> Iterator[Promise]:
    route = f"/api/tasks/{api.post('/api/tasks', goal=word)['id']}"
    yield _gives(route, {"goal": word})
    yield _gives(route, _outcome(api, route))


def message(api: Api, word: str) -> Iterator[Promise]:
    api.post("/api/chat", message=f"Say {word}", request_id=word, wait=False)
    route = f"/api/chat/result?request_id={word}"
    yield _gives(route, {"request_id": word})
    yield _gives(route, _outcome(api, route))


def _gives(route: str, fields: Json) -> Promise:
    def holds(api: Api) -> None:
        kept = api.get(route)
        assert {name: kept.get(name) for name in fields} == fields

    return holds


def _outcome(api: Api, route: str) -> Json:
    eventually(f"{route} to end", lambda: api.get(route)["state"] not in ("queued", "running"))
    return api.get(route)
