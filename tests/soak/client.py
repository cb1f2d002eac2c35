"""A client for the HTTP API, which can also send unfinished requests and leave replies unread."""

import json
import socket
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any

from hil import durability
from hil.waiting import WAIT_TIMEOUT, eventually

Json = dict[str, Any]
Body = Json | bytes | Iterable[bytes] | None

CONNECTION_ERRORS = (OSError, HTTPException)
ETHERNET_SEGMENT_BYTES = 1448


class ApiError(Exception):
    def __init__(self, response: HTTPResponse) -> None:
        self.status = response.status
        self.headers = response.headers
        self.body = json.loads(response.read())
        self.code = self.body["error"]["code"]
        self.message = self.body["error"]["message"]
        super().__init__(f"{self.status} {self.code}: {self.message}")

    def is_busy(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS and int(self.headers["Retry-After"]) > 0


@contextmanager
def expect_error(status: int, message_part: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        assert (error.status, message_part in error.message) == (status, True), str(error)
        assert error.is_busy() == (status == HTTPStatus.TOO_MANY_REQUESTS)
    else:
        raise AssertionError(f"it was not refused with {status}")


@dataclass(frozen=True)
class Client:
    port: int
    token: str

    @contextmanager
    def open(self, method: str, route: str, body: Body = None, /, **headers: str) -> Iterator[HTTPResponse]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=WAIT_TIMEOUT)) as connection:
            connection.request(method, route, encode_body(body), self._headers(headers))
            with connection.getresponse() as response:
                if response.status != HTTPStatus.OK:
                    raise ApiError(response)
                yield response

    def fetch(self, route: str) -> bytes:
        with self.open("GET", route) as response:
            return response.read()

    def call(self, method: str, route: str, body: Body = None, /, **headers: str) -> Json:
        with self.open(method, route, body, **headers) as response:
            return dict(json.load(response))

    def get(self, route: str) -> Json:
        return self.call("GET", route)

    def post(self, route: str, /, **body: object) -> Json:
        return self.call("POST", route, body)

    def tool(self, name: str, **arguments: object) -> Json:
        return self.post(f"/api/tools/{name}", **arguments)

    def search(self, tool: str, query: str, **arguments: object) -> list[str]:
        return [match["text"] for match in self.tool(tool, query=query, **arguments)["matches"]]

    def ask(self, message: str, **options: object) -> Json:
        return self.post("/api/chat", message=message, **options)

    def result(self, request_id: str) -> Json:
        return self.get(f"/api/chat/result?request_id={request_id}")

    def add_document(self, name: str, content: bytes) -> Json:
        return self.call("POST", f"/api/vault?name={name}", content)

    def import_video(self, mp4: bytes) -> str:
        """Imports a video, and returns the recording's route."""
        return "/api/recordings/" + str(self.call("POST", "/api/recordings", mp4, content_type="video/mp4")["id"])

    def status(self) -> Json:
        return self.get("/api/status")

    def screen(self) -> Json:
        return dict(self.status()["screens"][0])

    def await_frames(self, count: int) -> None:
        target = self.screen()["frames"] + count
        eventually(f"{count} more frames", lambda: self.screen()["frames"] >= target)

    def await_end(self, route: str) -> Json:
        return durability.await_end(self, route)

    def connect(self) -> socket.socket:
        """Connects with a LAN's segment size.

        With loopback's, the kernel would buffer megabytes of unread data.
        """
        connection = socket.socket()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, ETHERNET_SEGMENT_BYTES)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.settimeout(WAIT_TIMEOUT)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def send(self, method: str, route: str, body: Json | bytes = b"", /, **headers: str) -> socket.socket:
        """Sends a request and reads nothing.

        With a `content_length` above the body's size, the request stays unfinished.
        """
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = self._headers({"host": "127.0.0.1", "content_length": str(len(content))} | headers)
        lines = [f"{method} {route} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
        connection = self.connect()
        connection.sendall("\r\n".join(lines).encode() + content)
        return connection

    def _headers(self, headers: dict[str, str]) -> dict[str, str]:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return {"Authorization": f"Bearer {self.token}"} | named


def encode_body(body: Body) -> bytes | Iterable[bytes] | None:
    return json.dumps(body).encode() if isinstance(body, dict) else body


def read_response(connection: socket.socket) -> bytes:
    """Reads the response to a request that `Client.send` has sent."""
    with connection, HTTPResponse(connection) as response:
        response.begin()
        if response.status != HTTPStatus.OK:
            raise ApiError(response)
        return response.read()
