"""Model hosts that hang, trickle, reset or send garbage, and then recover."""

import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hil.waiting import eventually

import media
import voice
from client import ApiError, Client
from conftest import ServiceFactory
from host import STREAM_HEADERS, Fault, MockHost, delta

# The circuit breaker's threshold is high, so that every call meets the fault.
CONFIG = """
model.timeout_seconds = 3
model.attempts = 2
model.breaker_failures = 100
model.embeddings.timeout_seconds = 3
model.embeddings.breaker_failures = 100
speech.stt.timeout_seconds = 3
speech.tts.timeout_seconds = 3
analysis.max_split_depth = 0
"""


def hanging(after: bytes) -> Fault:
    def fault(connection: socket.socket) -> None:
        connection.sendall(after)
        connection.recv(1)

    return fault


def endless(first: bytes, piece: bytes, pause_seconds: float = 0) -> Fault:
    def fault(connection: socket.socket) -> None:
        connection.sendall(first)
        while True:
            connection.sendall(piece)
            time.sleep(pause_seconds)

    return fault


def resetting(after: bytes) -> Fault:
    def fault(connection: socket.socket) -> None:
        connection.sendall(after)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(connection.detach())

    return fault


def sending(reply: bytes) -> Fault:
    return lambda connection: connection.sendall(reply)


WORD = delta(content="word ")
FAULTS: dict[str, Fault] = {
    "hangs": hanging(b""),
    "hangs_in_mid_reply": hanging(STREAM_HEADERS + WORD),
    "trickles_headers": endless(b"HTTP/1.1 200 OK\r\nSlow: ", b"x", 0.2),
    "trickles_comments": endless(STREAM_HEADERS, b": wait\n\n", 0.2),
    "trickles_words": endless(STREAM_HEADERS, WORD, 0.2),
    "resets": resetting(b""),
    "resets_in_mid_reply": resetting(STREAM_HEADERS + WORD + WORD[:30]),
    "speaks_no_http": sending(Random(1).randbytes(5000)),
    "sends_noise": sending(STREAM_HEADERS + Random(1).randbytes(500_000)),
    "sends_a_web_page": sending(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Sign in to the Wi-Fi</h1>"),
    "nests_deeply": sending(STREAM_HEADERS + b"data: " + b"[" * 200_000 + b"\n\n"),
    "floods_one_line": endless(STREAM_HEADERS + b"data: ", b"x" * 65536),
    "floods_words": endless(STREAM_HEADERS, delta(content="word " * 200)),
    "floods_an_error": endless(b"HTTP/1.0 500 Oops\r\n\r\n", b"x" * 65536),
}
FAULTS_AFTER_TEXT = {"hangs_in_mid_reply", "trickles_words", "resets_in_mid_reply", "floods_words"}


def await_task_updates(api: Client) -> None:
    eventually("the news", lambda: not api.tool("query_agent_task")["tasks"])


@pytest.mark.parametrize("fault", FAULTS)
def test_every_caller_gets_an_error_and_the_service_recovers(
    make_service: ServiceFactory, host: MockHost, fault: str
) -> None:
    api = make_service(CONFIG).start()
    analyze = api.import_video(media.desktop(4)) + "/analyze"
    api.tool("save_memory", text="The router is in the attic")
    host.fault = FAULTS[fault]

    with voice.open_session(api) as session:
        session.await_event("conversation", state="listening")
        session.connection.send(media.question())
        session.await_event("conversation", state="standby")
        assert any(session.played), "the box did not say that it cannot listen"

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(api.ask, "Hello")
        analysing = pool.submit(api.post, analyze, query="What went wrong?")
        task = api.await_end(f"/api/tasks/{api.post('/api/tasks', goal='Carry on')['id']}")
        assert api.search("recall_memory", "router") == ["The router is in the attic"]
    assert isinstance(error := asking.exception(), ApiError)
    assert (error.status, error.code.partition("_")[0]) == (502, "model")
    assert (task["state"], "model_error" in task["result"]) == ("failed", True), task
    assert analysing.result()["state"] == "failed" and media.MESSAGE in analysing.result()["answer"]

    # The task's failure is an update, which the box reads out itself once the model has failed at
    # that too. An update that the model had begun to give was cut short, and waits for the next
    # request.
    if fault not in FAULTS_AFTER_TEXT:
        await_task_updates(api)

    host.fault = None
    eventually("the service to close every call", lambda: not host.open_calls)
    eventually(
        "the host to be ready", lambda: api.ask("Hello", wait=False) and api.status()["model"]["state"] == "ready"
    )
    assert api.ask("Hello again")["response"].startswith("Answer")
    assert api.post(analyze, query="What went wrong?", retry=True)["state"] == "completed"
    assert api.await_end(f"/api/tasks/{api.post('/api/tasks', goal='Carry on')['id']}")["state"] == "completed"
    await_task_updates(api)


@pytest.mark.parametrize("fault", ["hangs", "resets", "sends_noise"])
def test_ocr_answers_about_the_screen_meanwhile(make_service: ServiceFactory, host: MockHost, fault: str) -> None:
    api = make_service(CONFIG, media.desktop(5), loop=False).start()
    api.await_frames(4 * media.FRAME_RATE)
    host.fault = FAULTS[fault]
    assert media.MESSAGE in api.ask("What was that error?")["response"]
