//! Tests the console's two sockets: the video, and a person's keyboard and mouse.

use std::process::Command;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use x11rb::protocol::xproto::ConnectionExt;

use crate::support::host::{MockHost, Reply};
use crate::support::screens::{Clip, Display};
use crate::support::service::Service;
use crate::support::socket::{self, Socket};
use crate::support::{WAIT_TIMEOUT, until};

const VIDEO: &str = "/api/screen/stream";
const INPUT: &str = "/api/input";
const SHIFT_KEYCODE: usize = 50;

async fn connect(service: &Service, route: &str) -> Result<Socket, u16> {
    socket::connect(service, route, &service.token).await
}

/// Returns the first thing that `pick` makes of a message. Reading also answers pings.
async fn first<T>(socket: &mut Socket, mut pick: impl FnMut(Message) -> Option<T>) -> T {
    let search = async {
        loop {
            if let Some(found) = pick(socket.next().await.expect("the box hung up").unwrap()) {
                return found;
            }
        }
    };
    tokio::time::timeout(WAIT_TIMEOUT, search).await.expect("the message never came")
}

async fn notice(socket: &mut Socket, kind: &str) -> Value {
    let parse = |message: Message| serde_json::from_slice::<Value>(&message.into_data()).ok();
    first(socket, |message| parse(message).filter(|it| it["type"] == kind)).await
}

async fn close_reason(socket: &mut Socket) -> String {
    first(
        socket,
        |message| if let Message::Close(Some(it)) = message { Some(it.reason.to_string()) } else { None },
    )
    .await
}

/// Answers pings while `work` runs, so that no key is released merely because its client is silent.
async fn answering<T>(socket: &mut Socket, work: impl Future<Output = T>) -> T {
    tokio::select! {
        done = work => done,
        reason = close_reason(socket) => panic!("{reason}"),
    }
}

async fn send(socket: &mut Socket, message: Value) {
    socket.send(Message::text(message.to_string())).await.unwrap();
}

#[tokio::test]
async fn the_video_decodes_without_delay_also_for_a_viewer_that_falls_behind() {
    let clip = Clip::with_flash();
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(5).await;
    let mut viewer = connect(&service, VIDEO).await.unwrap();
    let keyframe = notice(&mut viewer, "keyframe").await;
    assert_eq!([&keyframe["width"], &keyframe["height"]], [640, 360]);
    assert!(keyframe["codec"].as_str().unwrap().starts_with("avc1.42"), "{keyframe}");

    service.wait_for_frames(service.status().await["screens"][0]["frames"].as_u64().unwrap() + 45).await;
    let mut frames = Vec::new();
    first(&mut viewer, |message| {
        let is_keyframe_next = message.is_text() && message.to_text().unwrap().contains("keyframe");
        frames.extend(message.is_binary().then(|| message.into_data()));
        is_keyframe_next.then_some(())
    })
    .await;
    assert!((1..=12).contains(&frames.len()), "{} frames were not skipped", frames.len());
    for _ in 0..5 {
        frames.push(first(&mut viewer, |message| message.is_binary().then(|| message.into_data())).await);
    }

    let video = service.path("video.h264");
    std::fs::write(&video, frames.concat()).unwrap();
    let probe = "-v warning -count_frames -show_entries stream=has_b_frames,nb_read_frames -of csv=p=0";
    let decoded = Command::new("ffprobe").args(probe.split(' ')).arg(&video).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&decoded.stderr), "");
    assert_eq!(String::from_utf8_lossy(&decoded.stdout).trim(), format!("0,{}", frames.len()));

    service.post("/api/pause", json!({})).await;
    assert_eq!(notice(&mut viewer, "no_picture").await["screen"]["state"], "paused");
    service.post("/api/resume", json!({})).await;
    notice(&mut viewer, "keyframe").await;
    service
        .request(reqwest::Method::PATCH, "/api/settings")
        .json(&json!({"privacy.strict": true}))
        .send()
        .await
        .unwrap();
    assert!(close_reason(&mut viewer).await.contains("strict"));
    assert_eq!(connect(&service, VIDEO).await.err(), Some(409));
}

#[tokio::test]
async fn viewers_follow_a_change_of_mode_are_few_and_end_with_their_token() {
    let display = Display::start_reserved("320x240");
    let name = display.name.clone();
    let service = Service::start(&display.source(), "").await;
    let mut viewers = Vec::new();
    for _ in 0..8 {
        viewers.push(connect(&service, VIDEO).await.unwrap());
    }
    assert_eq!(connect(&service, VIDEO).await.err(), Some(429));
    viewers.clear();
    let mut viewer = until("room for a viewer", async || connect(&service, VIDEO).await.ok()).await;
    assert_eq!(connect(&service, &format!("{VIDEO}?screen=other")).await.err(), Some(404));

    assert_eq!(notice(&mut viewer, "keyframe").await["width"], 320);
    drop(display);
    assert_eq!(notice(&mut viewer, "no_picture").await["screen"]["state"], "no_signal");
    let _display = Display::start("400x240", Some(&name));
    assert_eq!(notice(&mut viewer, "keyframe").await["width"], 400);
    service.output(&["token", "rotate"]).await;
    assert_eq!(close_reason(&mut viewer).await, "you have been signed out");
}

#[tokio::test]
async fn a_held_key_is_released_when_its_client_falls_silent_is_replaced_or_hangs_up() {
    let display = Display::start("320x240", None);
    let service =
        Service::start_with(&display.source(), "", &[("AFTERIMAGE_CONTROL__MODE", "confirm")]).await;
    let (x11, _) = x11rb::connect(Some(&display.name)).unwrap();
    let is_shift_down =
        || x11.query_keymap().unwrap().reply().unwrap().keys[SHIFT_KEYCODE / 8] == 1 << (SHIFT_KEYCODE % 8);
    let hold_shift = async || {
        let mut hands = connect(&service, INPUT).await.unwrap();
        notice(&mut hands, "ready").await;
        send(&mut hands, json!({"type": "key", "code": "ShiftLeft", "down": true})).await;
        answering(&mut hands, until("the press", async || is_shift_down().then_some(()))).await;
        hands
    };
    let release = async || until("the release", async || (!is_shift_down()).then_some(())).await;

    let mut hands = hold_shift().await;
    release().await;
    send(&mut hands, json!({"type": "text", "text": "hunter2 ☃"})).await;
    assert!(notice(&mut hands, "typed").await["message"].as_str().unwrap().contains("character 9"));
    send(&mut hands, json!({"type": "key", "code": "hunter2"})).await;
    assert!(close_reason(&mut hands).await.contains("down"));

    let mut replaced = hold_shift().await;
    let (reason, hands) = tokio::join!(close_reason(&mut replaced), connect(&service, INPUT));
    assert_eq!(reason, "someone else has taken over");
    answering(&mut hands.unwrap(), release()).await;
    drop(hold_shift().await);
    release().await;
    assert!(!service.log().contains("hunter2") && !service.log().contains("ShiftLeft"));
}

#[tokio::test]
async fn taking_over_stops_a_task_and_keeps_it_out_until_the_button_ends_that() {
    let host = MockHost::start(|request| match (request.is_for_a_task(), request.tool_results().pop()) {
        (false, _) => Reply::Text("So I hear."),
        (true, Some(seen)) if seen["observation_id"].is_string() => Reply::Call(
            "keyboard_type",
            json!({"observation_id": seen["observation_id"], "text": "z".repeat(4000)}),
        ),
        (true, Some(failed)) if failed.to_string().contains("a person has taken over") => {
            Reply::Text("It is yours.")
        }
        (true, _) => Reply::Call("eyes_screen", json!({"depth": "ocr"})),
    })
    .await;
    let display = Display::start("320x240", None);
    let service =
        Service::start_with(&display.source(), &host.config(), &[("AFTERIMAGE_CONTROL__MODE", "auto")]).await;
    service.wait_for_frames(2).await;
    let mut events = service.events().await;
    let task = service.create_task("Fill the page").await;
    events.next("action").await;

    let mut hands = connect(&service, INPUT).await.unwrap();
    let allow_again = async {
        assert_eq!(
            service.wait_for_task(&task, "pending_action").await["pending_action"]["kind"],
            "confirmation"
        );
        service.post(&format!("{task}/respond"), json!({"user_message": "yes"})).await;
        assert_eq!(service.wait_for_task(&task, "result").await["result"], "It is yours.");
    };
    answering(&mut hands, allow_again).await;
    assert!(
        service.get(&format!("{task}/episode")).await.1.to_string().contains("the user stopped the input")
    );

    send(&mut hands, json!({"type": "text", "text": "hunter2"})).await;
    assert_eq!(notice(&mut hands, "typed").await, json!({"type": "typed"}));
    service.post("/api/button", json!({"press": "short"})).await;
    assert_eq!(close_reason(&mut hands).await, "the box's button was pressed");
    let actions = service.get("/api/actions").await.1["actions"].take();
    assert_eq!(actions[0]["description"], "take over the keyboard and mouse at the console");
    assert!(actions[2].is_null() && !service.has_stored("hunter2"), "{actions}");
}
