"""The two ways to the box's tools: as the model of a task, and as an MCP client."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue

import httpx2
from anyio.from_thread import start_blocking_portal
from hil.hosts import Json, MockHosts, ToolCall
from hil.waiting import eventually
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from service import Service

from agent import WAIT_SECONDS, Agent, CallTool, Script

# A task ends by itself well before this.
TASK_SECONDS = 3600


@dataclass
class TaskReport:
    state: str
    result: str
    steps: int
    seconds: float
    confirmations: list[str]


def run_task(service: Service, goal: str) -> TaskReport:
    """Plays a user who allows whatever the task asks to do, and cancels it if it asks for help."""
    route = f"/api/tasks/{service.call('POST', '/api/tasks', {'goal': goal})['id']}"
    confirmations, began = [], time.monotonic()

    def attend() -> bool:
        task = service.call("GET", route)
        match task["pending_action"]:
            case {"kind": "confirmation", "message": message}:
                confirmations.append(message)
                service.call("POST", f"{route}/respond", {"user_message": "yes"})
            case {"kind": _}:
                service.call("POST", f"{route}/cancel")
        return task["result"] is not None

    eventually("the task to end", attend, TASK_SECONDS)
    episode = service.call("GET", f"{route}/episode")
    seconds = time.monotonic() - began
    return TaskReport(episode["state"], episode["result"], len(episode["steps"]), seconds, confirmations)


@contextmanager
def scripted_host(script: Script) -> Iterator[str]:
    """Yields the address of a model host that makes the calls of `script` for one task."""
    calls: SimpleQueue[ToolCall | None] = SimpleQueue()
    results: SimpleQueue[Json] = SimpleQueue()

    def call_tool(tool: str, arguments: Json) -> Json:
        calls.put(ToolCall(tool, arguments))
        return results.get()

    def next_call(request: Json) -> ToolCall | None:
        if "keyboard_press" not in (tool["function"]["name"] for tool in request.get("tools", [])):
            return None  # The box wants a summary, or the words for an update.
        if replies := [it["content"] for it in request["messages"] if it["role"] == "tool"]:
            results.put(json.loads(replies[-1]))
        return calls.get()

    with ThreadPoolExecutor() as pool, MockHosts("", "That is all.", next_call).serving() as port:
        playing = pool.submit(script, Agent(call_tool))
        playing.add_done_callback(lambda _: calls.put(None))
        try:
            yield f"127.0.0.1:{port}"
        finally:
            results.put({"error": "the task ended before the script"})
        playing.result()


@contextmanager
def mcp_tools(service: Service) -> Iterator[CallTool]:
    """Connects the protocol's official client."""
    headers = {"Authorization": f"Bearer {service.token}"}
    http = httpx2.AsyncClient(headers=headers, timeout=2 * WAIT_SECONDS, trust_env=False)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(
            Client(streamable_http_client(f"{service.url}/mcp", http_client=http))
        ) as client,
    ):

        def call_tool(tool: str, arguments: Json) -> Json:
            result = portal.call(client.call_tool, tool, arguments)
            text = result.content[0].text
            return {"error": text} if result.is_error else json.loads(text)

        yield call_tool
