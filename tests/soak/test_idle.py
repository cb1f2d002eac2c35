"""An idle box writes nothing to its card."""

import time
from pathlib import Path

from hil.durability import WRITERS
from hil.waiting import eventually

import media
from conftest import ServiceFactory
from service import Service
from usage import proc_counters

# This is over twice the timeline's write interval.
IDLE_SECONDS = 70


def disk_activity(service: Service) -> tuple[int, dict[Path, tuple[int, int]]]:
    """Returns the bytes written to any disk, and each file's size and time, the log's too."""
    files = {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in service.folder.rglob("*")}
    return proc_counters(service.pid, "io")["write_bytes"], files


def test_nothing_is_written_while_the_screen_is_still_and_the_box_is_only_looked_at(
    make_service: ServiceFactory,
) -> None:
    service = make_service("timeline.enabled = true\ntimeline.store_frames = true", media.desktop(5), loop=False)
    api = service.start()
    api.import_video(media.desktop(6))
    api.post("/api/watches", when="text_appears", text="Build failed")
    for writer in WRITERS:
        list(writer(api, writer.__name__))
    eventually("the task's news to be told", lambda: not api.tool("query_agent_task")["tasks"])
    api.await_frames(12 * media.FRAME_RATE)
    # A search makes the timeline flush its buffer.
    assert media.MESSAGE in api.search("eyes_history", media.MESSAGE)

    before = disk_activity(service)
    for _ in range(IDLE_SECONDS // 10):
        time.sleep(10)
        for route in ("/health", "/api/status", "/metrics", "/api/screen/live", "/api/tasks", "/api/chat/history"):
            api.fetch(route)
    assert disk_activity(service) == before

    api.tool("save_memory", text="This is written")
    assert disk_activity(service) != before
