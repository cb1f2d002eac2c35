"""The memory and the vault."""

import pytest
from playwright.sync_api import expect

from accessibility import PHONE, assert_usable
from viewer import go_to, press


def add_documents(page, files):
    with page.expect_file_chooser() as chooser:
        press(page, "Add documents")
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def test_a_memory_is_added_and_removed_on_a_phone(page, blind, visit):
    page.set_viewport_size(PHONE)
    visit(blind)
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Memory").click()
    expect(page.get_by_role("heading", name="Memory")).to_be_focused()
    page.get_by_label("New memory").fill("The boot menu is F11")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Forget: The boot menu").click()
    assert_usable(page)
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()


def test_a_memory_appears_in_another_open_page_and_is_found_without_its_accents(page, blind, visit):
    visit(blind, "memory")
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    for text in ["The Café opens at nine", "The boot menu is F11"]:
        blind.post("/api/tools/save_memory", text=text)
    expect(page.get_by_role("listitem")).to_have_count(2)
    page.get_by_label("Filter the memories").fill("nine cafe")
    expect(page.get_by_role("listitem")).to_contain_text(["Café"])
    expect(page.get_by_role("listitem")).to_have_count(1)


@pytest.mark.core
def test_documents_are_added_searched_and_deleted(page, blind, visit):
    visit(blind, "vault")
    expect(page.get_by_text("No documents")).to_be_visible()
    add_documents(page, {"broken.pdf": b"rubbish", "<i>lease.txt": "The <b>rent</b> is 900 €.".encode("cp1252")})
    expect(page.get_by_role("listitem").first).to_contain_text("It is damaged")
    expect(page.get_by_text("1 document, 1 page")).to_be_visible()

    page.get_by_label("Search the documents").fill("rent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The <b>rent</b> is 900 €.")).to_be_visible()
    expect(page.get_by_text("<i>lease.txt, page 1")).to_be_visible()
    page.get_by_role("button", name="Delete <i>lease.txt").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No documents")).to_be_visible()


def test_every_match_in_the_vault_is_a_page_away(page, blind, visit):
    for number in range(20):
        blind.call("POST", f"/api/vault?name=flat-{number}.txt", f"The rent of flat {number} is due.".encode())
    visit(blind, "vault")
    page.get_by_label("Search the documents").fill("rent")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The first 8. There are more.")).to_be_visible()
    press(page, "Show more")
    expect(page.get_by_text("20 in all")).to_be_visible()
    assert len(set(page.get_by_text("is due.").all_inner_texts())) == 20


def test_files_go_on_being_added_on_another_page_and_a_failure_is_there_on_return(page, blind, visit):
    visit(blind, "vault")
    expect(page.get_by_text("No documents")).to_be_visible()
    with blind.frozen():
        add_documents(page, {"broken.pdf": b"rubbish", "lease.txt": b"The rent is 900."})
        go_to(page, "Memory")
        expect(page.get_by_role("heading", name="Memory")).to_be_visible()
    expect(page.get_by_text("broken.pdf was not added")).to_be_visible()
    go_to(page, "Vault")
    expect(page.get_by_role("listitem")).to_contain_text(["It is damaged", "lease.txt"])
