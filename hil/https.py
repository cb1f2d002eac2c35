"""Connects to the service under test, which takes only HTTPS from outside its board."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit

from hil.waiting import WAIT_TIMEOUT

# Scenarios reset the box, and each reset makes a new self-signed certificate.
ANY_CERTIFICATE = ssl.create_default_context()
ANY_CERTIFICATE.check_hostname = False
ANY_CERTIFICATE.verify_mode = ssl.CERT_NONE


@contextmanager
def request(
    url: str, method: str, path: str, body: str | bytes | None, token: str
) -> Iterator[HTTPResponse]:
    address = urlsplit(url).netloc
    connection = HTTPSConnection(address, timeout=WAIT_TIMEOUT, context=ANY_CERTIFICATE)
    with closing(connection):
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        yield connection.getresponse()
