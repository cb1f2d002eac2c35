//! Tests cookies, origin checks, the owner's and read-only tokens, and pairing.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Error;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::support::service::{Service, reply};
use crate::support::speech::MockSpeechHost;
use crate::support::until;
use crate::support::voice_client::VoiceClient;

const CHOSEN_TOKEN: &str = "plank-oboe-tundra-vivid";

/// Sends requests as the console does in a browser.
struct Browser<'a> {
    service: &'a Service,
    cookie: String,
}

impl<'a> Browser<'a> {
    async fn sign_in(service: &'a Service, token: &str) -> Self {
        let mut browser = Self { service, cookie: "theme=dark".into() };
        browser
            .take_cookie(browser.request(Method::POST, "/api/session").json(&json!({"token": token})))
            .await;
        browser
    }

    async fn take_cookie(&mut self, request: RequestBuilder) -> Value {
        let response = request.send().await.unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("; HttpOnly; SameSite=Strict"), "{cookie}");
        self.cookie = format!("theme=dark; {}", cookie.split(';').next().unwrap());
        response.json().await.unwrap()
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.without_origin(method, route).header("origin", &self.service.url)
    }

    fn without_origin(&self, method: Method, route: &str) -> RequestBuilder {
        self.service.anonymous(method, route).header("cookie", &self.cookie)
    }

    async fn role(&self) -> Value {
        reply(self.request(Method::GET, "/api/session")).await.1["role"].take()
    }
}

/// Sends the request, and returns its error code or `ok`.
async fn outcome(request: RequestBuilder) -> String {
    reply(request).await.1["error"]["code"].as_str().unwrap_or("ok").into()
}

async fn read_only_token(service: &Service) -> String {
    service.post("/api/tokens/read-only", json!({})).await.1["token"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_cookie_lasts_through_a_crash_until_its_browser_signs_out() {
    let mut service = Service::start_with("none", "", &[("AFTERIMAGE_LOG", "trace")]).await;
    let cookie = Browser::sign_in(&service, &format!(" {}\n", service.token)).await.cookie;
    service.crash_and_restart().await;
    let browser = Browser { service: &service, cookie };
    assert_eq!(browser.role().await, "owner");
    assert_eq!(outcome(browser.request(Method::POST, "/api/pause")).await, "ok");

    let events = browser.without_origin(Method::GET, "/api/events").send().await.unwrap();
    assert!(events.headers()["content-security-policy"].to_str().unwrap().contains("default-src 'self'"));
    assert_eq!(outcome(browser.request(Method::DELETE, "/api/session")).await, "ok");
    assert!(events.text().await.unwrap().contains("listening"));
    for _ in 0..12 {
        assert_eq!(outcome(browser.request(Method::GET, "/api/status")).await, "unauthorized");
    }
    assert!(!service.log().contains(browser.cookie.rsplit('=').next().unwrap()));
}

#[tokio::test]
async fn a_cookie_is_refused_from_another_origin_or_host_name() {
    let service = Service::start("none", "").await;
    let browser = Browser::sign_in(&service, &service.token).await;
    let pause = || browser.without_origin(Method::POST, "/api/pause");
    let status = || browser.without_origin(Method::GET, "/api/status");
    let renamed = |request: RequestBuilder| {
        request.header("host", "box.example.org").header("origin", "https://box.example.org")
    };
    let sign_in = || service.anonymous(Method::POST, "/api/session").json(&json!({"code": "000000"}));
    for (request, expected) in [
        (pause(), "foreign_origin"),
        (pause().header("origin", "http://127.0.0.1:1"), "foreign_origin"),
        (pause().header("origin", "null"), "foreign_origin"),
        (status().header("sec-fetch-site", "same-site"), "foreign_origin"),
        (sign_in().header("origin", "http://example.org"), "foreign_origin"),
        (renamed(pause()), "foreign_host"),
        (renamed(sign_in()), "foreign_host"),
        (renamed(service.request(Method::GET, "/api/status")), "ok"),
        (status().header("host", "afterimage.local:8420"), "ok"),
    ] {
        assert_eq!(outcome(request).await, expected);
    }
    assert_eq!(service.status().await["paused"], false);
    let allow =
        service.request(Method::PATCH, "/api/settings").json(&json!({"http.hosts": ["Box.example.org"]}));
    assert_eq!(outcome(allow).await, "ok");
    assert_eq!(outcome(renamed(pause())).await, "ok");

    let attempts = |(route, from_console)| {
        [
            (route, None, 403),
            (route, Some("http://127.0.0.1:1"), 403),
            (route, Some(&*service.url), from_console),
        ]
    };
    // Control is off.
    let sockets = [("/api/voice", 101), ("/api/screen/stream", 101), ("/api/input", 409)];
    for (route, origin, expected) in sockets.into_iter().flat_map(attempts) {
        let mut request = (service.url.replace("http", "ws") + route).into_client_request().unwrap();
        request.headers_mut().insert("cookie", browser.cookie.parse().unwrap());
        origin.map(|origin| request.headers_mut().insert("origin", origin.parse().unwrap()));
        let status = match tokio_tungstenite::connect_async(request).await {
            Ok((_, accepted)) => accepted.status(),
            Err(Error::Http(refusal)) => refusal.status(),
            Err(other) => panic!("{other}"),
        };
        assert_eq!(status, expected, "{route} from {origin:?}");
    }
}

#[tokio::test]
async fn rotation_shuts_out_all_who_had_the_token_wherever_it_was_kept() {
    for is_configured in [false, true] {
        let mut service = Service::start("none", "").await;
        if is_configured {
            let change =
                service.request(Method::PATCH, "/api/settings").json(&json!({"http.token": CHOSEN_TOKEN}));
            assert_eq!(outcome(change).await, "ok");
            service.token = CHOSEN_TOKEN.into();
        }
        let other = Browser::sign_in(&service, &service.token).await;
        let mut own = Browser::sign_in(&service, &service.token).await;
        let events = service.fetch("/api/events").await;
        let _client = VoiceClient::connect(&service).await;
        let new = own.take_cookie(own.request(Method::POST, "/api/tokens/owner")).await["token"].take();

        assert_eq!([own.role().await, other.role().await], [json!("owner"), Value::Null]);
        assert_eq!(service.get("/api/status").await.0, 401);
        events.text().await.unwrap();
        until("the guest to be sent away", async || {
            let status = reply(own.request(Method::GET, "/api/status")).await.1;
            (status["voice"]["remote"] == false).then_some(())
        })
        .await;
        assert!(service.run(&["status"]).await.status.success());
        service.crash_and_restart().await;
        assert_eq!(service.token, new);
    }
    let service = Service::start_with("none", "", &[("AFTERIMAGE_TOKEN", CHOSEN_TOKEN)]).await;
    assert_eq!(outcome(service.request(Method::POST, "/api/tokens/owner")).await, "overridden");
}

#[tokio::test]
async fn the_read_only_token_is_refused_on_all_that_acts_or_holds_a_secret() {
    let service = Service::start("none", "").await;
    let token = read_only_token(&service).await;
    let browser = Browser::sign_in(&service, &token).await;
    let request = |method, route: &str| service.anonymous(method, route).bearer_auth(&token);

    let mut allowed = Vec::new();
    for (path, methods) in service.get("/openapi.json").await.1["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|method| *method != "get") {
            let method = method.to_uppercase().parse().unwrap();
            let route = path.replace(['{', '}'], "");
            if path != "/api/session" && outcome(request(method, &route)).await != "read_only" {
                allowed.push(path.clone());
            }
        }
    }
    // Pairing is authorised by its code, whatever the token. A viewer may let go of a reel that it holds.
    assert_eq!(allowed, ["/api/host/pair", "/api/screen/reel/{id}", "/api/wait", "/mcp"]);
    for (method, route, expected) in [
        (Method::GET, "/api/status", "ok"),
        (Method::GET, "/api/memories", "ok"),
        (Method::POST, "/api/tools/get_current_time", "ok"),
        (Method::POST, "/api/tools/audio_volume", "read_only"),
        (Method::POST, "/api/tools/video_analyzer", "read_only"),
        (Method::GET, "/api/settings", "read_only"),
        (Method::GET, "/api/voice", "read_only"),
        (Method::GET, "/api/input", "read_only"),
        (Method::GET, "/api/screen/stream", "read_only"),
    ] {
        assert_eq!(outcome(request(method.clone(), route)).await, expected, "{route}");
        assert_eq!(outcome(browser.request(method, route)).await, expected, "{route}");
    }
    let tools = reply(request(Method::GET, "/api/tools")).await.1["tools"].take();
    assert!(tools[0].is_object() && tools.as_array().unwrap().iter().all(|tool| tool["access"] == "reads"));

    assert!(service.run(&["token", "read-only", "--revoke"]).await.status.success());
    assert_eq!(outcome(request(Method::GET, "/api/status")).await, "unauthorized");
    assert_eq!(browser.role().await, Value::Null);
}

#[tokio::test]
async fn a_new_box_is_unclaimed_until_someone_uses_its_token() {
    let is_unclaimed = async |service: &Service| {
        reply(service.anonymous(Method::GET, "/api/session")).await.1["unclaimed"].as_bool().unwrap()
    };
    let mut service = Service::start("none", "").await;
    service.status().await;
    service.crash_and_restart().await;
    assert!(is_unclaimed(&service).await);
    service.get("/api/tools").await;
    service.crash_and_restart().await;
    assert!(!is_unclaimed(&service).await);
    assert!(
        !is_unclaimed(&Service::start_with("none", "", &[("AFTERIMAGE_TOKEN", CHOSEN_TOKEN)]).await).await
    );
}

#[tokio::test]
async fn a_spoken_code_is_exchanged_once_for_the_token() {
    let speech = MockSpeechHost::with_transcript("Hello.").await;
    let service = Service::start("none", &speech.config()).await;
    let _listener = VoiceClient::connect(&service).await;
    assert!(service.run(&["pair", "--speak"]).await.status.success());
    let said =
        until("the code", async || speech.spoken().into_iter().find(|it| it.contains("code is"))).await;
    assert!(speech.spoken().concat().contains("open 1 2 7 dot, 0 dot, 0 dot, 1, colon,"));

    let code = said.rsplit("code is").next().unwrap().split('.').next().unwrap();
    let redeem = |code: &str| service.anonymous(Method::POST, "/api/session").json(&json!({"code": code}));
    let wrong = if code.contains('1') { "000000" } else { "111111" };
    assert_eq!(reply(redeem(wrong)).await.1["error"]["message"], "that code is wrong; tries left: 4");
    assert_eq!(reply(redeem(code)).await.1["token"], service.token);
    assert_eq!(outcome(redeem(code)).await, "wrong_code");
}
