"""Usage: mcp_client.py URL TOKEN READ_ONLY_TOKEN MESSAGE

Runs the official SDK's client against a service whose screen has flashed MESSAGE.
"""

import asyncio
import base64
import contextlib
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

url, owner_token, read_only_token, message = sys.argv[1:]


@contextlib.asynccontextmanager
async def connect(token, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def read_only_hints(client):
    return {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}


async def replay(client):
    reports = []

    async def on_progress(progress, total, text):
        reports.append(text)

    result = await client.call_tool(
        "computer_replay", {"query": "error", "seconds": 600}, progress_callback=on_progress
    )
    assert not result.is_error and message in result.content[0].text, result.content[0]
    pictures = [base64.b64decode(block.data) for block in result.content if block.type == "image"]
    assert pictures and all(it.startswith((b"\x89PNG", b"\xff\xd8")) for it in pictures)
    labels = [block.text for block in result.content[1:] if block.type == "text"]
    assert len(labels) == len(pictures) and all("of the screen at scale" in it for it in labels), labels
    assert reports


async def main():
    for mode in ["auto", "legacy"]:
        async with connect(owner_token, mode) as client:
            tools = await read_only_hints(client)
            assert tools["computer_replay"] and tools["wait_for"] and not tools["save_memory"]
            assert "keyboard_type" not in tools, "control is off"
            await replay(client)
            invalid = await client.call_tool("computer_replay", {"query": "error", "seconds": "soon"})
            assert invalid.is_error and "seconds" in invalid.content[0].text

    for token, may_act in [(owner_token, True), (read_only_token, False)]:
        async with connect(token) as client:
            assert all((await read_only_hints(client)).values()) != may_act
            assert not (await client.call_tool("get_current_time")).is_error
            assert (await client.call_tool("save_memory", {"text": token})).is_error != may_act


asyncio.run(main())
