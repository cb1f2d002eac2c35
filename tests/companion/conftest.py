"""Tests of the built companion on a real desktop. `make test` runs them."""

from pathlib import Path

import pytest

from box import MockBox
from computer import Computer
from sample_pdfs import write_pdfs


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default="target/debug/afterimage")
    parser.addoption("--companion", type=Path, default="target/debug/afterimage-companion")


@pytest.fixture
def pdf_folder(tmp_path):
    return write_pdfs(tmp_path / "Mes papiers d'été")


@pytest.fixture
def start_desktop(request):
    """Returns a function that starts a desktop, optionally with a folder's files selected."""

    def start(*arguments):
        computer = Computer(request.config.getoption("companion").absolute(), *arguments)
        request.addfinalizer(computer.close)
        return computer

    return start


@pytest.fixture
def box():
    with (box := MockBox()).serving():
        yield box


@pytest.fixture
def start_reporting(start_desktop, box):
    """Returns a function that starts a desktop and a companion that reports to the mock box."""

    def start(*arguments, flags=(), **variables):
        computer = start_desktop(*arguments)
        computer.pair(box.url, "123456").check_returncode()
        companion = computer.start_companion(*flags, **variables)
        box.await_report()
        return computer, companion

    return start
