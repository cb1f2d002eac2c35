"""Tests the companion together with the built service."""

import json
import socket
import stat
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.client import IncompleteRead
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
from hil.hosts import MockHosts, ToolCall
from hil.waiting import eventually
from service import Service

from sample_pdfs import NAMES, PDF_PAGES

QUESTION = "Add 3 files to the vault?"
SUMMARY = "Three documents were added. Would you like a summary?"
NO_PROXY_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(service, route, token, body=None):
    return NO_PROXY_OPENER.open(urllib.request.Request(service.url + route, body, {"Authorization": f"Bearer {token}"}))


def collect_events(service):
    """Returns a list that collects every event from now on."""
    events = []
    stream = request(service, "/api/events", service.token)

    def collect():
        with stream, suppress(IncompleteRead, ConnectionError):
            for line in stream:
                if line.startswith(b"data:"):
                    events.append(json.loads(line.removeprefix(b"data:")))

    Thread(target=collect, daemon=True).start()
    return events


@pytest.fixture
def model():
    """Yields a mock model that creates a task and then adds the files. It records `requests`."""

    def next_call(request):
        hosts.requests.append(request)
        offered = [tool["function"]["name"] for tool in request.get("tools", [])]
        last = request["messages"][-1]
        if "vault_add" in offered:
            return None if any(it["role"] == "tool" for it in request["messages"]) else ToolCall("vault_add", {})
        if "create_agent_task" in offered and last["role"] == "user" and "add these files" in str(last["content"]):
            return ToolCall("create_agent_task", {"goal": "Put the selection into the vault"})
        return None

    hosts = MockHosts(transcript="", answer=SUMMARY, next_call=next_call)
    hosts.requests = []
    with hosts.serving() as port:
        # With `pointing` set there is no trial, so any picture would be of the screen.
        hosts.config = f'model.url = "127.0.0.1:{port}"\nmodel.pointing = "pixels"\n'
        yield hosts


@pytest.fixture
def serve(request, tmp_path):
    def start(source="none", config="", port=0):
        binary = request.config.getoption("binary").absolute()
        service = Service(binary, tmp_path, source, f'http.listen = "127.0.0.1:{port}"\n{config}')
        request.addfinalizer(service.stop)
        service.start()
        return service

    return start


def pair(computer, service):
    computer.pair(service.url, service.call("POST", "/api/tokens/companion")["code"]).check_returncode()


@pytest.fixture
def awaiting_confirmation(start_desktop, serve, model, pdf_folder):
    """Tells the box to add three selected PDFs, and waits for its confirmation question."""
    computer = start_desktop(pdf_folder)
    service = serve(f"x11:{computer.environment['DISPLAY']}", model.config)
    pair(computer, service)
    companion = computer.start_companion()
    companion.await_line("3 files selected")
    eventually("a picture", lambda: service.call("GET", "/api/status")["screens"][0]["frames"])
    events = collect_events(service)
    assert service.call("POST", "/api/chat", {"message": "add these files to the vault"})["state"] == "completed"
    pending = eventually("the question", lambda: service.call("GET", "/api/tasks/1")["pending_action"])
    assert pending == {"kind": "confirmation", "message": QUESTION}
    assert service.call("GET", "/api/vault")["documents"] == companion.lines_with("Handed over") == []
    return service, companion, events


def await_task_end(events):
    ended = ("completed", "failed", "cancelled")
    return eventually("the end", lambda: [it for it in events if it["type"] == "task" and it["state"] in ended])[0]


def test_three_selected_pdfs_go_into_the_vault_after_one_question(awaiting_confirmation, model):
    service, companion, events = awaiting_confirmation
    service.call("POST", "/api/tasks/1/respond", {"user_message": "yes"})
    task = await_task_end(events)
    assert (task["state"], task["result"]) == ("completed", SUMMARY)
    assert [it["pending_action"]["message"] for it in events if it.get("pending_action")] == [QUESTION]
    companion.await_line("Handed over", times=3)

    steps = [it for it in events if it.get("task_id") == 1]
    progress = [it["message"] for it in steps if it["type"] == "tool_progress"]
    expected = [f"{name}: fetching, {number} of 3" for number, name in enumerate(NAMES, 1)]
    expected += [f"{name}: added" for name in NAMES]
    assert [line for line in progress if line in expected] == expected
    (result,) = (it["result"] for it in steps if it["type"] == "tool_result")
    assert (result["failed"], result["then"]["tool"]) == ([], "vault_status")
    status = result["then"]["result"]
    assert {it["name"]: it["pages"] for it in status["documents"]} == {name: len(it) for name, it in PDF_PAGES.items()}

    assert "image_url" not in json.dumps(model.requests)

    for query, name, page in [("when is the deposit returned", NAMES[1], 3), ("kilograms", NAMES[0], 2)]:
        best = service.call("POST", "/api/tools/vault_search", {"query": query})["matches"][0]
        assert (best["document"], best["page"], best["text"]) == (name, page, PDF_PAGES[name][page - 1])


def test_after_a_no_nothing_is_uploaded(awaiting_confirmation):
    service, companion, events = awaiting_confirmation
    service.call("POST", "/api/tasks/1/respond", {"user_message": "no"})
    await_task_end(events)
    assert service.call("GET", "/api/vault")["documents"] == companion.lines_with("Handed over") == []
    assert not [it for it in events if it["type"] == "tool_progress"]


def test_its_token_is_private_can_do_nothing_else_and_can_be_revoked(start_desktop, serve):
    computer = start_desktop()
    service = serve()
    computer.start_companion().await_line("not paired yet")
    assert "the code is wrong, used or too old" in computer.pair(service.url, "000000").stderr
    pair(computer, service)
    assert stat.S_IMODE(computer.pairing.stat().st_mode) == 0o600
    token = json.loads(computer.pairing.read_text())["token"]
    for route, body in [
        ("/api/status", None),
        ("/api/screen/frame", None),
        ("/api/events", None),
        ("/api/chat", b'{"message": "hello"}'),
        ("/api/tools/vault_add", b"{}"),
        ("/api/tasks/1/respond", b'{"user_message": "yes"}'),
        ("/api/vault?name=planted.txt", b"planted"),
    ]:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            request(service, route, token, body)

    companion = computer.start_companion()
    companion.await_line("Reporting")
    assert service.call("GET", "/api/status")["companion"]["state"] == "connected"
    computer.start_companion().await_line("it is already running")
    service.call("DELETE", "/api/tokens/companion")
    companion.await_line("no longer accepts this computer's token")
    assert companion.process.wait() == 1
    assert not companion.lines_with(token)


def test_over_tls_it_survives_a_restart_but_trusts_no_other_certificate(start_desktop, serve, tmp_path):
    computer = start_desktop()
    service = serve()
    address = service.url.split("://")[1]
    code = service.call("POST", "/api/tokens/companion")["code"]
    assert f"Paired with https://{address}" in computer.pair(address, code).stdout
    companion = computer.start_companion()
    companion.await_line("Reporting")

    def restart(service, config):
        disconnects = len(companion.lines_with("trying the box again"))
        service.stop()
        (tmp_path / "run/service.json").unlink()
        companion.await_line("trying the box again", times=disconnects + 1)
        return serve(config=config, port=address.split(":")[1])

    service = restart(service, "")
    companion.await_line("Reporting", times=2)

    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", tmp_path / "key.pem"]
    computer.run("openssl", "req", "-x509", *key, "-subj", "/CN=box", "-out", tmp_path / "box.pem").check_returncode()
    restart(service, 'http.certificate = "box.pem"\nhttp.private_key = "key.pem"')
    companion.await_line("certificate is not the one that it had at pairing")
    assert companion.process.wait() == 1


@contextmanager
def as_from_another_machine(port):
    """Yields a port that leads to this one, from a source address that the service takes for the network's."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), None, ("127.0.0.2", 0)) as box:
                Thread(target=copy, args=(self.request, box), daemon=True).start()
                copy(box, self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def test_a_plain_pairing_moves_to_tls_when_the_box_does(start_desktop, serve, tmp_path):
    computer = start_desktop()
    service = serve(config="http.tls = false")
    port = int(service.url.rpartition(":")[2])
    with as_from_another_machine(port) as relay:
        code = service.call("POST", "/api/tokens/companion")["code"]
        assert "not encrypted" in computer.pair(f"http://127.0.0.1:{relay}", code).stdout
        service.stop()
        (tmp_path / "run/service.json").unlink()
        fingerprint = serve(port=port).call("POST", "/api/pairing")["fingerprint"]

        computer.start_companion().await_line(f"will be trusted: {fingerprint}")
        pairing = json.loads(computer.pairing.read_text())
        assert (pairing["url"], pairing["certificate"]) == (f"https://127.0.0.1:{relay}", fingerprint)
