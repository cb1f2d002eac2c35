import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect

from accessibility import assert_usable
from service import MESSAGE, draw, draw_clip, flash
from viewer import press

NEW_YORK = "America/New_York"
TOWNS = ["Paris", "Hamburg", "Rome", "Stockholm", "Madrid"]
GOODS = "apple butter carpet diesel engine fabric garden hammer jacket ketchup market napkin orange pepper rubber"
INVOICES = [f"{town} {goods} payment is overdue" for town in TOWNS for goods in GOODS.split()]


def timeline_of(serve, last_text="pwned", **options):
    service = serve("timeline.enabled = true", **options)
    eventually(last_text, lambda: any(last_text in it["text"] for it in found(service, query=last_text)))
    return service


def found(service, **arguments):
    return service.post("/api/tools/eyes_history", **arguments)["matches"]


def search(page, words="", when=""):
    page.get_by_label("Words").fill(words)
    page.get_by_label("When").fill(when)
    press(page, "Search")


def test_the_timeline_is_searched_and_then_forgotten(page, serve, visit):
    service = timeline_of(serve)
    visit(service, "timeline")
    expect(page.get_by_role("status", name="Privacy")).to_contain_text("Timeline on")
    page.get_by_label("Words").fill("error saving")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem").first.locator("mark")).to_have_text(["Error", "saving"])
    expect(page.get_by_role("listitem").first).to_contain_text(MESSAGE)
    assert_usable(page)
    page.get_by_role("button", name="What did I do?").click()
    expect(page.get_by_role("main").get_by_role("listitem")).to_contain_text(["Quarterly report"])

    page.get_by_role("button", name="Forget…").click()
    page.get_by_role("dialog").get_by_role("button", name="Continue").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing was found")).to_be_visible()
    page.get_by_role("button", name="Turn off").click()
    expect(page.get_by_role("status", name="Privacy")).not_to_contain_text("Timeline on")


def test_every_text_is_listed_and_every_match_is_a_page_away(page, serve, visit, tmp_path):
    def line(number, text):
        first = number // 15 * 30 + 15
        place = f"x={30 + 40 * (number // 15)}:y={10 + 20 * (number % 15)}"
        return f"text='{text}':{place}:fontsize=15:fontcolor=white:enable='between(n,{first},{first + 24})'"

    clip = draw(tmp_path, 180, [*(line(*it) for it in enumerate(INVOICES)), flash(MESSAGE, 85, 325)])
    visit(timeline_of(serve, INVOICES[-1], source=f"file:{clip}"), "timeline")
    texts = page.get_by_role("main").get_by_role("listitem").locator("> div > .screen-text")
    search(page, when="last 10 minutes")
    expect(page.get_by_text("76 in all")).to_be_visible()
    assert sorted(texts.all_inner_texts()) == sorted([MESSAGE, *INVOICES])

    search(page, "overdue")
    for count in [10, 60]:
        expect(page.get_by_text(f"The first {count}. There are more.")).to_be_visible()
        press(page, "Show more")
    expect(page.get_by_text("75 in all")).to_be_visible()
    assert sorted(texts.all_inner_texts()) == sorted(INVOICES)


def test_a_result_is_forgotten_by_its_text_or_its_stretch_after_showing_what_will_go(page, serve, visit, clip):
    def stored():
        return " ".join(it["text"] for it in found(service, when="all"))

    service = timeline_of(serve)
    imported = service.import_video(clip)
    visit(service, "timeline")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name=re.compile("Forget: .*pwned")).click()
    dialog.get_by_role("button", name="All that was shown from").click()
    expect(dialog.get_by_role("list", name="The first lines")).to_contain_text("pwned")
    assert_usable(page)
    assert "pwned" in stored()
    press(dialog, "Forget")
    expect(page.get_by_text("It has been forgotten.")).to_be_visible()
    assert "pwned" not in stored() and MESSAGE in stored()

    press(page, f"Forget: {MESSAGE}")
    press(dialog, "This text, wherever it was")
    expect(dialog).to_contain_text(re.compile(f"{MESSAGE}.*Lines of the timeline: 1"))
    press(dialog, "Forget")
    expect(page.get_by_role("main")).not_to_contain_text(MESSAGE)
    assert MESSAGE not in stored()

    press(page, "Forget…")
    page.get_by_label("Stretch", exact=True).select_option(label="Everything")
    press(dialog, "Continue")
    with page.expect_response(lambda it: it.url.endswith("/api/eyes/forget")):
        press(dialog, "Forget")
    assert service.get(f"/api/recordings/{imported}")["unavailable"] == []


@pytest.mark.parametrize("page", [{"timezone_id": NEW_YORK}], indirect=True, ids=[""])
def test_times_are_shown_searched_and_forgotten_in_the_browsers_zone(page, serve, visit):
    service = timeline_of(serve)
    shown = datetime.fromisoformat(found(service, query=MESSAGE)[0]["from"]).astimezone(ZoneInfo(NEW_YORK))
    start, end = (shown + timedelta(minutes=it) for it in (-5, 5))
    around = f"from {start:%F %H:%M} to {end:%F %H:%M}"
    assert not found(service, when=around), "the box's own zone is another"

    visit(service, "timeline")
    search(page, "saving", around)
    expect(page.get_by_role("listitem")).to_contain_text([re.compile(f"{MESSAGE}.*{shown:%-I:%M:%S}")])
    press(page, "Forget…")
    page.get_by_label("Stretch", exact=True).select_option(label="Another time…")
    page.get_by_label("Time", exact=True).fill(around)
    dialog = page.get_by_role("dialog")
    press(dialog, "Continue")
    expect(dialog).to_contain_text(f"{start:%-I:%M}:00")
    press(dialog, "Forget")
    expect(page.get_by_text("Nothing was found")).to_be_visible()


def test_an_incident_is_shown_until_its_text_is_forgotten(page, serve, visit, tmp_path):
    clip = draw_clip(tmp_path)
    service = serve(source=f"file:{clip}", screen="loop = true")
    visit(service, "incidents")
    expect(page.get_by_text("No incidents")).to_be_visible()
    clip.unlink()
    expect(page.get_by_role("main")).to_contain_text("Signal lost")
    expect(page.locator("main img").first).to_be_visible()
    assert_usable(page)

    page.get_by_role("link", name="Timeline").click()
    page.get_by_role("button", name="Forget…").click()
    page.get_by_label("Only what holds this text").fill("Quarterly report")
    page.get_by_role("dialog").get_by_role("button", name="Continue").click()
    expect(page.get_by_role("dialog")).to_contain_text("incidents: 1", ignore_case=True)
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("It has been forgotten.")).to_be_visible()
    assert service.call("GET", "/api/incidents")["incidents"] == []
