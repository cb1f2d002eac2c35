"""The service is killed at random moments while clients write."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

import pytest
from hil.durability import WRITERS, Check, Writer

import media
from client import CONNECTION_ERRORS, ApiError, Client
from conftest import RecordProperty, ServiceFactory

MAX_UPTIME_SECONDS = 0.5
STARTUP_KILL_PROBABILITY = 0.15


def write_until_killed(api: Client, writer: Writer, run: int) -> list[Check]:
    checks = []
    for number in count():
        try:
            for check in writer(api, f"{writer.__name__}{run}x{number}"):
                checks.append(check)  # noqa: PERF402 - Checks before an exception must be kept.
        except ApiError as error:
            assert error.is_busy(), str(error)
        except CONNECTION_ERRORS:
            break
        time.sleep(0.02)
    return checks


def test_nothing_acknowledged_is_lost_to_a_kill(
    make_service: ServiceFactory, rng: Random, record_property: RecordProperty, request: pytest.FixtureRequest
) -> None:
    service = make_service("analysis = { chunk_size_seconds = 2, min_chunk_seconds = 1 }")
    started_at = time.monotonic()
    api = service.start()
    start_seconds = time.monotonic() - started_at
    api.import_video(media.desktop(6))
    kills = request.config.getoption("kills")
    checks = list[Check]()
    counts = Counter[str]()

    for run in range(kills):
        if rng.random() < STARTUP_KILL_PROBABILITY and run > 0:
            service.launch()
            time.sleep(rng.random() * start_seconds)
            service.kill()
        else:
            api = service.start() if run > 0 else api
            with ThreadPoolExecutor(len(WRITERS)) as pool:
                futures = {writer: pool.submit(write_until_killed, api, writer, run) for writer in WRITERS}
                time.sleep(rng.random() * MAX_UPTIME_SECONDS)
                service.kill()
            for writer, future in futures.items():
                checks += future.result()
                counts[writer.__name__] += len(future.result())
        service.check_database()

    api = service.start()
    for check in checks:
        check(api)
    assert all(counts[writer.__name__] for writer in WRITERS), "a writer never got a word in"
    assert api.status()["store"] == {"state": "ready"}
    assert len(list((service.data / "vault").iterdir())) == len(api.get("/api/vault")["documents"])
    record_property(f"acknowledgements that outlasted {kills} kills", dict(counts))


def test_a_recording_keeps_what_was_sealed_before_a_kill(make_service: ServiceFactory, rng: Random) -> None:
    service = make_service(screen=media.desktop(10))
    api = service.start()
    for _ in range(3):
        api.await_frames(1)
        route = f"/api/recordings/{api.post('/api/recordings')['id']}"
        while not (sealed := api.get(route)["sealed_until"]):
            api.await_frames(5)
        time.sleep(rng.random() * 5)
        service.kill()
        service.check_database()

        api = service.start()
        recording = api.get(route)
        gap = recording["unavailable"][0]
        assert (recording["state"], gap["reason"]) == ("recording", "stopped")
        assert gap["start"] >= sealed
        assert api.fetch(f"{route}/frame?at={gap['start'] - 0.001:.3f}")
        api.post(f"{route}/stop")
