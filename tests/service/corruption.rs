//! Tests recovery from a corrupt database, such as a failing SD card leaves.

use std::os::unix::fs::FileExt;

use reqwest::Method;
use serde_json::json;

use crate::support::service::{Service, reply};
use crate::support::until;

const PAGE_BYTES: u64 = 4096;

/// Stops the service, overwrites the table's root page, and returns the file's bytes.
async fn corrupt_table(service: &mut Service, table: &str) -> Vec<u8> {
    service.terminate().await;
    let file = service.path("data/afterimage.db");
    let db = rusqlite::Connection::open(&file).unwrap();
    let page = db.query_row("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table], |row| row.get(0));
    drop(db);
    let page: u32 = page.unwrap_or(1);
    let handle = std::fs::File::options().write(true).open(&file).unwrap();
    handle.write_all_at(&[0x5a; PAGE_BYTES as usize], u64::from(page - 1) * PAGE_BYTES).unwrap();
    std::fs::read(file).unwrap()
}

#[tokio::test]
async fn a_corrupt_database_is_quarantined_whenever_it_is_detected_and_the_service_says_so() {
    // These tables are first read when the database opens, during start-up, and at a later request.
    for table in ["sqlite_schema", "tasks", "passages"] {
        let mut service = Service::start("none", "").await;
        service.tool("save_memory", json!({"text": "Old"})).await;
        service.output(&["pause"]).await;
        let corrupted = corrupt_table(&mut service, table).await;
        let segment = service.path("data/recordings/old/0.seg");
        if table != "passages" {
            std::fs::create_dir_all(segment.parent().unwrap()).unwrap();
            std::fs::write(&segment, "video").unwrap();
        }

        service.crash_and_restart().await;
        if table == "passages" {
            assert_eq!(service.get("/api/memories").await.0, 503);
            until("the restart", async || service.log().contains("has been moved").then_some(())).await;
            service.connect().await;
        }
        let status = service.status().await;
        let folder = status["store"]["set_aside"].as_str().unwrap();
        assert!(std::fs::read(service.path(&format!("data/{folder}/afterimage.db"))).unwrap() == corrupted);
        assert_eq!(
            service.path(&format!("data/recordings/{folder}/old/0.seg")).exists(),
            table != "passages"
        );
        assert_eq!(status["paused"], table != "sqlite_schema", "{table}");
        assert!(service.output(&["status"]).await.contains(folder));
        service.tool("save_memory", json!({"text": "New"})).await;
    }
}

#[tokio::test]
async fn an_emptied_database_loses_no_document_and_only_the_owner_deletes_what_is_quarantined() {
    let mut service = Service::start("none", "").await;
    std::fs::write(service.path("note.txt"), "The only copy").unwrap();
    service.output(&["vault", "add", "note.txt"]).await;
    service.terminate().await;
    std::fs::write(service.path("data/afterimage.db"), "").unwrap();

    service.crash_and_restart().await;
    assert!(service.status().await["store"]["set_aside"].is_string() && service.has_stored("The only copy"));
    assert_eq!(reply(service.request(Method::DELETE, "/api/damaged")).await.0, 200);
    assert!(service.status().await["store"]["set_aside"].is_null() && !service.has_stored("The only copy"));
}

#[tokio::test]
async fn a_damaged_database_goes_with_its_time_or_its_text_and_its_documents_stay() {
    let mut service = Service::start("none", "").await;
    for request in [json!({"when": "last hour"}), json!({"text": "zanzibar"})] {
        std::fs::write(service.path("note.txt"), "The only copy").unwrap();
        service.output(&["vault", "add", "note.txt"]).await;
        service.output(&["memory", "save", "Write to Zanzibar"]).await;
        corrupt_table(&mut service, "tasks").await;
        service.crash_and_restart().await;
        let other = service.post("/api/eyes/forget", json!({"text": "Timbuktu"})).await.1;
        assert!(other["forgotten"]["damaged"] == 0 && service.has_stored("Zanzibar"), "{other}");

        assert_eq!(service.post("/api/eyes/forget", request).await.1["forgotten"]["damaged"], 1);
        assert!(!service.has_stored("Zanzibar") && service.has_stored("The only copy"));
    }
}
