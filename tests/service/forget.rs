//! Tests `afterimage eyes forget`.

use reqwest::Method;
use serde_json::json;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::recordings::{VideoFile, caption};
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

    assert!(service.output(&["eyes", "forget", "last", "10", "minutes"]).await.contains("1 clip"));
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

#[tokio::test]
async fn what_came_from_the_span_goes_however_late_and_the_rest_stays() {
    let host = MockHost::start(|request| match (request.last_result(), request.question()) {
        _ if request.is_for_a_task() => Reply::Text("Filed."),
        (None, "Look") => Reply::Call("eyes_screen", json!({"depth": "ocr"})),
        (None, "Again") => Reply::Text("The Quarterly one, for Zanzibar."),
        (None, "What does that mean?") => Reply::Text("A firm is doing well."),
        (None, "Remember that I take tea") => {
            Reply::Call("save_memory", json!({"text": "The user takes tea"}))
        }
        (None, "Note it") => Reply::Call("save_memory", json!({"text": "It is for Zanzibar"})),
        (None, "File it") => Reply::Call("create_agent_task", json!({"goal": "write to Zanzibar"})),
        _ => Reply::Text("Done."),
    })
    .await;
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(1).await;
    service.ask("Look").await;
    service.terminate().await;
    // With a screen, "What does that mean?" would be answered from it, and not from the turn before.
    std::fs::remove_file(&clip.path).unwrap();
    let database = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    let two_hours_back = "UPDATE turns SET asked_at = asked_at - 7200000;
        UPDATE turn_provenance SET began = began - 7200000, ended = ended - 7200000";
    database.execute_batch(two_hours_back).unwrap();
    drop(database);
    service.crash_and_restart().await;
    for message in ["What does that mean?", "Again", "Note it", "Remember that I take tea", "File it"] {
        service.ask(message).await;
    }
    service.wait_for_task("/api/tasks/1", "result").await;

    let found = service.output(&["eyes", "forget", "--dry-run", "before 1 hour ago"]).await;
    assert!(found.contains("1 memory, 1 goal of a task") && service.has_stored("Zanzibar"), "{found}");
    service.output(&["eyes", "forget", "before 1 hour ago"]).await;
    assert!(["Zanzibar", "Quarterly", "doing well"].iter().all(|gone| !service.has_stored(gone)));
    assert_eq!(service.get("/api/tasks/1").await.1["goal"], "(Forgotten.)");
    assert_eq!(service.get("/api/memories").await.1["memories"][0]["text"], "The user takes tea");
    assert!(service.has_stored("I take tea"));
}

#[tokio::test]
async fn a_text_is_forgotten_wherever_it_stands() {
    let clip = Clip::with_flash();
    let host = MockHost::start(quotes_the_screen).await;
    let service = Service::start(&clip.source(), &(host.config() + "[timeline]\nenabled = true")).await;
    service.wait_for_timeline(MESSAGE).await;
    service.ask("Hello").await;
    service.ask("Search").await;
    service.post("/api/pause", json!({})).await;
    for text in ["It was error 7351", "Room 73510"] {
        service.tool("save_memory", json!({"text": text})).await;
    }
    for refused in [json!({}), json!({"text": " "}), json!({"text": "..."})] {
        assert_eq!(service.post("/api/eyes/forget", refused).await.0, 400);
    }
    let elsewhen =
        service.post("/api/eyes/forget", json!({"text": "7351", "when": "before 1 hour ago"})).await.1;
    assert!(elsewhen["forgotten"].as_object().unwrap().values().all(|count| count == 0), "{elsewhen}");

    let found = service.post("/api/eyes/forget", json!({"text": "7351", "dry_run": true})).await.1;
    assert!(service.has_stored(MESSAGE));
    assert_eq!(
        service.post("/api/eyes/forget", json!({"text": "7351"})).await.1["forgotten"],
        found["forgotten"]
    );
    assert!(!service.has_stored("rror 7351"));
    assert!(["Room 73510", "Hello.", "Quarterly report"].iter().all(|kept| service.has_stored(kept)));
}

#[tokio::test]
async fn a_text_leaves_the_ring_and_its_clips_with_the_timeline_off() {
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), "").await;
    let is_in_ring = async || service.get("/api/screen/moments").await.1.to_string().contains(MESSAGE);
    until("the message", async || is_in_ring().await.then_some(())).await;
    service.post("/api/button", json!({"press": "double"})).await;
    assert_eq!(service.post("/api/eyes/forget", json!({"text": "7351"})).await.1["forgotten"]["clips"], 1);
    assert!(!is_in_ring().await);
}

#[tokio::test]
async fn a_deleted_task_leaves_nothing_and_its_id_is_not_used_again() {
    let host = MockHost::start(|request| match request.question() {
        goal if goal.ends_with("Wait") => Reply::Hang,
        _ => Reply::Text("Done."),
    })
    .await;
    let mut service = Service::start("none", &host.config()).await;
    let task = service.create_task("Write to Zanzibar").await;
    service.wait_for_task(&task, "result").await;
    service.output(&["task", "delete", "1"]).await;
    assert!(!service.has_stored("Zanzibar"));
    assert_eq!(service.get(&task).await.0, 404);
    assert!(!service.run(&["task", "delete", "1"]).await.status.success());

    service.crash_and_restart().await;
    assert_eq!(service.create_task("Wait").await, "/api/tasks/2");
    until("its run", async || (service.get("/api/tasks/2").await.1["state"] == "running").then_some(()))
        .await;
    assert_eq!(service.request(Method::DELETE, "/api/tasks/2").send().await.unwrap().status(), 409);
}

#[tokio::test]
async fn an_imported_file_is_not_of_the_screen_and_stays() {
    let service = Service::start("none", "").await;
    let id = service.import(&VideoFile::draw("a.mp4", 1, &caption(MESSAGE, 0.0, 1.0), "")).await;
    service.output(&["eyes", "forget", "all"]).await;
    assert!(service.recording(&id).await["bytes"].as_u64() > Some(0));
}
