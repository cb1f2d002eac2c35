//! Tests the timeline end to end, from a message that shows for two frames to a search.

use std::io::Write;
use std::process::Command;

use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::screens::{CLIP_FRAMES, Clip, Display, MESSAGE};
use crate::support::service::Service;
use crate::support::until;

const TIMELINE_ON: &str = "[timeline]\nenabled = true\n";

async fn wait_for_state(service: &Service, state: &str) -> Value {
    until(state, async || Some(service.status().await["timeline"].take()).filter(|it| it["state"] == state))
        .await
}

#[tokio::test]
async fn a_brief_message_is_stored_once_with_its_span_and_frame_and_outlasts_a_restart() {
    let clip = Clip::with_flash();
    let mut service = Service::start(&clip.source(), &format!("{TIMELINE_ON}store_frames = true")).await;
    let is_over = |found: &Value| found["still_showing"] == false && found["image_url"].is_string();
    let found =
        until("its end", async || Some(service.wait_for_timeline(MESSAGE).await).filter(is_over)).await;
    let lasted = found["duration"].as_f64().unwrap();
    assert!((0.06..0.11).contains(&lasted) && found["times"] == 1, "{found}");
    assert_eq!(service.wait_for_timeline("Quarterly report").await["still_showing"], true);

    std::fs::remove_file(&clip.path).unwrap();
    service.crash_and_restart().await;
    let frame = service.fetch(service.wait_for_timeline(MESSAGE).await["image_url"].as_str().unwrap()).await;
    assert_eq!(&frame.bytes().await.unwrap()[..2], b"\xff\xd8");
    assert_eq!(service.status().await["timeline"]["entries"], 2);
    assert!(
        service
            .output(&["eyes", "ask", "that", "eror", "while", "saving", "just", "now"])
            .await
            .contains(MESSAGE)
    );
    assert_eq!(
        service.tool("eyes_history", json!({"query": "error", "when": "3 hours ago"})).await["matches"],
        json!([])
    );
    assert_eq!(service.post("/api/tools/eyes_history", json!({"when": "soonish"})).await.0, 400);
}

#[tokio::test]
async fn nothing_is_stored_until_it_is_started_and_its_settings_last() {
    let display = Display::start("640x360", None);
    let mut service = Service::start(&display.source(), "").await;
    let window = display.show("before the start");
    service.wait_for_timeline("before the start").await;
    drop(window);

    let _window = display.show("Backup finished with 3 warnings");
    service.output(&["wait", "--text", "backup finished"]).await;
    service.output(&["eyes", "start"]).await;
    assert!(service.output(&["eyes", "retention", "30"]).await.contains("30 days"));
    assert!(!service.run(&["eyes", "retention", "0"]).await.status.success());
    service.wait_for_timeline("Backup finished with 3 warnings").await;
    assert!(!service.has_stored("before the start") && service.has_stored("Backup finished"));

    service.crash_and_restart().await;
    assert_eq!(wait_for_state(&service, "recording").await["retention_days"], 30);
    service.output(&["eyes", "stop"]).await;
    assert_eq!(service.wait_for_timeline("Backup finished with 3 warnings").await["still_showing"], false);
    assert!(service.output(&["eyes", "status"]).await.contains("timeline       off"));
}

#[tokio::test]
async fn a_search_sees_all_that_was_shown_before_it_and_of_a_counter_only_its_ends() {
    let counter = "drawtext=fontfile=/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf:x=60:y=120:fontsize=20:\
        fontcolor=white:text='Copied %{eif\\:20+floor(n/9)\\:d} files'";
    let clip = Clip::draw("640x360", counter, "clip.mp4");
    let service = Service::start(&clip.source(), TIMELINE_ON).await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let is_read = |found: &Value| !found["note"].as_str().unwrap().contains("not been read");
    let search =
        async || Some(service.tool("eyes_history", json!({"when": "last hour"})).await).filter(is_read);
    let found = until("the reading", search).await;
    let texts = Vec::from_iter(found["matches"].as_array().unwrap().iter().map(|it| &it["text"]));
    assert_eq!(texts, ["Quarterly report", "Copied 20 files", "Copied 24 files"]);
}

#[tokio::test]
async fn a_spoken_search_gives_matches_then_surroundings_then_the_frame() {
    let host = MockHost::start(|request| match request.tool_results().len() {
        0 => Reply::Call("eyes_history", json!({"query": "code 4127"})),
        1 => Reply::Text("It was code 4127."),
        _ => Reply::Text("SKIP"),
    })
    .await;
    let clip = Clip::with_texts(&[("Could not save the file", 10..=40), ("Code 4127", 10..=40)]);
    let service =
        Service::start(&clip.source(), &(host.config() + TIMELINE_ON + "store_frames = true")).await;
    until("its frame", async || service.wait_for_timeline("Code 4127").await["image_url"].as_str().map(drop))
        .await;
    let reply = service.post("/api/chat", json!({"message": "Which code?", "progressive": true})).await.1;
    assert_eq!(reply["response"], "It was code 4127.");

    let last = host.requests().pop().unwrap();
    let [matches, surroundings, frame] = &last.tool_results()[..] else { panic!("not three stages") };
    assert_eq!(
        [&matches["stage"], &surroundings["stage"], &frame["stage"]],
        ["matches", "surroundings", "frame"]
    );
    assert!(
        !matches.to_string().contains("Could not") && surroundings.to_string().contains("Could not save")
    );
    assert_eq!((last.images().len(), &frame["action_authorized"]), (1, &json!(false)));
}

#[tokio::test]
async fn with_an_embeddings_host_a_line_is_found_by_its_meaning() {
    let embed = async |Json(body): Json<Value>| {
        let vector = |text: &Value| {
            vec![if ["saving", "storage"].iter().any(|it| text.to_string().contains(it)) { 1 } else { -1 }; 8]
        };
        Json(
            json!({"data": Vec::from_iter(body["input"].as_array().unwrap().iter().map(|it| json!({"embedding": vector(it)})))}),
        )
    };
    let routes = Router::new()
        .route("/v1/models", get(Json(json!({"data": [{"id": "small"}]}))))
        .route("/v1/embeddings", post(embed));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("{TIMELINE_ON}[model.embeddings]\nurl = '{}'", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());

    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), &config).await;
    service.wait_for_timeline(MESSAGE).await;
    let found = service.tool("eyes_history", json!({"query": "storage trouble"})).await;
    assert_eq!(Vec::from_iter(found["matches"].as_array().unwrap().iter().map(|it| &it["text"])), [MESSAGE]);
}

#[tokio::test]
async fn a_full_disk_pauses_it_and_it_says_so() {
    struct Mount(tempfile::TempDir);
    impl Drop for Mount {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg("--lazy").arg(self.0.path()).status();
        }
    }
    let disk = Mount(tempfile::tempdir().unwrap());
    let mounted =
        Command::new("mount").args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(disk.0.path()).output();
    if !mounted.is_ok_and(|mount| mount.status.success()) {
        return std::io::stderr().write_all(b"skipped: this user cannot mount a small disk\n").unwrap();
    }
    let clip = Clip::still();
    let folder = disk.0.path().to_str().unwrap();
    let service = Service::start_with(&clip.source(), TIMELINE_ON, &[("AFTERIMAGE_DATA_DIR", folder)]).await;
    assert!(wait_for_state(&service, "disk_full").await["error"].as_str().unwrap().contains("disk is full"));

    assert!(Command::new("mount").args(["-o", "remount,size=200m", folder]).status().unwrap().success());
    // Changing a setting makes the timeline check the disk again at once.
    service.output(&["eyes", "retention", "8"]).await;
    wait_for_state(&service, "recording").await;
    service.wait_for_timeline("Quarterly report").await;
}

#[tokio::test]
async fn with_no_model_a_question_about_an_earlier_time_is_answered_from_it() {
    let clip = Clip::with_flash();
    let mut service = Service::start(&clip.source(), TIMELINE_ON).await;
    service.wait_for_timeline(MESSAGE).await;
    service.terminate().await;
    std::fs::remove_file(&clip.path).unwrap();
    let db = rusqlite::Connection::open(service.path("data/afterimage.db")).unwrap();
    db.execute("UPDATE timeline_sightings SET began = began - 3600000", []).unwrap();
    drop(db);

    service.crash_and_restart().await;
    let reply = service.ask("What was that error I saw an hour ago?").await;
    assert!(reply["response"].as_str().unwrap().contains(MESSAGE), "{reply}");
}
