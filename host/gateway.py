"""Runs a speech server on loopback, and passes on only the routes that Afterimage uses, behind a key.

Neither server checks a key. Whisper's /load can end its process, and Piper's /download fills the disk.
"""

import argparse
import hmac
import http.client
import socket
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 16 << 20
MAX_CONNECTIONS = 32
CLIENT_TIMEOUT = 20
# This is the longest that the box can be set to wait.
SERVER_TIMEOUT = 600


class Gateway(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], key: str, routes: list[str]) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, Handler)
        self.authorization = f"Bearer {key}".encode()
        self.routes = routes
        self.connections = threading.BoundedSemaphore(MAX_CONNECTIONS)
        with socket.create_server((LOOPBACK, 0)) as free:
            self.inner_port: int = free.getsockname()[1]

    def process_request(self, request: Any, client_address: Any) -> None:
        if self.connections.acquire(blocking=False):
            super().process_request(request, client_address)
        else:
            self.shutdown_request(request)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self.connections.release()


class Handler(BaseHTTPRequestHandler):
    server: Gateway
    timeout = CLIENT_TIMEOUT
    error_content_type = "text/plain"
    error_message_format = "%(message)s"

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not (length.isdecimal() and len(length) < 10):
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif int(length) > MAX_BODY_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        elif not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self.refuse(int(length), HTTPStatus.UNAUTHORIZED, "Set api_key to the key that make host printed")
        elif f"{self.command} {self.path}" not in self.server.routes:
            self.refuse(int(length), HTTPStatus.NOT_FOUND, f"Only these are served: {', '.join(self.server.routes)}")
        else:
            self.forward(self.rfile.read(int(length)))

    def do_POST(self) -> None:
        self.do_GET()

    def refuse(self, length: int, status: HTTPStatus, message: str) -> None:
        """Discards the body first, or the client would get a reset in place of the message."""
        while length > 0 and (part := self.rfile.read(min(length, 1 << 16))):
            length -= len(part)
        self.send_error(status, message)

    def forward(self, body: bytes) -> None:
        inner = http.client.HTTPConnection(LOOPBACK, self.server.inner_port, timeout=SERVER_TIMEOUT)
        try:
            inner.request(self.command, self.path, body, {"Content-Type": self.headers.get("Content-Type", "")})
            reply = inner.getresponse()
            content = reply.read()
        except (OSError, http.client.HTTPException):
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, "The speech server is starting, or has failed")
            return
        finally:
            inner.close()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.getheader("Content-Type", "application/octet-stream"))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--api-key-file", type=Path, required=True)
    parser.add_argument("--route", action="append", required=True, help="such as 'POST /inference'")
    parser.add_argument("command", nargs="+", help="the server, without its address options")
    arguments = parser.parse_args()

    key = arguments.api_key_file.read_text().strip()
    if not key:
        sys.exit(f"{arguments.api_key_file} is empty. Delete it, and a new key is made.")
    gateway = Gateway((arguments.host, arguments.port), key, arguments.route)
    threading.Thread(target=gateway.serve_forever, daemon=True).start()
    # The server inherits the lock on the PID file, so `stop` waits for it too.
    address = ["--host", LOOPBACK, "--port", str(gateway.inner_port)]
    return subprocess.run([*arguments.command, *address], close_fds=False, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
