"""A mock box that stores every report, and requests the files that a test tells it to."""

import json
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

from hil.waiting import eventually

# Only a failure waits this long, so it is sized for a busy machine.
WAIT_TIMEOUT = 60


class MockBox:
    def __init__(self) -> None:
        self.reports: list[dict] = []
        self._file_requests = queue.Queue()
        self._file_responses = queue.Queue()

    def await_report(self, predicate: Callable[[dict], object] = bool, **fields) -> dict:
        """Waits until the newest report has these fields, and returns it. `None` means absent."""

        def newest():
            report = self.reports[-1] if self.reports else {}
            return predicate(report) and all(report.get(name) == it for name, it in fields.items()) and report

        try:
            return eventually(f"a report with {fields}", newest, WAIT_TIMEOUT)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the last was {self.reports[-1:]}") from None

    def request_file(self, selection: str, index: int, **more) -> None:
        self._file_requests.put({"id": str(uuid4()), "selection": selection, "index": index, **more})

    def next_response(self) -> bytes | str:
        """Returns the next uploaded file, or the text of a refusal."""
        return self._file_responses.get(timeout=WAIT_TIMEOUT)

    def fetch(self, selection: str, index: int, **more) -> bytes | str:
        self.request_file(selection, index, **more)
        return self.next_response()

    @contextmanager
    def serving(self) -> Iterator[None]:
        reply_to = self._reply_to

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                reply = reply_to(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                with suppress(ConnectionError):
                    self.send_response(200)
                    self.end_headers()
                    self.wfile.write(json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *_) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            self.url = f"http://127.0.0.1:{server.server_port}"
            Thread(target=server.serve_forever, args=(0.05,)).start()
            try:
                yield
            finally:
                server.shutdown()

    def _reply_to(self, target: str, body: bytes) -> dict:
        url = urlsplit(target)
        match url.path.removeprefix("/api/host/").split("/"):
            case ["pair"]:
                return {"token": "scripted"}
            case ["context"]:
                self.reports.append(json.loads(body))
            case ["wanted"]:
                with suppress(queue.Empty):
                    return {"wanted": self._file_requests.get(timeout=25)}
            case ["files", _]:
                self._file_responses.put(parse_qs(url.query).get("refusal", [body])[0])
        return {}
