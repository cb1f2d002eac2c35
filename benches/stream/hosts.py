"""Runs a scripted model host, and the kit's llama-server. `host/kit exec` provides the latter and its models."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from .service import free_port

Json = dict[str, Any]
SLOW_TIMEOUT = 1800
TINY_MODEL = "SmolLM2-135M-Instruct"
TEMPLATE = Path(__file__).parents[2] / "host" / "smollm2.jinja"
PROPS = {
    "total_slots": 4,
    "modalities": {"vision": True},
    "default_generation_settings": {"n_ctx": 131_072},
    "chat_template_caps": {"supports_tools": True, "supports_tool_calls": True},
}


def model_keys(url: str) -> tuple[str, ...]:
    """Returns the service's settings for a slow host. The ring outlasts its answers."""
    return (
        f"model.url = '{url}'",
        f"model.timeout_seconds = {SLOW_TIMEOUT}",
        "model.max_tokens = 200",
        f"conversation.timeout_seconds = {SLOW_TIMEOUT}",
        "replay.seconds = 600",
    )


def is_warming(request: Json) -> bool:
    return bool(request["max_tokens"] == 1)


def say(text: str) -> Json:
    return {"content": text}


def call(tool: str, **arguments: object) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": tool, "type": "function", "function": function}]}


class ScriptedHost(ThreadingHTTPServer):
    def __init__(self, script: Callable[[Json], Json]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.script = script
        self.requests: list[Json] = []
        Thread(target=self.serve_forever, daemon=True).start()

    def wait_for_warming(self) -> None:
        """Leaves the pause that a person would before the next question. Not every answer has a warming."""
        deadline = time.monotonic() + 2
        while not is_warming(self.requests[-1]) and time.monotonic() < deadline:
            time.sleep(0.05)

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    server: ScriptedHost

    def do_GET(self) -> None:
        known = {"/health": {"status": "ok"}, "/props": PROPS, "/v1/models": {"data": [{"id": "scripted"}]}}
        self.reply(200 if self.path in known else 404, "application/json", json.dumps(known.get(self.path, {})))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        delta = self.server.script(request)
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
        self.reply(200, "text/event-stream", f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n")

    def reply(self, status: int, content_type: str, body: str) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        """The tables are the only output."""


@dataclass
class Llama:
    port: int

    def call(self, route: str, body: object = None) -> Any:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=SLOW_TIMEOUT)) as link:
            link.request("POST" if body else "GET", route, json.dumps(body) if body else None)
            reply = link.getresponse()
            if reply.status != 200:
                raise ConnectionError(f"{route} gave {reply.status}: {reply.read().decode()}")
            return json.load(reply)

    def tokens(self, text: str) -> list[int]:
        return list(self.call("/tokenize", {"content": text, "parse_special": True})["tokens"])


@contextmanager
def llama() -> Iterator[Llama]:
    server = Llama(free_port())
    # The kit's build converts half floats in software, so neither the attention nor the cache uses them.
    options = "--parallel 1 --ctx-size 8192 --no-warmup --flash-attn off -ctk f32 -ctv f32 --host 127.0.0.1"
    files = ["--model", f"{os.environ['TEST_MODELS_DIR']}/{TINY_MODEL}.gguf", "--chat-template-file", str(TEMPLATE)]
    command = ["llama-server", *options.split(), "--port", str(server.port), *files]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + SLOW_TIMEOUT
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(ConnectionError):
                    server.call("/health")
                    break
                time.sleep(0.2)
            else:
                raise RuntimeError(f"this did not start: {' '.join(command)}")
            yield server
        finally:
            process.kill()
