//! Tests that the vault finds what a person sees on a page, and nothing else.

use serde_json::{Value, json};

use crate::support::documents::{docx_with_picture, drawn_pdf, inline_image, page_image, pdf, text_at};
use crate::support::service::Service;
use crate::support::until;
use crate::vault::{add, best_match};

/// Adds a document, and returns all its text if it has at most eight passages.
async fn text_of(service: &Service, name: &str, bytes: Vec<u8>) -> String {
    let (status, added) = add(service, name, bytes).await;
    assert_eq!(status, 200, "{name}: {added}");
    let matches = service.tool("vault_search", json!({"query": name})).await["matches"].take();
    Vec::from_iter(matches.as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap())).join("\n")
}

#[tokio::test]
async fn a_row_is_found_under_its_header_on_any_page_and_in_any_format() {
    let service = Service::start("none", "").await;
    let rows = |numbers: std::ops::Range<u32>| {
        let cells = |n| [format!("P{n}"), format!("Valve of the loop {}", n % 7), format!("{}", 30 * n)];
        let cells = |n| if n == 0 { ["Part", "Use", "Price"].map(String::from) } else { cells(n) };
        let row = |n| {
            String::from_iter(
                [50, 150, 400].iter().zip(cells(n)).map(|(x, it)| text_at(*x, 700 - 20 * (n % 30), &it)),
            )
        };
        String::from_iter(numbers.map(row))
    };
    add(&service, "parts.pdf", drawn_pdf(&[rows(0..30), rows(30..60)])).await;
    let found = best_match(&service, "P55").await;
    let text = found["text"].as_str().unwrap();
    assert!(
        text.starts_with("Part | Use | Price\n") && text.contains("P55 | Valve of the loop 6 | 1650\n"),
        "{text}"
    );
    assert_eq!(found["page"], 2);

    let fixture = |extension| std::fs::read(format!("tests/fixtures/workbooks/stock.{extension}")).unwrap();
    let csv = encoding_rs::WINDOWS_1252.encode("Name;Room\r\nZoë;4\r\n").0.into_owned();
    for (format, bytes) in
        [("xlsx", fixture("xlsx")), ("xls", fixture("xls")), ("ods", fixture("ods")), ("csv", csv)]
    {
        let name = format!("stock.{format}");
        assert!(text_of(&service, &name, bytes).await.ends_with("Name | Room\nZoë | 4"), "{format}");
        assert_eq!(service.get("/api/vault").await.1["documents"][0]["format"], format);
    }
}

#[tokio::test]
async fn a_pdf_gives_what_is_drawn_and_not_what_its_layer_says() {
    let service = Service::start("none", "").await;
    let hidden = [
        text_at(60, 700, "The rent is 900."),
        format!("q 1 g {} Q", text_at(60, 650, "White on white")),
        format!("q 3 Tr {} Q", text_at(60, 600, "Never drawn")),
        format!("{} 50 540 200 30 re f", text_at(60, 550, "Blacked out")),
        format!("q 50 440 200 30 re f 1 g {} Q", text_at(60, 450, "White on black")),
    ];
    assert_eq!(
        text_of(&service, "hidden.pdf", drawn_pdf(&[hidden.join("\n")])).await,
        "The rent is 900.\n\nWhite on black"
    );

    let claim = |actual: &str, shown: &str| {
        format!("/Span << /ActualText ({actual}) >> BDC {} EMC", text_at(60, 700, shown))
    };
    let false_layer = claim("Uif!cpjmfs!xbt!tfswjdfe!jo!Nbsdi", "The boiler was serviced in March");
    assert_eq!(
        text_of(&service, "false.pdf", drawn_pdf(&[false_layer])).await,
        "The boiler was serviced in March"
    );
}

#[tokio::test]
async fn a_picture_within_a_document_is_read() {
    let service = Service::start("none", "").await;
    let page = format!("{} {}", inline_image("Parking permit 4417"), text_at(60, 100, "See above."));
    assert_eq!(text_of(&service, "a.pdf", drawn_pdf(&[page])).await, "Parking permit 4417\n\nSee above.");
    let word = docx_with_picture(&page_image("Parking permit 4418", "-png"));
    assert_eq!(text_of(&service, "a.docx", word).await, "Parking permit 4418");
}

#[tokio::test]
async fn a_document_that_an_earlier_release_read_is_read_again() {
    let mut service = Service::start("none", "").await;
    let id = add(&service, "lease.pdf", pdf(&["The rent is 900."])).await.1["id"].take();
    service.terminate().await;
    let database = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    database.execute_batch("DELETE FROM vault_readings; UPDATE passages SET text = 'garbled'").unwrap();
    drop(database);
    service.crash_and_restart().await;
    let is_mended = |found: &Value| found["text"] == "The rent is 900.";
    let found =
        until("its new text", async || Some(best_match(&service, "rent").await).filter(is_mended)).await;
    assert_eq!(found["document_id"], id);
    assert_eq!(service.get("/api/vault").await.1["totals"]["passages"], 1);
}
