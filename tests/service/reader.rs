//! Tests the screen reader against whiptail. tests/guests has it work firmware, an installer and forms.

use std::process::Command;

use serde_json::json;

use crate::support::screens::Display;
use crate::support::service::{EventStream, Service};
use crate::support::voice_client::VoiceClient;
use crate::support::{Process, until};

fn menu(title: &str) -> (Display, Process) {
    let display = Display::start("640x360", None);
    let rows = ["Apples", "Pears", "Plums"].map(|it| [it; 2]);
    let command =
        [&["whiptail", "--title", title, "--notags", "--menu", "", "11", "40", "3"], rows.as_flattened()]
            .concat();
    let terminal = display.run_in_terminal_of("58x16+0+0", &command);
    (display, terminal)
}

async fn hear(events: &mut EventStream, words: &str) {
    while !events.next("announcement").await["text"].as_str().unwrap().contains(words) {}
}

#[tokio::test]
async fn it_follows_a_menu_obeys_the_button_and_outlasts_a_restart() {
    let (display, _terminal) = menu("Fruit");
    let mut service = Service::start(&display.source(), "").await;
    let is_answered = async || {
        let reply = service.ask("What is selected?").await;
        reply["response"].as_str().unwrap().starts_with("Apples, 1 of 3\n").then_some(())
    };
    until("the selection, with the reader off", is_answered).await;
    assert_eq!(service.post("/api/reader", json!({"action": "repeat"})).await.0, 409);

    let mut events = service.events().await;
    assert_eq!(service.post("/api/button", json!({"press": "triple"})).await.1["reader"], true);
    hear(&mut events, "Fruit").await;
    assert_eq!(events.next("selection").await["text"], "Apples");
    assert!(
        Command::new("xdotool")
            .args(["key", "Down"])
            .env("DISPLAY", &display.name)
            .status()
            .unwrap()
            .success()
    );
    let moved = events.next("selection").await;
    assert_eq!((&moved["text"], &moved["position"]), (&json!("Pears"), &json!({"index": 2, "count": 3})));
    service.output(&["reader", "spell"]).await;
    hear(&mut events, "capital P").await;
    assert!(service.post("/api/button", json!({"press": "double"})).await.1["clip"].is_null());
    hear(&mut events, "Apples\nPears\nPlums").await;
    assert_eq!(service.ask("Screen reader faster").await["response"], "220 words a minute.");

    service.restart().await;
    assert_eq!(service.get("/api/reader").await.1, json!({"enabled": true, "rate": 220}));
    service.wait_for_frames(1).await;
    let mut speaker = VoiceClient::connect(&service).await;
    speaker.wait_for_state("standby").await;
    service.output(&["reader", "read-all"]).await;
    speaker.event("announcement").await;
    speaker.wait_for_audio(0.5).await;
}

#[tokio::test]
async fn a_denied_screen_is_not_read_while_the_list_is_strict_and_a_pause_silences() {
    let (display, _terminal) = menu("Online banking");
    let service = Service::start(&display.source(), "[privacy]\nstrict = true").await;
    let is_denied = async || service.status().await["privacy"]["phrase"].as_str().map(drop);
    until("the denied screen", is_denied).await;
    let mut events = service.events().await;
    service.output(&["reader", "on"]).await;
    assert_eq!(events.next("announcement").await["text"], "Screen reader on.");
    let withheld = "This screen is private, so I do not read it.";
    assert_eq!(events.next("announcement").await["text"], withheld);
    service.output(&["reader", "read-all"]).await;
    assert_eq!(events.next("announcement").await["text"], withheld);
    assert!(!service.ask("What is selected?").await.to_string().contains("Apples"));

    service.output(&["reader", "rate", "300"]).await;
    service.output(&["eyes", "deny", "--remove", "Online banking"]).await;
    let title = events.next("announcement").await["text"].take();
    assert!(title.as_str().unwrap().contains("banking"), "a setting must not restart the reader: {title}");
    assert_eq!(events.next("selection").await["text"], "Apples");
    service.output(&["eyes", "deny", "Plums"]).await;
    hear(&mut events, withheld).await;
    service.post("/api/pause", json!({})).await;
    let silence = events.next("announcement").await;
    assert_eq!((&silence["text"], &silence["interrupts"]), (&json!(""), &json!(true)));
}
