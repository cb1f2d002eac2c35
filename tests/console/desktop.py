"""An X display that is filled by xev, which reports every key and button that arrives."""

import re
import subprocess
from contextlib import contextmanager

from hil.waiting import eventually

WIDTH, HEIGHT = 640, 360
EVENT = re.compile(
    r"(?P<device>Key|Button)(?P<change>Press|Release) event.*?root:\((?P<x>\d+),(?P<y>\d+)\)"
    r".*?(?:keysym \w+, (?P<key>\w+)\)|button (?P<button>\d),)",
    re.DOTALL,
)


class Desktop:
    def __init__(self, name, log):
        self.name, self.log, self.seen = name, log, 0

    def take(self, count):
        """Waits for that many more events, and returns all the new ones, as in `+a -a +1@20,30`."""

        def new_events():
            events = list(EVENT.finditer(self.log.read_text()))[self.seen :]
            return events if len(events) >= count else None

        events = eventually(f"{count} events", new_events, 60)
        self.seen += len(events)
        names = (it["key"] or "{button}@{x},{y}".format_map(it) for it in events)
        return " ".join("+-"[it["change"] == "Release"] + name for it, name in zip(events, names, strict=True))


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def xvfb(width, height):
    # With `-r`, a held key does not repeat.
    command = ("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-r", "-screen", "0", f"{width}x{height}x24")
    with running(*command, stdout=subprocess.PIPE) as server:
        yield f":{server.stdout.readline().strip()}"


@contextmanager
def xev_desktop(folder):
    log = folder / "xev.log"
    with xvfb(WIDTH, HEIGHT) as name, log.open("w") as output:
        xev = ("xev", "-display", name, "-bw", "0", "-geometry", f"{WIDTH}x{HEIGHT}+0+0")
        with running("stdbuf", "-oL", *xev, stdout=output):
            eventually("xev's window", lambda: "Expose" in log.read_text())
            yield Desktop(name, log)
