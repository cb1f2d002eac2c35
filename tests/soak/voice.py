"""A client for the voice WebSocket, which acts as the microphone and the speaker."""

import json
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

from hil.waiting import WAIT_TIMEOUT, eventually
from websockets.sync.client import ClientConnection, connect

import media
from client import Client, Json


class VoiceSession:
    def __init__(self, connection: ClientConnection) -> None:
        self.connection = connection
        self.played = array("h")
        self.underrun_seconds = 0.0
        """How long a speaker without a buffer would have waited for audio."""
        self._buffer_ends_at: float | None = None

    def ask_aloud(self) -> Json:
        """Speaks a question, and returns the outcome, which may come before playback ends."""
        self.await_event("conversation", state="listening")
        self.connection.send(media.question())
        return self.await_event("done", request_id=self.await_event("heard")["request_id"])

    def await_event(self, kind: str, **fields: object) -> Json:
        deadline = time.monotonic() + WAIT_TIMEOUT
        while True:
            message = self.connection.recv(deadline - time.monotonic())
            if isinstance(message, bytes):
                self._play(message)
            elif (event := dict(json.loads(message)))["type"] == kind and fields.items() <= event.items():
                return event

    def await_sound(self, first: int, count: int) -> "array[int]":
        """Returns `count` samples, starting at the first one that has the value `first`."""
        deadline = time.monotonic() + WAIT_TIMEOUT
        while first not in self.played or len(self.played) < (start := self.played.index(first)) + count:
            if isinstance(message := self.connection.recv(deadline - time.monotonic()), bytes):
                self._play(message)
        return self.played[start : start + count]

    def _play(self, sound: bytes) -> None:
        now = time.monotonic()
        due = self._buffer_ends_at or now
        self.underrun_seconds += max(0, now - due)
        self._buffer_ends_at = max(now, due) + len(sound) / 2 / media.SPEAKER_RATE
        self.played.frombytes(sound)


@contextmanager
def open_session(api: Client) -> Iterator[VoiceSession]:
    eventually("the last visitor to leave", lambda: not api.status()["voice"]["remote"])
    url = f"ws://127.0.0.1:{api.port}/api/voice"
    headers = {"Authorization": f"Bearer {api.token}"}
    with connect(url, additional_headers=headers, proxy=None, max_queue=None, open_timeout=WAIT_TIMEOUT) as socket:
        yield VoiceSession(socket)
