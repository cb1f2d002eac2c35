"""Records xterm. Real commands are run first, and their output is then shown at a seeded pace."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TextIO

from screens.screen import running

from .recorder import (
    FPS,
    FULL_HD,
    HD,
    Box,
    Message,
    Recorder,
    Size,
    SteppedDisplay,
    Truth,
    dictionary,
    durations,
    recorder,
    stepped_display,
)

CELL_WIDTH, CELL_HEIGHT = 10, 20
PROMPT = "dev@build:~/shop$ "
# Each has a command that fails, a part of the line that says why, and a question about it.
FAILURES = (
    ("echo 'int f() {{ return {word}; }}' >{word}.c; cc -c {word}.c", "undeclared (", "what was undeclared?"),
    ("echo '#include <{word}.h>' >{word}.c; cc -c {word}.c", "fatal error", "what was the fatal error?"),
    ("echo 'int main() {{ return 0; }}' | cc -xc - -l{word}", "cannot find", "what couldn't ld find?"),
    ("make {word}", "No rule", "which target had no rule?"),
    ("python3 -c 'import {word}_{number}'", "ModuleNotFound", "which module was not found?"),
    ("python3 -c 'import os; os.environ[\"{word}\"]'", "KeyError", "what was that KeyError?"),
    ("python3 -c 'int(\"{number}{word}\")'", "ValueError", "what was the invalid literal?"),
    ("cp {word}-{number}.conf backup", "cannot stat", "why did cp fail?"),
    ("mkdir -p {word}/{number}; rmdir {word}", "not empty", "why couldn't it remove the directory?"),
    ("touch {word}.sh; ./{word}.sh", "denied", "where was permission denied?"),
    ("date -d {word}{number}", "invalid date", "what was wrong with the date?"),
    ("{word}ctl restart", "not found", "which command wasn't found?"),
)


class Terminal:
    def __init__(self, output: TextIO, display: SteppedDisplay, video: Recorder) -> None:
        self.output, self.display, self.video = output, display, video
        self.rows = video.size[1] // CELL_HEIGHT
        self.row = 0
        self.messages: list[tuple[Message, int]] = []  # Each has its row.
        # The row below these is the marker's, and does not scroll.
        output.write(f"\x1b[1;{self.rows}r")

    def show(self, text: str, frames: int = 1) -> None:
        """Writes text whose lines fit the width, and records the result."""
        scrolled = max(0, self.row + text.count("\n") - (self.rows - 1))
        self.row += text.count("\n") - scrolled
        self.messages = [(message, row - scrolled) for message, row in self.messages if row >= scrolled]
        marker = red, green, blue = self.display.next_marker()
        self.output.write(f"{text}\x1b7\x1b[{self.rows + 1};1H\x1b[48;2;{red};{green};{blue}m   \x1b8")
        self.output.flush()
        shown = [(message, self.box(message, row)) for message, row in self.messages]
        self.video.add(self.display.grab(marker), shown, frames)

    def clear(self) -> None:
        self.row, self.messages = 0, []
        self.show("\x1b[H\x1b[2J")

    def enter(self, command: str) -> None:
        """Types the start of a command, and takes the rest from the shell's history."""
        for text in (PROMPT, *command[:4], command[4:]):
            self.show(text, 3)
        self.show("\n")

    @staticmethod
    def box(message: Message, row: int) -> Box:
        return 0, row * CELL_HEIGHT, (len(message.text) + 1) * CELL_WIDTH, (row + 1) * CELL_HEIGHT


@contextmanager
def terminal(folder: Path, size: Size) -> Iterator[Terminal]:
    geometry = f"{size[0] // CELL_WIDTH}x{size[1] // CELL_HEIGHT + 1}+0+0"
    options = f"-fn {CELL_WIDTH}x{CELL_HEIGHT} -bg black -fg gray -b 0 -bw 0 +j -geometry {geometry}"
    with TemporaryDirectory() as work, stepped_display(size) as display, recorder(folder, size) as video:
        os.mkfifo(pipe := Path(work) / "output")
        # Opening it for reading too does not wait for xterm, which might fail to start.
        with (
            open(os.open(pipe, os.O_RDWR), "w") as output,
            running("xterm", *options.split(), "-e", "cat", pipe, env=display.environment),
        ):
            yield Terminal(output, display, video)


def output_of(command: str, folder: str) -> list[str]:
    environment = {"PATH": os.environ["PATH"], "LC_ALL": "C"}
    shell = ["bash", "-c", f"exec 2>&1; {command}"]
    done = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return [line[: HD[0] // CELL_WIDTH - 1] for line in done.stdout.splitlines()]


def log_lines(random: Random, words: list[str]) -> Iterator[str]:
    milliseconds = 0
    while True:
        milliseconds += random.randint(5, 60)
        time = f"09:{milliseconds // 60000:02}:{milliseconds % 60000 / 1000:06.3f}"
        request = f"{random.choice(('GET', 'GET', 'POST', 'PUT'))} /{'/'.join(random.sample(words, 2))}"
        result = f"{random.choice((200, 200, 200, 204, 304))} {random.randint(1, 900)} ms"
        yield f"{time} INFO worker-{random.randint(1, 8)} {request} {result} trace={random.getrandbits(32):08x}"


def record(folder: Path, random: Random, seconds: float) -> Truth:
    """Builds and logs alternate. After each, a command fails, and its message is cleared or scrolls away."""
    words = dictionary()
    log = log_lines(random, words)
    failures = zip(random.sample(FAILURES, len(FAILURES)), durations(random), strict=False)
    with TemporaryDirectory() as work, terminal(folder, HD) as xterm:
        for number, ((template, cause, question), frames) in enumerate(failures):
            if xterm.video.seconds >= seconds:
                break
            if number % 2:
                command, lines = "tail -f shop.log", [next(log) for _ in range(random.randint(20, 40))]
            else:
                targets = [f"{it}.o" for it in random.sample(words, 8)]
                for target in targets:
                    (Path(work) / target).with_suffix(".c").write_text("int version = 1;\n")
                command = f"make {' '.join(targets)}"
                lines = output_of(command, work)
            xterm.enter(command)
            for line in lines:
                xterm.show(f"{line}\n", random.randint(1, 3 if number % 2 else 12))

            command = template.format(word=random.choice(words), number=random.randrange(1000, 10000))
            lines = output_of(command, work)
            at = next(at for at, line in enumerate(lines) if cause in line)
            xterm.enter(command)
            xterm.messages.append((Message("command", lines[at], question), xterm.row + at))
            xterm.show("".join(f"{line}\n" for line in lines), frames)
            if random.random() < 0.5:
                xterm.clear()
            else:
                for _ in range(xterm.rows // 6):
                    xterm.show("".join(f"{next(log)}\n" for _ in range(6)))
        xterm.show(PROMPT, FPS)
    return xterm.video.truth


def record_log(folder: Path, random: Random, seconds: float) -> Truth:
    """A 1080p log gains one line in each frame."""
    with terminal(folder, FULL_HD) as xterm:
        truth = xterm.video.truth
        for line in log_lines(random, dictionary()):
            if xterm.video.seconds >= seconds:
                break
            xterm.show(f"{line}\n")
            truth.log.append(line)
    truth.shown_log = truth.log
    return truth


def record_still(folder: Path, random: Random, seconds: float) -> Truth:
    log = log_lines(random, dictionary())
    with terminal(folder, FULL_HD) as xterm:
        xterm.show("".join(f"{next(log)}\n" for _ in range(xterm.rows)), round(seconds * FPS))
    return xterm.video.truth
