"""One mock server for every model. It answers at once, unless a test blocks it or sets a fault."""

import json
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, takewhile
from socket import socket
from threading import Event, Thread

import media
from client import Json

Fault = Callable[[socket], None]

STREAM_HEADERS = b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
TRANSCRIPT = "Tell me a story."
# In a message, these make the model call the replay tool, or give a very long answer.
REPLAY_TRIGGER = "[replay]"
LONG_ANSWER_TRIGGER = "[at length]"
LONG_ANSWER_BYTES = 200_000


def delta(finish_reason: str | None = None, **fields: object) -> bytes:
    choice = {"index": 0, "delta": fields, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


class MockHost(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.fault: Fault | None = None
        self.speech = media.ramp(0.3)
        """The audio that is returned for every sentence."""
        self.transcribed_seconds: list[float] = []
        self.open_calls: set[socket] = set()
        self.is_released = Event()
        self.is_released.set()
        self._serials = count(1)

    def config(self, embeddings: bool) -> str:
        roles = ["model", "speech.stt", "speech.tts"] + ["model.embeddings"] * embeddings
        return "".join(f'{role}.url = "127.0.0.1:{self.server_port}"\n' for role in roles)

    @contextmanager
    def serving(self) -> Iterator["MockHost"]:
        with self:
            Thread(target=self.serve_forever, args=[0.05]).start()
            try:
                yield self
            finally:
                self.shutdown()

    @contextmanager
    def blocking_chat(self) -> Iterator[None]:
        """No chat call is answered until the block ends."""
        self.is_released.clear()
        try:
            yield
        finally:
            self.is_released.set()

    def reply_to(self, route: str, body: bytes) -> bytes:
        match route:
            case "/v1/chat/completions":
                self.is_released.wait()
                return STREAM_HEADERS + self._answer(json.loads(body)["messages"]) + b"data: [DONE]\n\n"
            case "/v1/embeddings":
                texts = enumerate(json.loads(body)["input"])
                return json_response(
                    {"data": [{"index": index, "embedding": embedding(text)} for index, text in texts]}
                )
            case "/v1/audio/transcriptions":
                self.transcribed_seconds.append(len(body) / 2 / media.MICROPHONE_RATE)
                return json_response({"text": TRANSCRIPT})
            case "/v1/audio/speech":
                return b"HTTP/1.0 200 OK\r\nContent-Type: audio/wav\r\n\r\n" + media.wav(self.speech)
        raise AssertionError(f"the service called {route}")

    def _answer(self, messages: list[Json]) -> bytes:
        """Returns a unique answer, so one that is seen twice must have been stored."""
        serial = next(self._serials)
        new_messages = list(takewhile(lambda message: message["role"] != "assistant", reversed(messages)))
        asked = "" if any(message["role"] == "tool" for message in new_messages) else str(new_messages)
        if REPLAY_TRIGGER in asked:
            function = {"name": "computer_replay", "arguments": '{"query": "anything"}'}
            call = {"index": 0, "id": f"call{serial}", "type": "function", "function": function}
            return delta("tool_calls", tool_calls=[call])
        padding = (
            delta(content="la " * 333 + " ") * (LONG_ANSWER_BYTES // 1000) if LONG_ANSWER_TRIGGER in asked else b""
        )
        return padding + delta("stop", content=f"Answer {serial}.")


class Handler(BaseHTTPRequestHandler):
    server: MockHost

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/v1/models":
            self.wfile.write(json_response({"data": [{"id": "scripted"}]}))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return
        self.server.open_calls.add(self.connection)
        try:
            if fault := self.server.fault:
                fault(self.connection)
            else:
                self.wfile.write(self.server.reply_to(self.path, body))
        finally:
            self.server.open_calls.remove(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        pass


def json_response(body: Json) -> bytes:
    return b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + json.dumps(body).encode()


def embedding(text: str) -> list[float]:
    """Returns an embedding that is unrelated to that of any other text."""
    checksums = (zlib.crc32(text.encode() * times) for times in range(1, 17))
    return [part / 128 for checksum in checksums for part in struct.unpack("4b", checksum.to_bytes(4))]
