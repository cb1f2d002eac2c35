//! Tests authentication, bad requests and shutdown.

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use serde_json::json;

use crate::support::host::{MockHost, Reply};
use crate::support::service::{Service, reply};
use crate::support::until;

#[tokio::test]
async fn everything_but_health_needs_the_token_that_the_first_start_made() {
    let mut service = Service::start_with("none", "", &[("AFTERIMAGE_LOG", "trace")]).await;
    let file = service.path("data/token");
    assert_eq!(std::fs::read_to_string(&file).unwrap().trim(), service.token);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for route in ["/api/status", "/api/events", "/api/chat", "/api/screen/frame", "/api/tools", "/nowhere"] {
        let (status, body) = reply(service.anonymous(Method::GET, route)).await;
        assert_eq!((status.as_u16(), &body["error"]["code"]), (401, &json!("unauthorized")), "{route}");
    }
    let limited = until("the limit", async || {
        let response =
            service.anonymous(Method::GET, "/api/status").bearer_auth("wrong").send().await.unwrap();
        (response.status() == 429).then_some(response)
    });
    assert!(limited.await.headers().contains_key("retry-after"));
    assert_eq!(service.get("/api/status").await.0, 200);

    let token = service.token.clone();
    service.crash_and_restart().await;
    assert_eq!(service.token, token);
    assert!(!service.log().contains(&token));
}

#[tokio::test]
async fn a_bad_request_is_refused_by_name() {
    let service = Service::start("none", "").await;
    let deep = "[".repeat(50_000);
    let huge = format!(r#"{{"message": "{}"}}"#, "x".repeat(2 << 20));
    let posts: &[(&str, &[u8], u16, &str)] = &[
        ("/api/chat", b"{", 400, "not valid JSON"),
        ("/api/chat", br#"["hello"]"#, 400, "JSON object"),
        ("/api/chat", b"\xff\xfe", 400, "UTF-8"),
        ("/api/chat", deep.as_bytes(), 400, "not valid JSON"),
        ("/api/chat", br#"{"message": " "}"#, 400, "message"),
        ("/api/chat", br#"{"message": "hi", "wait": "no"}"#, 400, "wait"),
        ("/api/chat", br#"{"mesage": "hi"}"#, 400, "mesage"),
        ("/api/chat", br#"{"message": "hi", "request_id": "a\nb"}"#, 400, "request_id"),
        ("/api/chat", huge.as_bytes(), 413, "1 MiB"),
        ("/api/chat/cancel", br#"{"request_id": "nobody"}"#, 404, "request_id"),
        ("/api/tools/shell", b"{}", 404, "computer_replay"),
        ("/api/tools/computer_replay", br#"{"seconds": "soon"}"#, 400, "seconds"),
        ("/api/tools/computer_replay", br#"{"screens": ["left"]}"#, 400, "the screens are: main"),
        ("/api/tools/computer_replay", b"{}", 503, "is off"),
        ("/api/status", b"", 405, "method"),
    ];
    let gets = [
        ("/api/chat/result", 400, "request_id"),
        ("/api/screen/frame?ago=-1", 400, "ago"),
        ("/api/screen/frame?ago=NaN", 400, "ago"),
        ("/api/screen/clip?seconds=0", 400, "seconds"),
        ("/api/screen/moments?screen=left", 404, "left"),
        ("/api/screen/evidence/..%2Ftoken", 404, "no such picture"),
        ("/api/nothing", 404, "route"),
    ];
    let posts = posts.iter().map(|&(route, body, status, cause)| {
        (service.request(Method::POST, route).body(body.to_vec()), status, cause)
    });
    for (request, expected, cause) in
        posts.chain(gets.map(|(route, status, cause)| (service.request(Method::GET, route), status, cause)))
    {
        let (status, body) = reply(request).await;
        assert!(
            status == expected && body["error"]["message"].as_str().unwrap().contains(cause),
            "{cause}: {status} {body}"
        );
    }
}

#[tokio::test]
async fn a_body_is_read_as_curl_and_windows_send_it() {
    let host = MockHost::start(|_| Reply::Text("Hallo.")).await;
    let service = Service::start("none", &host.config()).await;
    let request = service
        .request(Method::POST, "/api/chat")
        .header("content-type", "application/x-www-form-urlencoded");
    let (_, body) = reply(request.body("\u{feff}{\"message\": \"Grüß dich 你好\"}\r\n")).await;
    assert_eq!(body["response"], "Hallo.");
    assert_eq!(host.requests()[0].question(), "Grüß dich 你好");
}

#[tokio::test]
async fn the_tools_are_listed_with_plain_schemas_and_can_be_called() {
    let service = Service::start("none", "").await;
    let (_, listing) = service.get("/api/tools").await;
    let replay =
        listing["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "computer_replay").unwrap();
    assert_eq!(replay["parameters"]["required"], json!(["query"]));
    assert_eq!(replay["parameters"]["properties"]["seconds"]["type"], "number");
    assert!(replay["parameters"]["properties"]["seconds"].get("default").is_none());

    let (_, now) = reply(service.request(Method::POST, "/api/tools/get_current_time")).await;
    assert!(now["date"].as_str().unwrap().parse::<jiff::civil::Date>().is_ok(), "{now}");
}

#[tokio::test]
async fn stopping_cancels_what_is_under_way_and_stores_that() {
    let host = MockHost::start(|_| Reply::Hang).await;
    let mut service = Service::start("none", &host.config()).await;
    let _listener = service.events().await;
    let waiting = tokio::spawn(reply(
        service.request(Method::POST, "/api/chat").json(&json!({"message": "hi", "request_id": "a"})),
    ));
    until("the model call", async || host.requests().pop()).await;

    assert!(service.terminate().await.success());
    assert_eq!(waiting.await.unwrap().1["state"], "cancelled");
    assert!(!service.log().contains("did not let go"));
    service.crash_and_restart().await;
    assert_eq!(service.get("/api/chat/result?request_id=a").await.1["state"], "cancelled");
}
