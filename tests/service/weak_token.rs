//! Tests that a token which could be guessed is refused, and that a box which has one can be paired again.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::service::{Service, reply};

const WEAK: &str = "password1234567890";

async fn status_with(service: &Service, token: &str) -> (u16, Value) {
    let (status, body) = reply(service.anonymous(Method::GET, "/api/status").bearer_auth(token)).await;
    (status.as_u16(), body)
}

async fn is_unclaimed(service: &Service) -> bool {
    reply(service.anonymous(Method::GET, "/api/session")).await.1["unclaimed"] == true
}

#[tokio::test]
async fn none_can_be_set() {
    let service = Service::start("none", "").await;
    for key in ["http.token", "http.read_only_token", "http.chat_token", "companion.token"] {
        let (status, refusal) =
            reply(service.request(Method::PATCH, "/api/settings").json(&json!({key: WEAK}))).await;
        let message = refusal["error"]["message"].as_str().unwrap();
        assert!(
            status == 400 && message.contains("could be guessed") && !message.contains(WEAK),
            "{refusal}"
        );
    }
    assert!(!service.path("data/settings.toml").exists());
}

#[tokio::test]
async fn a_box_that_has_one_starts_without_it_and_is_paired_again() {
    for (file, content) in
        [("data/settings.toml", format!("http.token = '{WEAK}'")), ("data/token", WEAK.into())]
    {
        let mut service = Service::start("none", "").await;
        service.get("/api/tools").await;
        let earlier = service.token.clone();
        std::fs::write(service.path(file), content).unwrap();
        service.crash_and_restart().await;

        let (status, refusal) = status_with(&service, WEAK).await;
        assert!(status == 401 && refusal.to_string().contains("afterimage pair"), "{refusal}");
        assert_eq!(status_with(&service, &earlier).await.0, 401, "the token that it had replaced stays out");
        assert_eq!(service.status().await["access"]["state"], "weak_token");
        assert!(service.log().contains("could be guessed") && !service.log().contains(WEAK));
        assert!(is_unclaimed(&service).await);

        let code = service.post("/api/pairing", json!({})).await.1["code"].take();
        let sign_in = service.anonymous(Method::POST, "/api/session").json(&json!({"code": code}));
        let token = reply(sign_in).await.1["token"].take();
        service.crash_and_restart().await;
        assert_eq!(status_with(&service, token.as_str().unwrap()).await.0, 200);
        assert!(!is_unclaimed(&service).await);

        let removal = service.request(Method::PATCH, "/api/settings").json(&json!({"http.token": null}));
        assert_eq!(reply(removal).await.0, 200);
        assert_eq!(service.status().await["access"], Value::Null);
    }
}

#[tokio::test]
async fn one_from_a_variable_opens_nothing_and_the_doctor_says_why() {
    let variables = [("AFTERIMAGE_HTTP__TOKEN", "1357"), ("AFTERIMAGE_HTTP__READ_ONLY_TOKEN", WEAK)];
    let service = Service::start_with("none", "", &variables).await;
    assert_eq!([status_with(&service, "1357").await.0, status_with(&service, WEAK).await.0], [401; 2]);
    let doctor = String::from_utf8(service.run(&["doctor"]).await.stdout).unwrap();
    assert!(doctor.contains("`http.token` and `http.read_only_token` could be guessed"), "{doctor}");
    service.output(&["token", "rotate"]).await;
    assert_eq!(status_with(&service, &service.token).await.0, 401);
}
