"""The actions of a busy user.

Each takes a word that has not been used before, and checks the response.
"""

import json
from collections.abc import Callable

from hil import durability

import media
from client import Client
from host import REPLAY_TRIGGER

Action = Callable[[Client, str], None]

JPEG = b"\xff\xd8"
PNG = b"\x89PNG"


def store_action(writer: durability.Writer) -> Action:
    def action(api: Client, word: str) -> None:
        *_, last_check = writer(api, word)
        last_check(api)

    action.__name__ = f"store_{writer.__name__}"
    return action


def ask_for_replay(api: Client, word: str) -> None:
    assert api.ask(f"What was that error, {word}? {REPLAY_TRIGGER}")["evidence"]


def stream_answer(api: Client, word: str) -> None:
    with api.open("POST", "/api/chat", {"message": word, "stream": True}) as lines:
        assert json.loads(lines.readlines()[-1])["state"] == "completed"


def cancel_question(api: Client, word: str) -> None:
    api.ask(f"{word} {REPLAY_TRIGGER}", request_id=word, wait=False)
    assert api.post("/api/chat/cancel", request_id=word)["state"] in ("cancelled", "completed")


def disconnect_early(api: Client, word: str) -> None:
    api.send("POST", "/api/chat", {"message": word, "stream": True}).close()
    api.send("POST", f"/api/vault?name={word}", b"Half a", content_length="100").close()
    for route in ("/api/events", "/api/screen/moments", "/api/screen/clip"):
        api.send("GET", route).close()


def fetch_frames(api: Client, _: str) -> None:
    assert api.fetch("/api/screen/frame").startswith(PNG)
    assert api.fetch("/api/screen/live").startswith(JPEG)


def read_screen(api: Client, _: str) -> None:
    assert media.HEADING in [phrase["text"] for phrase in api.tool("eyes_screen")["phrases"]]


def list_moments(api: Client, _: str) -> None:
    assert api.get("/api/screen/moments")["screens"]


def download_clip(api: Client, _: str) -> None:
    assert b"moov" in api.fetch("/api/screen/clip")


def read_recording(api: Client, _: str) -> None:
    route = f"/api/recordings/{api.get('/api/recordings')['recordings'][-1]['id']}"
    assert api.fetch(f"{route}/frame?at=2").startswith(JPEG)
    assert b"moov" in api.fetch(f"{route}/clip")


def check_status(api: Client, _: str) -> None:
    assert api.screen()["state"] == "live"
    assert b"afterimage_screen_frames_total" in api.fetch("/metrics")


ACTIONS: list[Action] = [
    *map(store_action, durability.WRITERS),
    ask_for_replay,
    stream_answer,
    cancel_question,
    disconnect_early,
    fetch_frames,
    read_screen,
    list_moments,
    download_clip,
    read_recording,
    check_status,
]
