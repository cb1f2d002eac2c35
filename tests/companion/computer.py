"""The watched computer: a desktop, its programs and the built companion."""

import subprocess
from contextlib import ExitStack
from os import environ
from pathlib import Path
from threading import Thread

from hil.waiting import eventually

HERE = Path(__file__).parent


class Program:
    def __init__(self, command: list, environment: dict[str, str]) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **pipes)
        self.lines: list[str] = []
        Thread(target=self._read_output, daemon=True).start()

    def _read_output(self) -> None:
        for line in self.process.stdout:
            print(line, end="")
            self.lines.append(line.rstrip("\n"))

    def lines_with(self, text: str) -> list[str]:
        return [line for line in self.lines if text in line]

    def await_line(self, text: str, times: int = 1) -> None:
        eventually(repr(text), lambda: len(self.lines_with(text)) >= times, seconds=60)

    def type(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Computer(ExitStack):
    """Runs the `desktop` script with the given arguments."""

    def __init__(self, companion: Path, *arguments) -> None:
        super().__init__()
        self._companion = companion
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        desktop = self.enter_context(subprocess.Popen([HERE / "desktop", *arguments], text=True, **pipes))
        variables = dict(line.split("=", 1) for line in iter(lambda: desktop.stdout.readline().strip(), ""))
        assert variables, "the desktop did not start"
        self.environment = {"PATH": environ["PATH"], **variables}
        self.pairing = Path(variables["XDG_CONFIG_HOME"]) / "afterimage/companion.json"

    def start(self, *command, **variables: str) -> Program:
        program = Program(list(command), self.environment | variables)
        self.callback(program.stop)
        return program

    def run(self, *command) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60, check=False)

    def press(self, *keys: str) -> None:
        self.run("xdotool", "key", *keys).check_returncode()

    def pair(self, url: str, code: str) -> subprocess.CompletedProcess[str]:
        return self.run(self._companion, "pair", url, code)

    def start_companion(self, *flags: str, **variables: str) -> Program:
        return self.start(self._companion, *flags, **variables)
