"""The wall clock jumps, for the service alone. Its monotonic clock is unaffected."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hil.waiting import eventually

import media
from conftest import ServiceFactory
from host import MockHost
from service import Service

OFFSET_TO_1970 = datetime(1970, 1, 2, tzinfo=UTC) - datetime.now(UTC)
JUMPS = {"ahead": timedelta(days=3650), "back": OFFSET_TO_1970}


class FakeClock:
    def __init__(self, service: Service, offset: timedelta = timedelta()) -> None:
        library = next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"), None)
        if not library:
            pytest.skip("libfaketime is not installed")
        self._service = service
        self._file = service.folder / "clock"
        self._write(offset)
        service.launcher = [
            *("env", "TZ=UTC", f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={self._file}"),
            *("FAKETIME_CACHE_DURATION=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0"),
        ]

    def set(self, offset: timedelta) -> None:
        def has_jumped() -> bool:
            return bool(self._service.api.tool("get_current_time")["date"] == f"{datetime.now(UTC) + offset:%F}")

        self._write(offset)
        eventually("the service's clock to jump", has_jumped)

    def _write(self, offset: timedelta) -> None:
        temporary = self._file.with_suffix(".new")
        temporary.write_text(f"{offset.total_seconds():+.0f}\n")
        temporary.replace(self._file)


@pytest.mark.parametrize("jump", JUMPS)
def test_work_in_progress_survives_a_jump(make_service: ServiceFactory, host: MockHost, jump: str) -> None:
    service = make_service(screen=media.desktop(10))
    clock = FakeClock(service)
    started_at = time.monotonic()
    api = service.start()
    api.await_frames(4 * media.FRAME_RATE)
    api.ask("First")
    recording = f"/api/recordings/{api.post('/api/recordings')['id']}"

    with ThreadPoolExecutor() as pool:
        with host.blocking_chat():
            asking = pool.submit(api.ask, "Second")
            task = f"/api/tasks/{api.post('/api/tasks', goal='Carry on')['id']}"
            waiting = pool.submit(api.post, "/api/wait", when="signal_lost", timeout=5)
            eventually("both agents to call", lambda: len(host.open_calls) >= 2)
            clock.set(JUMPS[jump])
            assert 5 <= waiting.result()["seconds"] <= time.monotonic() - started_at
        assert asking.result()["state"] == "completed"
    assert api.await_end(task)["state"] == "completed"

    api.ask("Third")
    asked = [turn["message"] for turn in api.get("/api/chat/history")["turns"]]
    assert [it for it in asked if it in ("First", "Second", "Third")] == ["First", "Second", "Third"]
    ages = [it["age"] for it in api.get("/api/screen/moments")["moments"] if it["text"] == media.MESSAGE]
    assert ages and max(ages) <= time.monotonic() - started_at
    assert 5 <= api.post(f"{recording}/stop")["seconds"] <= time.monotonic() - started_at
    assert api.get(recording)["unavailable"] == []


@pytest.mark.parametrize("jump", JUMPS)
def test_the_timeline_follows_a_corrected_clock(make_service: ServiceFactory, jump: str) -> None:
    service = make_service("timeline.enabled = true", media.desktop(5), loop=False)
    clock = FakeClock(service, JUMPS[jump])
    api = service.start()

    def occurrences() -> list[bool]:
        matches = api.tool("eyes_history", query=media.MESSAGE, when="last 10 minutes")["matches"]
        return [match["still_showing"] for match in matches if match["text"] == media.MESSAGE]

    eventually("the message to come and go", lambda: occurrences() == [False])
    clock.set(timedelta())
    # This brings the hourly expiry forward, to before anything else is written.
    api.call("PATCH", "/api/eyes", {"retention_days": 6})
    api.await_frames(3 * media.FRAME_RATE)
    assert occurrences() == [False]


def test_a_start_in_1970_loses_nothing_of_earlier_runs(make_service: ServiceFactory) -> None:
    service = make_service("timeline.enabled = true", media.desktop(5), loop=False)
    clock = FakeClock(service)
    api = service.start()
    eventually("the message to be kept", lambda: media.MESSAGE in api.search("eyes_history", media.MESSAGE))
    api.ask("First")
    clock.set(OFFSET_TO_1970)
    clock.set(timedelta())
    service.stop()

    clock = FakeClock(service, OFFSET_TO_1970)
    api = service.start()
    api.await_frames(6 * media.FRAME_RATE)
    api.ask("Second")
    clock.set(timedelta())
    assert [turn["message"] for turn in api.get("/api/chat/history")["turns"]] == ["First", "Second"]
    matches = api.tool("eyes_history", query=media.MESSAGE, when="last 10 minutes")["matches"]
    assert sum(match["times"] for match in matches if match["text"] == media.MESSAGE) == 2
