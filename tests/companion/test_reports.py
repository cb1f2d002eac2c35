"""Tests what the companion reports about windows, focused text and the screen lock."""

import json
import signal
from threading import Thread

from jeepney import new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from sample_pdfs import NAMES

LOCKED = {"app": "", "title": "", "locked": True}


def open_form(computer):
    fields = ["--field=Name", "--field=Password:H", "--field=Note"]
    return computer.start("yad", "--title=Sign in", "--form", *fields, "Zoë Müller", "hunter2", "the last field")


def test_windows_are_listed_from_the_top_and_one_without_accessibility_has_only_its_title(start_reporting, box):
    computer, _ = start_reporting()
    open_form(computer)
    box.await_report(title="Sign in", focused_text="Zoë Müller")
    terminal = computer.start("xterm", "-title", "Größe 😀", "-e", "cat")
    front, behind = {"app": "XTerm", "title": "Größe 😀"}, {"app": "Yad", "title": "Sign in"}
    assert box.await_report(**front, windows=[front, behind]) == {**front, "windows": [front, behind], "locked": False}

    computer.run("xdotool", "getactivewindow", "set_window", "--name", "Renamed").check_returncode()
    box.await_report(app="XTerm", title="Renamed")
    terminal.stop()
    box.await_report(**behind, windows=[behind], focused_text="Zoë Müller")


def test_the_focused_text_follows_the_keyboard_but_never_into_a_password(start_reporting, box):
    computer, _ = start_reporting()
    open_form(computer)
    box.await_report(focused_text="Zoë Müller")
    computer.press("End", "period")
    box.await_report(focused_text="Zoë Müller.")
    computer.press("Tab")
    box.await_report(title="Sign in", focused_text=None)
    computer.press("End", "x")
    # A whole heartbeat passes while the password field has the focus.
    report_count = len(box.reports)
    box.await_report(lambda _: len(box.reports) > report_count)
    computer.press("Tab")
    box.await_report(focused_text="the last field")
    assert {it.get("focused_text") for it in box.reports} == {None, "Zoë Müller", "Zoë Müller.", "the last field"}


def test_text_that_had_the_keyboard_before_the_start_is_found(start_reporting, box):
    computer, first = start_reporting()
    open_form(computer)
    box.await_report(focused_text="Zoë Müller")
    first.stop()
    computer.press("Tab", "Tab")
    computer.start_companion()
    box.await_report(focused_text="the last field")


def test_a_program_that_hangs_loses_its_text_and_blocks_nothing_else(start_reporting, box):
    computer, _ = start_reporting()
    form = open_form(computer)
    box.await_report(focused_text="Zoë Müller")
    form.process.send_signal(signal.SIGSTOP)
    box.await_report(title="Sign in", focused_text=None)
    terminal = computer.start("xterm", "-title", "Another", "-e", "cat")
    box.await_report(title="Another")
    form.process.send_signal(signal.SIGCONT)
    terminal.stop()
    box.await_report(focused_text="Zoë Müller")


def test_without_any_bus_the_titles_are_still_reported(start_reporting, box, pdf_folder, tmp_path):
    nowhere = f"unix:path={tmp_path}/no-bus"
    _, companion = start_reporting(pdf_folder, DBUS_SESSION_BUS_ADDRESS=nowhere, DBUS_SYSTEM_BUS_ADDRESS=nowhere)
    for warning in ("Cannot see focused text", "Cannot see selected files", "a lock may go unreported"):
        companion.await_line(warning)
    report = box.await_report(app="Thunar", selected=None, focused_text=None)
    assert pdf_folder.name in report["title"]


def test_while_the_screensaver_is_on_nothing_else_is_reported_or_uploaded(start_reporting, box, pdf_folder):
    computer, _ = start_reporting(pdf_folder)
    selection = box.await_report(selected=NAMES)["selection"]
    computer.start("mate-screensaver")
    screensaver = "mate-screensaver-command"
    box.await_report(lambda _: "inactive" in computer.run(screensaver, "--query").stdout)
    computer.run(screensaver, "--activate")
    assert box.await_report(locked=True) == LOCKED
    assert box.fetch(selection, 0) == "the computer is locked"
    computer.run(screensaver, "--deactivate")
    box.await_report(locked=False, selected=NAMES)


def test_a_session_that_logind_calls_locked_is_never_reported_on(start_desktop, box):
    """logind is mocked, because a real one needs a seat."""
    computer = start_desktop()
    locked_hint = [True]
    bus = open_dbus_connection(computer.environment["DBUS_SYSTEM_BUS_ADDRESS"])
    bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))

    def serve():
        try:
            while call := bus.receive():
                if call.body == ("org.freedesktop.login1.Session", "LockedHint"):
                    bus.send(new_method_return(call, "v", (("b", locked_hint[0]),)))
        except ConnectionError:
            bus.close()

    Thread(target=serve, daemon=True).start()
    computer.start("xterm", "-title", "Private", "-e", "cat")
    computer.run("xdotool", "search", "--sync", "--onlyvisible", "--name", "Private").check_returncode()
    computer.pair(box.url, "123456").check_returncode()
    computer.start_companion()
    box.await_report(**LOCKED)
    assert "Private" not in json.dumps(box.reports)
    locked_hint[0] = False
    box.await_report(title="Private", locked=False)
