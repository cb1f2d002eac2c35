"""Tests which files are reported as selected, and which of them the box can fetch."""

import json
import shutil

import pytest

from sample_pdfs import NAMES

OUTDATED = "those files are no longer the selected ones"


@pytest.mark.parametrize("file_manager", ["thunar", "caja", "nemo", "nautilus"])
def test_the_selection_is_reported_kept_behind_another_window_and_uploaded(
    start_reporting, box, pdf_folder, file_manager
):
    if file_manager in ("nemo", "nautilus") and not shutil.which(file_manager):
        pytest.skip(f"{file_manager} is not installed, and too large for `make test` to install")
    computer, companion = start_reporting(pdf_folder, file_manager)
    selection = box.await_report(selected=NAMES, selection_in_front=True)["selection"]
    computer.start("xterm", "-title", "Console", "-e", "cat")
    box.await_report(title="Console", selected=NAMES, selection=selection, selection_in_front=False)
    for index, name in enumerate(NAMES):
        assert box.fetch(selection, index) == (pdf_folder / name).read_bytes()
        companion.await_line(f"Handed over {name}")
    assert not [it for it in box.reports if "/" in json.dumps(it.get("selected"))]


def test_the_box_gets_only_what_is_selected_now(start_reporting, box, pdf_folder, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("never selected")
    (pdf_folder / "link.pdf").symlink_to(secret)
    (pdf_folder / "z folder").mkdir()
    computer, _ = start_reporting(pdf_folder)
    selection = box.await_report(selected=NAMES)["selection"]
    assert box.fetch(selection, 3) == "the selection has no such file"
    assert box.fetch(str(secret), 0) == OUTDATED
    assert box.fetch(selection, 1, path=str(secret)) == (pdf_folder / NAMES[1]).read_bytes()

    # Thunar lists folders first.
    computer.press("Home", "Down")
    single = box.await_report(selected=[NAMES[1]])["selection"]
    assert box.fetch(selection, 0) == OUTDATED
    assert box.fetch(single, 0) == (pdf_folder / NAMES[1]).read_bytes()
    computer.press("ctrl+w")
    box.await_report(windows=None, selected=None, selection=None)
    assert box.fetch(single, 0) == OUTDATED


def test_a_view_that_hides_its_selection_is_reported(start_reporting, box, pdf_folder):
    computer, companion = start_reporting(pdf_folder)
    box.await_report(selected=NAMES)
    computer.press("ctrl+1")
    companion.await_line("no files: switch Thunar to its list view")
    box.await_report(app="Thunar", selected=None)


def test_confirm_here_asks_once_for_each_round_of_a_selection(start_reporting, box, pdf_folder):
    _, companion = start_reporting(pdf_folder, flags=["--confirm-here"])
    selection = box.await_report(selected=NAMES)["selection"]
    question = "Hand 3 files to the box? [y/N]"
    files = [(pdf_folder / name).read_bytes() for name in NAMES]
    declined = ["the computer's user said no"] * 3
    for times, (typed, expected) in enumerate([("", declined), ("y", files), ("n", declined)], 1):
        box.request_file(selection, 0)
        companion.await_line(question, times)
        companion.type(typed)
        assert [box.next_response(), box.fetch(selection, 1), box.fetch(selection, 2)] == expected
    assert len(companion.lines_with(question)) == len(companion.lines_with(str(pdf_folder / NAMES[0]))) == 3
