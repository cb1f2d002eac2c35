"""Runs 64 clients at once, while the box captures, listens and speaks."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from random import Random
from threading import Event

from hil.waiting import eventually

import media
import voice
from actions import ACTIONS
from client import ApiError, Client
from conftest import RecordProperty, ServiceFactory
from host import MockHost

CLIENTS = 64
SPEECH_SECONDS = 20


def run_actions(api: Client, number: int, rng: Random, is_done: Event) -> Counter[str]:
    counts = Counter[str]()
    for serial in count():
        try:
            rng.choice(ACTIONS)(api, f"client{number}x{serial}")
            counts["answered"] += 1
        except ApiError as error:
            assert error.is_busy(), str(error)
            counts["429"] += 1
        if is_done.wait(rng.random() / 2):
            break
    return counts


def test_each_client_is_answered_and_no_frame_or_sound_is_lost(
    make_service: ServiceFactory, host: MockHost, rng: Random, record_property: RecordProperty
) -> None:
    record_property("load average before", Path("/proc/loadavg").read_text().split()[0])
    service = make_service("timeline.enabled = true", media.desktop(10))
    api = service.start()
    api.import_video(media.desktop(6))
    api.await_frames(4 * media.FRAME_RATE)
    api.post("/api/recordings")
    host.speech = spoken = media.ramp(SPEECH_SECONDS)
    before = api.screen()
    started_at = time.monotonic()
    is_done = Event()

    with ThreadPoolExecutor(CLIENTS) as pool, voice.open_session(api) as session:
        clients = [pool.submit(run_actions, api, it, Random(rng.random()), is_done) for it in range(CLIENTS)]
        try:
            outcome = session.ask_aloud()
            played = session.await_sound(spoken[0], len(spoken))
        finally:
            host.speech = media.ramp(0.3)
            is_done.set()
    counts = sum((client.result() for client in clients), Counter[str]())
    after = api.screen()
    seconds = time.monotonic() - started_at
    record_property("actions", f"{dict(counts)} in {seconds:.0f} s")
    record_property(
        "frames", f"{after['frames'] - before['frames']}, and {after['dropped'] - before['dropped']} dropped"
    )
    record_property("the speaker waited", f"{session.underrun_seconds:.2f} s")
    record_property("peak", service.peak)

    assert outcome["state"] == "completed"
    assert after["dropped"] == before["dropped"]
    assert host.transcribed_seconds[-1] >= len(media.question().rstrip(b"\0")) / 2 / media.MICROPHONE_RATE
    assert played == spoken, "the speech has a gap"
    eventually("the queues to empty", lambda: api.status()["chat"]["waiting"] == 0)


def test_all_clients_fetch_a_frame_of_a_full_size_recording(
    make_service: ServiceFactory, record_property: RecordProperty
) -> None:
    service = make_service()
    api = service.start()
    route = api.import_video(media.full_size(2))
    with ThreadPoolExecutor(CLIENTS) as pool:
        assert len(set(pool.map(api.fetch, [f"{route}/frame?at=1.9"] * CLIENTS))) == 1
    record_property("peak", service.peak)
