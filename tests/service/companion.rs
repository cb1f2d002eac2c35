//! Tests the box's side of the companion protocol. The test plays the companion.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::host::{MockHost, Reply};
use crate::support::screens::Clip;
use crate::support::service::{Service, reply};
use crate::support::until;

async fn report(service: &Service, report: Value) {
    let (status, reply) = service.post("/api/host/context", report).await;
    assert_eq!(status, 200, "{reply}");
}

fn files() -> Value {
    json!({
        "app": "thunar", "title": "Papers", "selected": ["lease.pdf"], "selection": "s",
        "windows": [{"app": "thunar", "title": "Papers"}, {"app": "keepassxc", "title": "Mine"}],
    })
}

#[tokio::test]
async fn it_pairs_once_and_its_token_can_do_nothing_but_report() {
    let mut service = Service::start("none", "").await;
    let pair = async |service: &Service, code: &Value| {
        reply(service.anonymous(Method::POST, "/api/host/pair").json(&json!({"code": code}))).await
    };
    let owners_code = service.post("/api/pairing", json!({})).await.1["code"].take();
    assert_eq!(pair(&service, &owners_code).await.0, 401);
    let command = service.output(&["companion", "pair"]).await;
    let code = json!(command.split_whitespace().last());
    let token = pair(&service, &code).await.1["token"].as_str().unwrap().to_owned();
    assert_eq!(pair(&service, &code).await.0, 401);

    service.crash_and_restart().await;
    let call = async |method: &str, route: &str, body: Value| {
        let request = service.anonymous(method.to_uppercase().parse().unwrap(), route).bearer_auth(&token);
        request.json(&body).send().await.unwrap().status()
    };
    assert_eq!(call("post", "/api/host/context", files()).await, 200);
    assert_eq!(service.status().await["companion"]["state"], "connected");
    let description = service.get("/openapi.json").await.1;
    let mut refused = 0;
    for (route, methods) in description["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            if operation["security"] != json!([]) && !route.starts_with("/api/host/") {
                assert_eq!(
                    call(method, &route.replace(['{', '}'], ""), json!({})).await,
                    403,
                    "{method} {route}"
                );
                refused += 1;
            }
        }
    }
    assert!(refused > 50, "{refused}");
    assert_eq!(call("post", "/api/session", json!({"token": token})).await, 403);
    assert!(
        !service.log().contains(&token) && !service.get("/api/settings").await.1.to_string().contains(&token)
    );

    service.output(&["companion", "revoke"]).await;
    assert_eq!(call("post", "/api/host/context", files()).await, 401);
}

#[tokio::test]
async fn its_report_gives_the_two_cheapest_rungs_and_the_windows_until_it_is_stale() {
    let clip = Clip::still();
    let host = MockHost::start(|_| Reply::Text("Hello.")).await;
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(2).await;
    assert!(!service.tool_names().await.contains(&"eyes_window_list".into()));
    let read_screen = async |context: Value, depth: &str| {
        report(&service, context).await;
        service.tool("eyes_screen", json!({"depth": depth})).await
    };
    let seen = read_screen(files(), "title").await;
    assert_eq!([&seen["rung"], &seen["app"], &seen["title"]], ["title", "thunar", "Papers"]);
    for depth in ["accessibility", "auto"] {
        let seen = read_screen(files(), depth).await;
        assert_eq!([&seen["rung"], &seen["selected"][0]], ["accessibility", "lease.pdf"]);
    }
    assert_eq!(service.tool("eyes_window_list", json!({})).await["windows"], json!([files()["windows"][0]]));
    service.ask("What are these files?").await;
    assert!(host.requests()[0].text().contains(r#""selected":["lease.pdf"]"#));

    service.output(&["wait", "--text", "Quarterly report"]).await;
    let seen = read_screen(json!({"app": "game", "title": "Level 1"}), "accessibility").await;
    assert_eq!(
        [&seen["rung"], &seen["title"], &seen["phrases"][0]["text"]],
        ["cache", "Level 1", "Quarterly report"]
    );

    until("silence", async || (service.status().await["companion"]["state"] == "absent").then_some(())).await;
    let seen = service.tool("eyes_screen", json!({"depth": "title"})).await;
    assert_eq!([&seen["rung"], &seen["title"]], [&json!("cache"), &Value::Null]);
    assert_eq!(service.post("/api/tools/eyes_window_list", json!({})).await.0, 409);
}

#[tokio::test]
async fn a_lock_or_a_denied_window_stops_capture_until_another_report_or_a_resume() {
    let clip = Clip::still();
    let service = Service::start(&clip.source(), "").await;
    let locked = json!({"app": "", "title": "", "locked": true});
    for (context, privacy) in [(json!({"app": "Bitwarden", "title": "Logins"}), "denied"), (locked, "locked")]
    {
        report(&service, files()).await;
        service.wait_for_screen("capture", |screen| screen["state"] == "live").await;
        report(&service, context).await;
        let status = service.status().await;
        assert_eq!([&status["screens"][0]["state"], &status["privacy"]["state"]], ["paused", privacy]);
        assert!(!status.to_string().contains("Logins"));
        assert_eq!(service.fetch("/api/screen/frame").await.status(), 503);
        let (_, refusal) = service.post("/api/tools/eyes_screen", json!({"depth": "title"})).await;
        let reason = status["screens"][0]["reason"].as_str().unwrap();
        assert!(refusal["error"]["message"].as_str().unwrap().contains(reason), "{refusal}");
        assert_eq!(service.status().await["screens"][0]["frames"], status["screens"][0]["frames"]);
    }
    let is_silent = |screen: &Value| screen["reason"].as_str().unwrap().contains("afterimage resume");
    assert_eq!(service.wait_for_screen("the lock to go stale", is_silent).await["state"], "paused");
    assert_eq!(service.status().await["privacy"]["state"], "locked");
    service.output(&["resume"]).await;
    service.wait_for_screen("capture", |screen| screen["state"] == "live").await;
    assert_eq!(service.fetch("/api/screen/clip").await.status(), 200);
}

#[tokio::test]
async fn timeline_entries_have_their_window_which_is_forgotten_with_them() {
    let clip = Clip::still();
    let service = Service::start(&clip.source(), "").await;
    service.wait_for_frames(2).await;
    report(&service, json!({"app": "writer", "title": "Zebra plans"})).await;
    service.output(&["eyes", "start"]).await;
    let entry = service.wait_for_timeline("Quarterly report").await;
    assert_eq!([&entry["app"], &entry["title"]], ["writer", "Zebra plans"]);
    assert!(service.output(&["eyes", "ask", "quarterly"]).await.contains("in Zebra plans [writer]"));
    service.output(&["eyes", "stop"]).await;
    assert!(service.has_stored("Zebra"));
    service.output(&["eyes", "forget", "all"]).await;
    assert!(!service.has_stored("Zebra"));
}
