"""Each way of having the service store something. Every acknowledgement yields a check that it still holds."""

import json
from collections.abc import Callable, Iterator

from hil.promises import memory, message, task

from client import Client, Json

Promise = Callable[[Client], None]
Writer = Callable[[Client, str], Iterator[Promise]]
"""Takes a word that has not been used before."""


def document(api: Client, word: str) -> Iterator[Promise]:
    content = f"The boiler's serial number is {word}.\n\n{'It is serviced once a year. ' * 100}".encode()
    added = api.add_document(f"{word}.txt", content)

    def holds(api: Client) -> None:
        assert api.fetch(f"/api/vault/{added['id']}/file") == content
        assert any(word in text for text in api.found("vault_search", word))

    yield holds


def chunk(api: Client, word: str) -> Iterator[Promise]:
    """Asks about the oldest recording. A line of progress acknowledges the chunks so far."""
    route = f"/api/recordings/{api.get('/api/recordings')['recordings'][-1]['id']}/analyze"

    def promise(line: Json) -> Promise:
        def holds(api: Client) -> None:
            again = api.post(route, query=word)
            assert again["counters"]["cached_seconds"] >= line.get("done_seconds", 0)
            for told in line.get("chunks", []):
                assert told["state"] != "completed" or told | {"cached": True} in again["chunks"]

        return holds

    with api.open("POST", route, {"query": word, "stream": True}) as lines:
        for line in (json.loads(line) for line in lines if line.endswith(b"\n")):
            if line.get("done_seconds") or line["type"] == "done":
                yield promise(line)


WRITERS: list[Writer] = [memory, task, message, document, chunk]
