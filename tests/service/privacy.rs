//! Tests the deny list and card masking in each place that stores or shows the screen.

use serde_json::json;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::{Clip, frame_sizes};
use crate::support::service::Service;

const SECRET: &str = "Savings 90210";

/// Shows a phrase of the default deny list from frame 80 to 139, with a secret beside it for two frames.
fn bank_visit() -> Clip {
    Clip::with_texts(&[
        ("Before the visit", 0..=20),
        ("Online Banking", 80..=139),
        (SECRET, 105..=106),
        ("After the visit", 155..=205),
    ])
}

fn at_the_bank() -> Clip {
    Clip::with_texts(&[("Online Banking", 0..=9), (SECRET, 0..=9)])
}

/// Returns a script that calls `tool`, and repeats the secret if any message contains it.
fn repeats_the_secret(tool: &'static str) -> impl Fn(&ChatRequest) -> Reply {
    move |request| match request.last_result() {
        None if !request.question().ends_with("Again?") => Reply::Call(tool, json!({})),
        _ => Reply::Text(if request.text().contains(SECRET) { "It says Savings 90210." } else { "Nothing." }),
    }
}

#[tokio::test]
async fn the_timeline_and_a_clip_have_what_came_before_and_after_a_denied_screen_and_nothing_of_it() {
    let clip = bank_visit();
    let service = Service::start(&clip.source(), "[timeline]\nenabled = true\nstore_frames = true").await;
    service.wait_for_timeline("Before the visit").await;
    service.wait_for_timeline("After the visit").await;
    assert_eq!(service.wait_for_timeline("Quarterly report").await["times"], 2);
    assert!(!service.has_stored(SECRET) && !service.has_stored("Banking"));

    // Without the timeline, the ring is checked against the deny list when the clip is saved.
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(206).await;
    let (_, pressed) = service.post("/api/button", json!({"press": "double"})).await;
    let name = &pressed["clip"];
    assert_eq!(pressed["left_out"][0]["phrase"], "Online banking");
    assert_eq!(service.get("/api/clips").await.1["clips"][0]["left_out"], pressed["left_out"]);
    let saved = service.path(&format!("data/clips/{}", name.as_str().unwrap()));
    assert!(frame_sizes(&saved).len() > 60);
    let replayed = Service::start(
        &format!("file:{}", saved.display()),
        "[timeline]\nenabled = true\n[privacy]\ndeny = []",
    )
    .await;
    replayed.wait_for_timeline("Before the visit").await;
    replayed.wait_for_timeline("After the visit").await;
    assert!(!replayed.has_stored("Banking"));
}

#[tokio::test]
async fn an_answer_from_a_denied_screen_is_given_and_not_stored_and_nor_is_its_repetition() {
    let clip = bank_visit();
    let host = MockHost::start(repeats_the_secret("computer_replay")).await;
    let mut service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(206).await;
    let reply = service.ask("What flashed?").await;
    assert_eq!(reply["response"], "It says Savings 90210.");
    assert_eq!(service.ask("Again?").await["response"], reply["response"]);
    let result = format!("/api/chat/result?request_id={}", reply["request_id"].as_str().unwrap());
    assert_eq!(service.get(&result).await.1["response"], reply["response"]);
    assert!(!service.has_stored(SECRET) && service.has_stored("What flashed?"));

    service.crash_and_restart().await;
    assert!(service.get(&result).await.1["response"].as_str().unwrap().contains("deny list"));
}

#[tokio::test]
async fn a_task_sees_a_denied_screen_and_its_episode_keeps_none_of_it() {
    let script = |request: &ChatRequest| match request.last_result() {
        None if request.is_for_a_task() => Reply::Call("eyes_screen", json!({})),
        _ => Reply::Text(SECRET),
    };
    let clip = at_the_bank();
    let host = MockHost::start(script).await;
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(2).await;
    let task = service.create_task("Look").await;
    assert!(service.wait_for_task(&task, "result").await["result"].as_str().unwrap().contains("deny list"));
    assert!(host.requests().iter().any(|it| it.is_for_a_task() && it.text().contains(SECRET)));
    assert!(service.get(&format!("{task}/episode")).await.1["steps"][0]["result"]["withheld"].is_string());
    assert!(!service.has_stored(SECRET));
}

#[tokio::test]
async fn a_model_that_has_seen_a_denied_screen_saves_no_memory() {
    let host = MockHost::start(|request| match request.last_result() {
        None => Reply::Call("save_memory", json!({"text": SECRET})),
        Some(_) => Reply::Text("Done."),
    })
    .await;
    let clip = at_the_bank();
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(2).await;
    service.ask("Save this").await;
    assert!(host.requests().pop().unwrap().text().contains("deny list") && !service.has_stored(SECRET));
}

#[tokio::test]
async fn strict_keeps_a_denied_screen_from_the_model_and_the_api() {
    let clip = at_the_bank();
    let host = MockHost::start(repeats_the_secret("computer_replay")).await;
    let service = Service::start(&clip.source(), &(host.config() + "[privacy]\nstrict = true")).await;
    service.wait_for_frames(10).await;
    for route in ["/api/screen/frame", "/api/screen/frame?ago=0.2", "/api/screen/clip", "/api/screen/moments"]
    {
        assert_eq!(service.get(route).await.1["error"]["code"], "denied", "{route}");
    }
    assert_eq!(service.post("/api/tools/eyes_screen", json!({})).await.0, 409);
    assert_eq!(
        service.post("/api/wait", json!({"when": "text_appears", "text": SECRET, "timeout": 1.5})).await.1["met"],
        false
    );
    assert_eq!(
        service.post("/api/chat", json!({"message": "What is this?", "progressive": true})).await.0,
        200
    );
    assert!(
        host.requests()
            .iter()
            .all(|request| request.images().is_empty() && !request.text().contains("90210"))
    );

    service.output(&["eyes", "deny", "--remove", "online", "banking"]).await;
    assert_eq!(service.fetch("/api/screen/frame").await.status(), 200);
    service.output(&["eyes", "deny", "Savings"]).await;
    assert_eq!(service.fetch("/api/screen/frame").await.status(), 409);
    assert!(service.output(&["eyes", "deny"]).await.ends_with("Seed phrase\nSavings\n"));
}

#[tokio::test]
async fn strict_leaves_the_other_moments_of_a_replay() {
    let clip = bank_visit();
    let service = Service::start(&clip.source(), "[privacy]\nstrict = true").await;
    service.wait_for_frames(206).await;
    let replay = service.tool("computer_replay", json!({})).await;
    let text = replay.to_string();
    assert!(
        text.contains("After the visit") && !text.contains("90210") && replay["withheld"].is_string(),
        "{text}"
    );
}

#[tokio::test]
async fn a_card_number_is_masked_wherever_it_is_stored_and_its_frame_is_not_kept() {
    let clip = Clip::with_texts(&[("Card 5425 2334 3010 9903", 0..=9)]);
    let service = Service::start(&clip.source(), "[timeline]\nenabled = true\nstore_frames = true").await;
    let found = service.wait_for_timeline("Card •••• •••• •••• 9903").await;
    assert!(service.ask("What is on my screen?").await["response"].as_str().unwrap().contains("5425 2334"));
    assert!(!service.has_stored("5425 2334") && found["image_url"].is_null());
}

#[tokio::test]
async fn focused_text_is_denied_with_its_screen() {
    let clip = at_the_bank();
    let service = Service::start(&clip.source(), "[privacy]\nstrict = true").await;
    service.wait_for_frames(2).await;
    service
        .post("/api/host/context", json!({"app": "browser", "title": "Acme", "focused_text": SECRET}))
        .await;
    let (_, refusal) = service.post("/api/tools/eyes_screen", json!({"depth": "accessibility"})).await;
    assert_eq!(refusal["error"]["code"], "denied");
}
