"""A scripted model host that can also stall within an answer, or refuse."""

import json
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from threading import Thread

from hil.hosts import MockHosts, ToolCall

TIMEOUT_SECONDS = 120


class ScriptedHost(MockHosts):
    def __init__(self):
        super().__init__(transcript="What was that error?", answer="")
        self.words = None
        self.reset()

    def reset(self):
        self.finish()
        self.answer, self.next_call, self.refusal = "Noted.", None, None

    def dictate(self):
        """Has the next answers consist of what `say` is given, until `finish`."""
        self.words = Queue()

    def say(self, text):
        """The service holds back the last word so far, in case more of it makes a secret."""
        self.words.put(text)

    def finish(self):
        words, self.words = self.words, None
        if words:
            words.put(None)

    @contextmanager
    def running(self):
        host = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, media_type, parts = host.respond(self.path, body)
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Content-Type", media_type)
                    self.end_headers()
                    for part in parts:
                        self.wfile.write(part.encode())

            do_POST = do_GET

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            self.url = f"127.0.0.1:{server.server_port}"
            self.config = f'model.url = "{self.url}"\nspeech.stt.url = "{self.url}"\n'
            Thread(target=server.serve_forever).start()
            try:
                yield self
            finally:
                self.finish()
                server.shutdown()

    def respond(self, path, body):
        is_chat = path == "/v1/chat/completions"
        # The service warms the host's cache with requests for one token.
        if is_chat and json.loads(body).get("max_tokens") == 1:
            return HTTPStatus.OK, "text/event-stream", [chunk("", "stop")]
        if is_chat and self.refusal:
            return HTTPStatus.BAD_REQUEST, "application/json", [json.dumps({"error": {"message": self.refusal}})]
        if is_chat and self.words:
            return HTTPStatus.OK, "text/event-stream", dictation(self.words)
        if reply := self._reply_to(path, body):
            return HTTPStatus.OK, reply[0], [reply[1]]
        return HTTPStatus.NOT_FOUND, "text/plain", []


def chunk(text, finish_reason=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish_reason}
    return f"data: {json.dumps({'choices': [choice]})}\n\n" + ("data: [DONE]\n\n" if finish_reason else "")


def dictation(words):
    while (text := words.get(timeout=TIMEOUT_SECONDS)) is not None:
        yield chunk(text)
    # The request that a steer has interrupted may be waiting too.
    words.put(None)
    yield chunk("", "stop")


def call_replay_once(request):
    has_looked = any(message["role"] == "tool" for message in request["messages"])
    return None if has_looked else ToolCall("computer_replay", {"query": "the error", "seconds": 600})


def tool_results(request):
    """Returns the tool results in a background agent's request, or None for any other request."""
    if "request_user_action" in (tool["function"]["name"] for tool in request.get("tools", [])):
        return [json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool"]
    return None
