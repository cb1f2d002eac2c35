import re

import pytest
from hil.waiting import eventually
from playwright.sync_api import expect

from service import MESSAGE
from viewer import SHOWS_BOX, double_click, go_to, press, set_hidden


def test_a_firing_waits_for_a_tab_that_was_hidden_or_closed_with_its_time_and_picture(page, new_page, played, visit):
    visit(played, "memory")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    set_hidden(page, True)
    played.post("/api/watches", text=MESSAGE, since=600)
    eventually("its picture", lambda: any("image_url" in it for it in played.get("/api/watches/firings")["firings"]))
    set_hidden(page, False)

    for viewer in [page, visit(played, "memory", viewer=new_page())]:
        viewer.get_by_role("complementary").get_by_role("link", name="A watch has fired at").click()
        firing = viewer.get_by_role("listitem").filter(has_text=MESSAGE)
        expect(firing.locator("time")).to_contain_text(re.compile(r"\d:\d\d:\d\d"))
        firing.scroll_into_view_if_needed()
        expect(firing.locator("img")).to_have_js_property("naturalWidth", 640)
        assert firing.locator("img").evaluate(SHOWS_BOX, 200)
        expect(viewer.get_by_role("complementary")).not_to_contain_text("fired")


def test_a_watch_says_that_it_cannot_see_its_screen(page, blind, visit):
    blind.post("/api/watches", text='Say "done"')
    visit(blind, "watches")
    expect(page.get_by_role("listitem")).to_contain_text(
        re.compile("“Say \"done\"” appears.*It cannot see the screen, because screen 'main' is off.*Not working")
    )


def test_a_watch_and_its_firing_say_that_the_webhook_failed(page, played, visit):
    visit(played, "watches")
    page.get_by_label("Text", exact=True).fill("Quarterly report")
    page.get_by_label("Then", exact=True).select_option(label="Call the webhook “pager”")
    page.get_by_label("Every time").check()
    press(page, "Add watch")
    expect(page.get_by_role("listitem").filter(has_text="call pager")).to_contain_text(["answered 404"] * 2)
    expect(page.get_by_role("listitem").filter(has_text="Not working")).to_have_count(1)
    expect(page.get_by_role("complementary")).to_contain_text("But webhook 'pager' answered 404")


@pytest.mark.core
def test_a_double_click_on_a_bin_removes_one_watch_and_that_can_be_undone(page, blind, visit):
    def texts():
        return sorted(watch["text"] for watch in blind.get("/api/watches")["watches"])

    visit(blind, "watches")
    for text in ["first", "second"]:
        blind.post("/api/watches", text=text)
    bins = page.get_by_role("button", name="Remove the watch")
    expect(bins).to_have_count(2)
    double_click(page, bins.first, until=lambda: expect(bins).to_have_count(1))
    expect(page.get_by_role("listitem")).to_contain_text(['Removed: When "first"', "second"])
    assert texts() == ["second"]
    press(page, "Undo")
    expect(bins).to_have_count(2)
    assert texts() == ["first", "second"]


def test_a_watch_for_a_pattern_in_a_region_is_listed_once_it_has_fired(page, serve, visit):
    visit(serve(screen="loop = true"), "watches")
    page.get_by_label("Look for").select_option(label="A regular expression")
    page.get_by_label("Regular expression", exact=True).fill("Error [0-9]+")
    page.get_by_label("Only in the region").fill("640x100+0+160")
    page.get_by_role("button", name="Add watch").click()
    expect(page.get_by_role("listitem").filter(has=page.locator("time"))).to_contain_text(MESSAGE)


def test_a_watch_is_set_for_a_still_screen(page, played, visit):
    visit(played, "watches")
    page.get_by_label("When", exact=True).select_option(label="The screen stays still")
    # In Firefox, `fill` adds to what a number field has.
    page.get_by_label("For seconds").press("Control+a")
    page.keyboard.type("1\n")
    go_to(page, "Memory")
    expect(page.get_by_role("complementary")).to_contain_text("stays still for 1 s")
