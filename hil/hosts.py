"""One mock server for speech-to-text and chat, whose replies a test sets."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, NamedTuple

from hil.sound import Sound

Json = dict[str, Any]


class ToolCall(NamedTuple):
    tool: str
    arguments: Json


@dataclass
class MockHosts:
    transcript: str
    answer: str
    next_call: Callable[[Json], ToolCall | None] | None = None
    """Chooses the tool call for a chat request. If it returns None, `answer` is sent."""
    utterances: list[Sound] = field(default_factory=list)
    """The audio of every transcription request."""

    @contextmanager
    def serving(self) -> Iterator[int]:
        """Serves while the block runs, and yields the loopback port."""
        reply_to = self._reply_to

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if reply := reply_to(self.path, body):
                    self.send_response(HTTPStatus.OK)
                    self.send_header("Content-Type", reply[0])
                    self.end_headers()
                    self.wfile.write(reply[1].encode())
                else:
                    self.send_error(HTTPStatus.NOT_FOUND)

            def do_POST(self) -> None:
                self.do_GET()

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            Thread(target=server.serve_forever).start()
            try:
                yield server.server_port
            finally:
                server.shutdown()

    def _reply_to(self, path: str, body: bytes) -> tuple[str, str] | None:
        """Returns the media type and the body, or None for an unknown path."""
        match path:
            case "/v1/models":
                return "application/json", json.dumps({"data": [{"id": "scripted"}]})
            case "/v1/audio/transcriptions":
                self.utterances.append(Sound.from_wav(body[body.index(b"RIFF") :]))
                return "application/json", json.dumps({"text": self.transcript})
            case "/v1/chat/completions":
                chunk = json.dumps({"choices": [self._choice(json.loads(body))]})
                return "text/event-stream", f"data: {chunk}\n\ndata: [DONE]\n\n"
        return None

    def _choice(self, request: Json) -> Json:
        if not (call := self.next_call and self.next_call(request)):
            return {"index": 0, "delta": {"content": self.answer}, "finish_reason": "stop"}
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        calls = [{"index": 0, "id": "call", "type": "function", "function": function}]
        return {"index": 0, "delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
