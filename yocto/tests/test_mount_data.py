"""Runs board/image/mount-data on a file, in a mount namespace of its own."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import PROJECT

SIZE = 2**24


class Board:
    """The script, with each path that it uses moved into one folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.partition = root / "dev/afterimage/data"
        for folder in ("dev/afterimage", "data", "run", "proc"):
            (root / folder).mkdir(parents=True)
        (root / "proc/cmdline").touch()
        script = (PROJECT / "board/image/mount-data").read_text()
        script = re.sub(r"(?<=[ =>])/(dev|data|run|proc|var)\b", rf"{root}/\1", script)
        # A file has no partition table to grow in, and this machine has no such user.
        script = script.replace("grow ||", "true ||").replace("-o afterimage -g afterimage", "")
        (root / "mount-data").write_text(script)

    def run(self, command: str) -> str:
        isolated = ("unshare", "--mount", "sh", "-ec", command)
        return subprocess.check_output(isolated, cwd=self.root, text=True).strip()

    def boot(self, then: str = "") -> list[str]:
        """Returns the partition's state, and the words that `then` prints."""
        return self.run(f"sh mount-data >&2; cat run/afterimage-data; {then}").split()


@pytest.fixture
def board(tmp_path: Path) -> Board:
    board = Board(tmp_path)
    board.partition.write_bytes(bytes(SIZE))
    board.run("sh mount-data erase")
    try:
        board.run("mount dev/afterimage/data data")
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("mounting a file needs root, and a kernel that offers a loop device")
    return board


@pytest.mark.parametrize("erased", [b"\x00", b"\xff"])
def test_a_blank_partition_is_formatted_and_keeps_its_files(board: Board, erased: bytes) -> None:
    board.partition.write_bytes(erased * SIZE)
    assert board.boot("echo kept >var/lib/afterimage/file") == ["remade"]
    assert board.boot("cat var/lib/afterimage/file") == ["ready", "kept"]


@pytest.mark.parametrize("offset", [0, SIZE - 5])
def test_one_that_cannot_be_mounted_is_left_alone_until_it_is_erased(
    board: Board, offset: int
) -> None:
    content = (bytes(offset) + b"lease").ljust(SIZE, b"\0")
    board.partition.write_bytes(content)
    assert board.boot("stat -f -c %T var/lib/afterimage") == ["volatile", "tmpfs"]
    assert board.partition.read_bytes() == content

    board.run("sh mount-data erase")
    assert board.boot() == ["ready"]


def test_the_factory_reset_erases_what_a_restore_set_aside_too(board: Board) -> None:
    assert board.boot("mkdir data/afterimage/replaced; touch data/factory-reset") == ["ready"]
    assert board.boot("ls -A data/afterimage") == ["ready"]
