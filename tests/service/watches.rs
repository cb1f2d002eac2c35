//! Tests watches and `afterimage wait`.

use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::support::screens::{CLIP_FRAMES, Clip, Display, MESSAGE};
use crate::support::service::Service;
use crate::support::speech::MockSpeechHost;
use crate::support::voice_client::VoiceClient;
use crate::support::{WAIT_TIMEOUT, until};

/// Starts a webhook server, and returns its configuration and the token and body of each call.
async fn webhook() -> (String, mpsc::UnboundedReceiver<(String, Value)>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (called, calls) = mpsc::unbounded_channel();
    let config = format!(
        "[[webhook]]\nname = 'ops'\nurl = 'http://{}/hook'\ntoken = 'hush-hush'\n",
        listener.local_addr().unwrap()
    );
    let hook = async move |headers: HeaderMap, Json(body)| {
        called.send((headers["authorization"].to_str().unwrap().to_owned(), body)).unwrap();
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/hook", post(hook))).into_future());
    (config, calls)
}

#[tokio::test]
async fn a_watch_outlasts_a_restart_catches_two_frames_and_calls_its_webhook_once() {
    let clip = Clip::with_flash();
    let (config, mut calls) = webhook().await;
    let hidden = clip.path.with_extension("later");
    std::fs::rename(&clip.path, &hidden).unwrap();
    let mut service = Service::start(&clip.source(), &config).await;
    assert!(service.output(&["watch", "--text", MESSAGE, "--webhook", "ops"]).await.contains("call ops"));
    service.crash_and_restart().await;
    std::fs::rename(hidden, &clip.path).unwrap();

    let (token, body) = tokio::time::timeout(WAIT_TIMEOUT, calls.recv()).await.unwrap().unwrap();
    assert_eq!(
        (token.as_str(), &body["type"], &body["screen"]),
        ("Bearer hush-hush", &json!("watch"), &json!("main"))
    );
    assert_eq!(service.output(&["watch"]).await, "There are no watches.\n");
    assert_eq!(service.get("/api/watches/firings").await.1["firings"][0]["time"], body["time"]);
    assert!(
        !service.log().contains("hush-hush")
            && !service.get("/api/settings").await.1.to_string().contains("/hook")
    );
}

#[tokio::test]
async fn text_that_disappears_is_announced_and_a_lost_signal_saves_a_clip() {
    let display = Display::start("640x360", None);
    let speech = MockSpeechHost::with_transcript("").await;
    let service = Service::start(&display.source(), &speech.config()).await;
    let window = display.show("Installing updates");
    service.output(&["wait", "--text", "installing"]).await;
    service.tool("watch_screen", json!({"when": "text_goes", "text": "Installing"})).await;
    service.output(&["watch", "--no-signal", "--clip", "--repeat"]).await;
    // This gives the watches a frame with the text and the signal.
    service.output(&["wait", "--text", "installing"]).await;

    let mut events = service.events().await;
    let _client = VoiceClient::connect(&service).await;
    service.tool("end_conversation", json!({})).await;
    drop(window);
    assert_eq!(events.next("watch").await["message"], "\"Installing\" has gone from the screen.");
    until("its words", async || speech.spoken().iter().any(|said| said.contains("has gone")).then_some(()))
        .await;

    drop(display);
    events.next("clip_saved").await;
    assert_eq!(service.tool("watch_screen", json!({})).await["watches"][0]["repeat"], true);
    service.output(&["watch", "cancel", "2"]).await;
    assert_eq!(service.status().await["watches"]["state"], "idle");
}

#[tokio::test]
async fn wait_gives_a_script_its_exit_code() {
    let clip = Clip::still();
    let service = Service::start(&clip.source(), "").await;
    for (arguments, code) in [
        (&["--still", "1"][..], 0),
        (&["--text", "quarterly REPORT"], 0),
        (&["--gone", "never there"], 0),
        (&["--gone", "Quarterly", "--timeout", "1"], 124),
        (&["--no-signal", "--timeout", "1"], 124),
        (&["--regex", "^Quart[a-z]+ rep", "--region", "320x80+0+0", "--timeout", "1m"], 0),
        (&["--regex", "report", "--gone", "--region", "640x200+0+100"], 0),
        (&["--text", "Quarter", "--timeout", "0.5"], 124),
        (&["--text", " "], 1),
        (&["--regex", "("], 1),
        (&["--text", "a", "--region", "5x5"], 2),
        (&["--text", "a", "--screen", "other"], 1),
        (&[], 2),
    ] {
        assert_eq!(
            service.run(&[&["wait"], arguments].concat()).await.status.code(),
            Some(code),
            "{arguments:?}"
        );
    }
}

#[tokio::test]
async fn bad_watches_are_refused_by_name_and_their_number_has_a_limit() {
    let service = Service::start("none", "").await;
    for (spec, field) in [
        (json!({"when": "text_appears"}), "text"),
        (json!({"when": "still", "seconds": -1}), "seconds"),
        (json!({"text": "a", "regex": "b"}), "text"),
        (json!({"regex": "a*"}), "regex"),
        (json!({"image": "AAAA"}), "image"),
        (json!({"text": "a", "region": "0x0+0+0"}), "region"),
        (json!({"when": "still", "then": "webhook", "webhook": "http://localhost/"}), "webhook"),
    ] {
        let (status, reply) = service.post("/api/watches", spec).await;
        assert!(status == 400 && reply["error"]["message"].as_str().unwrap().starts_with(field), "{reply}");
    }
    for number in 0..=32 {
        let status = service.post("/api/watches", json!({"when": "signal_lost"})).await.0;
        assert_eq!(status, if number < 32 { 200 } else { 409 });
    }
}

#[tokio::test]
async fn a_tester_looks_back_finds_an_image_and_gets_the_screen_at_a_timeout() {
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(CLIP_FRAMES).await;
    let wait = async |request| service.post("/api/wait", request).await.1;
    let came = wait(json!({"regex": r"Error \d+", "since": 60})).await;
    let went = wait(json!({"when": "text_goes", "text": MESSAGE, "since": 60})).await;
    assert_eq!(came["text"], MESSAGE);
    let lasted = went["at"].as_f64().unwrap() - came["at"].as_f64().unwrap();
    assert!(0.0 < lasted && lasted < 0.5, "{came} {went}");

    let (screenshot, title) = (service.path("screen.png"), service.path("title.png"));
    let arguments =
        ["wait", "--text", MESSAGE, "--timeout", "0.3", "--screenshot", screenshot.to_str().unwrap()];
    let failed = service.run(&arguments).await;
    assert_eq!(failed.status.code(), Some(124));
    assert!(String::from_utf8_lossy(&failed.stderr).contains("Quarterly report"));

    image::open(&screenshot).unwrap().crop_imm(25, 25, 120, 30).save(&title).unwrap();
    let found = service.output(&["wait", "--json", "--image", title.to_str().unwrap()]).await;
    let found: Value = serde_json::from_str(&found).unwrap();
    assert_eq!(found["region"], json!({"x": 25, "y": 25, "width": 120, "height": 30}));
    service
        .output(&["wait", "--gone", "--image", title.to_str().unwrap(), "--region", "640x200+0+100"])
        .await;
}

#[tokio::test]
async fn a_firing_is_kept_until_its_text_is_forgotten() {
    let clip = Clip::still();
    let mut service = Service::start(&clip.source(), "").await;
    service.output(&["watch", "--regex", "rep.rt", "--region", "320x80+0+0", "--repeat"]).await;
    let firings = async |service: &Service| service.output(&["watch", "firings"]).await;
    until("a firing", async || firings(&service).await.contains("| Quarterly report").then_some(())).await;
    let latest = async || service.get("/api/watches/firings").await.1["firings"][0].take();
    let picture = until("its picture", async || latest().await["image_url"].as_str().map(String::from)).await;
    service.crash_and_restart().await;
    assert!(service.fetch(&picture).await.bytes().await.unwrap().starts_with(b"\xff\xd8"));
    assert!(service.output(&["watch"]).await.contains("/rep.rt/ appears on main within 320x80+0+0"));
    service.output(&["watch", "cancel", "1"]).await;
    service.output(&["watch", "--text", "Quarterly losses"]).await;
    assert!(service.has_stored("Quarterly"));
    let forgotten = service.post("/api/eyes/forget", json!({"text": "quarterly"})).await.1;
    assert_eq!(forgotten["forgotten"]["firings"], 1);
    assert!(firings(&service).await == "No watch has fired.\n" && !service.has_stored("Quarterly"));
}
