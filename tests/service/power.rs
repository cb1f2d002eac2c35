//! Tests Wake-on-LAN and the smart plug. `make hil` presses the ATX buttons.

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::mpsc;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::screens::{Clip, Display};
use crate::support::service::Service;
use crate::support::socket;

const PLUG_KEY: &str = "k3y-0f-the-plug";

/// Starts a plug whose `on` is at `on_path`, and returns its configuration and the requests that it gets.
async fn plug(on_path: &str) -> (String, mpsc::UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let root = format!("http://{}", listener.local_addr().unwrap());
    let (called, calls) = mpsc::unbounded_channel();
    let switch = async move |method: Method, uri: Uri| {
        called.send(format!("{method} {}", uri.path())).unwrap();
        if ["/on", "/off"].contains(&uri.path()) { StatusCode::OK } else { StatusCode::NOT_FOUND }
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(switch)).into_future());
    let config = format!(
        "[power.plug]\non_url = '{root}{on_path}?key={PLUG_KEY}'\noff_url = '{root}/off?key={PLUG_KEY}'\n"
    );
    (config, calls)
}

async fn start(source: &str, config: &str, mode: &str) -> Service {
    Service::start_with(source, config, &[("AFTERIMAGE_CONTROL__MODE", mode)]).await
}

async fn power(service: &Service, action: &str) -> (StatusCode, Value) {
    service.post("/api/power", json!({"action": action})).await
}

#[tokio::test]
async fn wake_on_lan_sends_the_magic_packet_and_can_do_nothing_else() {
    let card = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let config =
        format!("[power]\nmac = '02-11-22-AA-BB-CC'\nbroadcast = '{}'\n", card.local_addr().unwrap());
    let service = start("none", &config, "confirm").await;

    assert!(service.output(&["power", "on"]).await.contains("switch the computer on"));
    let mut packet = [0; 200];
    let length = card.recv(&mut packet).await.unwrap();
    assert_eq!(packet[..length], [vec![0xff; 6], [0x02, 0x11, 0x22, 0xaa, 0xbb, 0xcc].repeat(16)].concat());

    assert_eq!(service.status().await["power"]["actions"], json!(["on"]));
    let (status, refusal) = power(&service, "reset").await;
    assert_eq!((status, &refusal["error"]["code"]), (StatusCode::CONFLICT, &json!("not_set_up")));
    let actions = service.get("/api/actions").await.1["actions"].take();
    assert_eq!(
        (actions.as_array().unwrap().len(), &actions[0]["description"]),
        (1, &json!("switch the computer on"))
    );
}

#[tokio::test]
async fn a_reset_by_plug_ends_with_the_plug_on_although_the_caller_has_left() {
    let (config, mut calls) = plug("/on").await;
    let service = start("none", &config, "confirm").await;
    assert_eq!(power(&service, "off").await.0, StatusCode::CONFLICT);

    tokio::select! {
        reply = power(&service, "reset") => panic!("it ended before the plug was asked: {reply:?}"),
        first = calls.recv() => assert_eq!(first.unwrap(), "GET /off"),
    }
    assert_eq!(calls.recv().await.unwrap(), "GET /on");
}

#[tokio::test]
async fn a_plug_that_refuses_is_named_without_its_address() {
    let (config, _calls) = plug("/wrong").await;
    let service = start("none", &config, "confirm").await;

    let refusal = power(&service, "on").await.1;
    assert_eq!(refusal["error"]["message"], "the smart plug answered 404 Not Found");
    let shown =
        [service.get("/api/settings").await.1.to_string(), service.status().await.to_string(), service.log()];
    assert!(!shown.concat().contains(PLUG_KEY));
}

#[tokio::test]
async fn nothing_is_switched_while_control_is_off() {
    let (config, mut calls) = plug("/on").await;
    let service = start("none", &config, "off").await;

    assert_eq!(power(&service, "force_off").await.0, StatusCode::CONFLICT);
    assert!(calls.try_recv().is_err() && !service.tool_names().await.contains(&"power".into()));
    assert_eq!(service.status().await["power"], Value::Null);
}

#[tokio::test]
async fn only_the_owner_switches_while_a_person_has_taken_over() {
    let (config, mut calls) = plug("/on").await;
    let display = Display::start("320x240", None);
    let service = start(&display.source(), &config, "auto").await;
    service.wait_for_frames(2).await;
    let seen = service.tool("eyes_screen", json!({"depth": "ocr"})).await;
    let _hands = socket::connect(&service, "/api/input", &service.token).await.unwrap();

    let call = json!({"observation_id": seen["observation_id"], "action": "force_off"});
    assert_eq!(service.post("/api/tools/power", call).await.1["error"]["code"], "taken_over");
    assert_eq!(power(&service, "on").await.0, StatusCode::OK);
    assert_eq!(calls.recv().await.unwrap(), "GET /on");
}

fn switches_off_and_on(request: &ChatRequest) -> Reply {
    let results = request.tool_results();
    match (request.is_for_a_task(), results.first(), results.len()) {
        (true, None, _) => Reply::Call("eyes_screen", json!({})),
        (true, Some(seen), step @ 1..=2) => {
            let action = ["force_off", "on"][step - 1];
            Reply::Call("power", json!({"observation_id": seen["observation_id"], "action": action}))
        }
        _ => Reply::Text("That is all."),
    }
}

#[tokio::test]
async fn a_task_asks_each_time_even_in_auto() {
    let (config, mut calls) = plug("/on").await;
    let (clip, host) = (Clip::still(), MockHost::start(switches_off_and_on).await);
    let service = start(&clip.source(), &(host.config() + &config), "auto").await;
    service.wait_for_frames(2).await;
    let task = service.create_task("The computer hangs").await;
    let question =
        async || service.wait_for_task(&task, "pending_action").await["pending_action"].to_string();
    let answer =
        async |words: &str| service.post(&format!("{task}/respond"), json!({"user_message": words})).await;

    assert!(question().await.contains("force the computer off"));
    assert!(calls.try_recv().is_err());
    answer("yes").await;
    assert_eq!(calls.recv().await.unwrap(), "GET /off");

    assert!(question().await.contains("switch the computer on"));
    answer("no").await;
    assert_eq!(service.wait_for_task(&task, "result").await["state"], "cancelled");
    assert!(calls.try_recv().is_err());
}
