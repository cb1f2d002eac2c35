//! Tests `afterimage eyes forget`.

use serde_json::json;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::{Clip, MESSAGE};
use crate::support::service::Service;
use crate::support::until;

fn quotes_the_screen(request: &ChatRequest) -> Reply {
    match request.last_result() {
        None if request.is_for_a_task() || request.question().ends_with("error?") => {
            Reply::Call("computer_replay", json!({}))
        }
        None if request.question().ends_with("Search") => {
            Reply::Call("eyes_history", json!({"query": "saving"}))
        }
        None => Reply::Text("Hello."),
        Some(_) => Reply::Text("It said Error 7351 while saving."),
    }
}

#[tokio::test]
async fn a_span_goes_from_every_store_and_leaves_no_bytes() {
    let clip = Clip::with_flash();
    let host = MockHost::start(quotes_the_screen).await;
    let service =
        Service::start(&clip.source(), &(host.config() + "[timeline]\nenabled = true\nstore_frames = true"))
            .await;
    let frame = until("its frame", async || {
        service.wait_for_timeline(MESSAGE).await["image_url"].as_str().map(str::to_owned)
    })
    .await;
    let evidence = service.ask("What was that error?").await["evidence"][0]["image_url"].take();
    for _ in 0..10 {
        service.ask("Hello").await;
    }
    assert!(service.tool("recall_session_chunks", json!({"query": "7351"})).await["matches"][0].is_object());
    let task = service.create_task("Look back").await;
    service.wait_for_task(&task, "result").await;
    until("its news", async || {
        (service.tool("query_agent_task", json!({})).await["tasks"] == json!([])).then_some(())
    })
    .await;
    service.post("/api/button", json!({"press": "double"})).await;
    service.output(&["memory", "save", "I take tea"]).await;

    let kept =
        service.post("/api/eyes/forget", json!({"when": "between 3 hours ago and 2 hours ago"})).await.1;
    assert!(kept["forgotten"].as_object().unwrap().values().all(|count| count == 0), "{kept}");
    assert!(service.has_stored(MESSAGE));
    assert!(!service.run(&["eyes", "forget", "whenever"]).await.status.success());

    assert!(service.output(&["eyes", "forget", "last", "10", "minutes"]).await.contains("clips 1"));
    for gone in ["7351 while", "while saving", "sav1ng", "What was that"] {
        assert!(!service.has_stored(gone), "{gone}");
    }
    for route in [&frame, evidence.as_str().unwrap()] {
        assert_eq!(service.fetch(route).await.status(), 404);
    }
    assert_eq!(service.get("/api/clips").await.1["clips"], json!([]));
    assert_eq!(service.get(&task).await.1["result"], "(Forgotten.)");
    assert!(service.has_stored("I take tea"));

    // The current screen is recorded again, but neither the agents nor the ring remember the rest.
    service.wait_for_timeline("Quarterly report").await;
    let before = host.requests().len();
    service.ask("What was that error?").await;
    service.wait_for_task(&service.create_task("Look again").await, "result").await;
    let mut firsts = host
        .requests()
        .split_off(before)
        .into_iter()
        .filter(|request| request.last_result().is_some())
        .take(2);
    assert!(firsts.all(|request| !request.text().contains("7351 while")));
}

#[tokio::test]
async fn a_later_task_that_analysed_the_span_loses_what_it_found() {
    let host = MockHost::start(|request| match request.last_result() {
        _ if !request.is_for_a_task() => Reply::Text("A zebra."),
        None => Reply::Call("video_analyzer", json!({"query": "What was there?"})),
        Some(_) => Reply::Text("It was a zebra."),
    })
    .await;
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(2).await;
    let id = service.record().await;
    service.wait_for_frames(40).await;
    service.stop_recording(&id).await;
    service.crash_and_restart().await;
    let database = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    database.execute_batch("UPDATE recording_spans SET time = time - 7200000").unwrap();
    drop(database);

    let task = service.create_task("Look back").await;
    service.wait_for_task(&task, "result").await;
    assert!(service.has_stored("zebra"));
    let forgotten = service.post("/api/eyes/forget", json!({"when": "before 1 hour ago"})).await.1;
    assert!(!service.has_stored("zebra"), "{forgotten}");
}

#[tokio::test]
async fn a_later_turn_that_found_the_span_in_the_timeline_goes_with_it() {
    let clip = Clip::with_flash();
    let host = MockHost::start(quotes_the_screen).await;
    let mut service = Service::start(&clip.source(), &(host.config() + "[timeline]\nenabled = true")).await;
    service.wait_for_timeline(MESSAGE).await;
    std::fs::remove_file(&clip.path).unwrap();
    service.crash_and_restart().await;
    let database = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    let two_hours_back = "UPDATE timeline_sightings SET began = began - 7200000";
    database.execute_batch(two_hours_back).unwrap();
    drop(database);

    service.ask("Hello").await;
    service.ask("Search").await;
    let forgotten = service.post("/api/eyes/forget", json!({"when": "before 1 hour ago"})).await.1;
    assert_eq!(forgotten["forgotten"]["turns"], 1, "{forgotten}");
    assert!(!service.has_stored("7351 while") && service.has_stored("Hello."));
}
