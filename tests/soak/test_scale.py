"""Measures time and memory at ten times the usual amount of data.

Time is the service's own CPU time, which other work on the machine barely affects. It is only
reported.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from statistics import median

import pytest

import media
from client import Client
from conftest import RecordProperty, ServiceFactory
from service import Service
from usage import cpu_seconds

REPEATS = 15
DAY_MILLISECONDS = 86_400_000
# These words avoid the letters that the timeline's index normalises.
VOCABULARY = [a + b + c + d for a in "bdfgkmpst" for b in "aeu" for c in "bdfgkmpst" for d in ("at", "ed", "um", "as")]

Operation = Callable[[Client, int], object]
"""An operation takes a number that it has not had before, and returns a true value."""


@dataclass(frozen=True)
class Store:
    usual_size: int
    fill: Callable[[Service, list[str]], None]
    """Stores one entry for each sentence."""
    operations: dict[str, Operation]


def sentences(count: int, rng: Random) -> list[str]:
    weights = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]
    words = iter(rng.choices(VOCABULARY, weights, k=10 * count))
    return [" ".join([f"mark{number}", *(next(words) for _ in range(10))]) for number in range(count)]


def fill_history(service: Service, texts: list[str]) -> None:
    for sentence in texts:
        service.api.ask(sentence)


def fill_memories(service: Service, texts: list[str]) -> None:
    for sentence in texts:
        service.api.tool("save_memory", text=sentence)


def fill_timeline(service: Service, texts: list[str]) -> None:
    """Inserts rows that span the last six days, because OCR would take that long to make them."""
    service.stop()
    step = 6 * DAY_MILLISECONDS // len(texts)
    with service.database() as database:
        database.executemany("INSERT INTO timeline_texts VALUES (?, ?)", enumerate(texts, 1))
        database.executemany("INSERT INTO timeline_terms VALUES (?)", ([word] for word in VOCABULARY))
        database.execute(
            f"""INSERT INTO timeline_index (rowid, terms) SELECT id, text FROM timeline_texts;
            INSERT INTO timeline_terms SELECT substr(text, 1, instr(text, ' ') - 1) FROM timeline_texts;
            INSERT INTO timeline_sightings SELECT
                id, NULL, NULL, unixepoch() * 1000 - ({len(texts)} - id) * {step}, 4000, 0 FROM timeline_texts"""
        )
    service.start()


def fill_recording(service: Service, seconds: list[str]) -> None:
    service.api.import_video(media.desktop(len(seconds), rate=1))
    assert service.api.post(f"{LATEST}/analyze", query="What failed?")["state"] == "completed"


def searches(tool: str) -> dict[str, Operation]:
    return {
        "search for a rare word": lambda api, it: any(f"mark{it} " in text for text in api.search(tool, f"mark{it}")),
        "search for common words": lambda api, it: api.search(tool, f"{VOCABULARY[0]} {VOCABULARY[it + 1]}"),
    }


LATEST = "/api/recordings/latest"
STORES = {
    "history": Store(300, fill_history, searches("recall_session_chunks") | {"a turn": lambda api, _: api.ask("Hi")}),
    "memories": Store(
        500,
        fill_memories,
        searches("recall_memory") | {"save": lambda api, it: api.tool("save_memory", text=f"New {it}")},
    ),
    "timeline": Store(
        30_000,
        fill_timeline,
        searches("eyes_history") | {"search by time": lambda api, _: api.search("eyes_history", "", when="yesterday")},
    ),
    "recording": Store(
        600,
        fill_recording,
        {
            "a frame": lambda api, it: api.fetch(f"{LATEST}/frame?at={500 + it}"),
            "a new question on a minute": lambda api, it: api.post(f"{LATEST}/analyze", query=f"Q{it}", end=60),
            "the old question on it all": lambda api, _: api.post(f"{LATEST}/analyze", query="What failed?"),
        },
    ),
}


def measure(service: Service, store: Store, size: int, rng: Random) -> dict[str, float]:
    service.start()
    store.fill(service, sentences(size, rng))
    results = {"MiB at most, while it was filled": service.peak.mebibytes}
    service.stop()
    api = service.start()
    results["ms to start"] = cpu_seconds(service.pid) * 1000
    for name, operation in store.operations.items():
        costs = []
        for number in range(REPEATS):
            before = cpu_seconds(service.pid)
            assert operation(api, number), name
            costs.append(cpu_seconds(service.pid) - before)
        results[f"ms for {name}"] = median(costs) * 1000
    results["MiB after that"] = service.usage().mebibytes
    service.stop()
    return results


@pytest.mark.parametrize("store", STORES)
def test_ten_times_the_data_takes_little_more_memory(
    make_service: ServiceFactory, rng: Random, record_property: RecordProperty, store: str
) -> None:
    usual_size = STORES[store].usual_size
    small, large = (
        measure(make_service(embeddings=False), STORES[store], size, rng) for size in (usual_size, 10 * usual_size)
    )
    for name in small:
        record_property(name, f"{small[name]:.1f}, then {large[name]:.1f}: {large[name] / small[name]:.2f} times")
    assert large["MiB after that"] < 2 * small["MiB after that"]
