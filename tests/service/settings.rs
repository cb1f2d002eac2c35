//! Tests changing the settings of a running service, and restarting it.

use reqwest::Method;
use serde_json::json;

use crate::support::host::{ChatRequest, MockHost, Reply};
use crate::support::service::{Service, reply};
use crate::support::until;

#[tokio::test]
async fn a_setting_takes_effect_at_the_restart_that_it_asks_for() {
    let mut service = Service::start("none", "").await;
    let changes = ["screen.0.name=42", "replay.seconds=2m", "voice.api_key=hunter2"];
    let set = service.run(&[&["settings", "set"], &changes[..]].concat()).await;
    let printed = String::from_utf8(set.stdout).unwrap();
    assert!(
        printed.starts_with("replay.seconds = 120 (was the default)\n")
            && printed.contains("voice.api_key = [secret]"),
        "{printed}"
    );
    assert!(
        printed.contains("`afterimage restart`: replay.seconds, screen.0.name, voice.api_key"),
        "{printed}"
    );
    assert_eq!(service.status().await["screens"][0]["name"], "main");
    assert!(
        service
            .output(&["settings", "set", "replay.seconds=120"])
            .await
            .starts_with("Nothing has changed.\n")
    );
    assert!(service.output(&["settings"]).await.contains("settings  replay.seconds = 120\n"));
    let unset = service.output(&["settings", "unset", "replay.seconds"]).await;
    assert!(unset.starts_with("replay.seconds = the default (was 120)\nThese take"), "{unset}");

    service.restart().await;
    assert_eq!(service.status().await["screens"][0]["name"], "42");
    let settings = service.get("/api/settings").await.1;
    assert!(settings["awaiting_restart"] == json!([]) && !settings.to_string().contains("hunter2"));
    assert!(service.terminate().await.success());
}

#[tokio::test]
async fn nothing_is_accepted_after_which_the_service_would_not_start() {
    let service = Service::start("none", "").await;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (changes, cause) in [
        (json!({"replay.secnods": 20}), "did you mean `seconds`?"),
        (json!({"http.listen": taken.local_addr().unwrap()}), "cannot listen"),
        (json!({"http.certificate": "token"}), "needs both"),
        (json!({"http.certificate": "token", "http.private_key": "token"}), "holds no certificate"),
        (json!({"http.hosts": ["*.example.org"]}), "needs names"),
    ] {
        let (status, body) = reply(service.request(Method::PATCH, "/api/settings").json(&changes)).await;
        assert!(status == 400 && body["error"]["message"].as_str().unwrap().contains(cause), "{body}");
    }
    assert!(!service.path("data/settings.toml").exists());

    std::fs::write(service.path("config.toml"), "data_dir = 'data'\nreplay.seconds = 0").unwrap();
    assert_eq!(service.post("/api/restart", json!({})).await.1["error"]["code"], "would_not_start");
}

#[tokio::test]
async fn model_settings_take_effect_at_once() {
    let service = Service::start("none", "").await;
    let set = async |arguments: &[&str]| {
        let printed = service.output(&[&["settings"], arguments].concat()).await;
        assert!(!printed.contains("afterimage restart"), "{printed}");
    };
    let has_task_tools =
        async || service.get("/api/tools").await.1.to_string().contains("create_agent_task\",");
    assert!(!has_task_tools().await);

    let host = MockHost::start(|_| Reply::Text("Done.")).await;
    set(&["set", &format!("model.url={}", host.url), "model.temperature=0.5"]).await;
    until("the host", async || (service.status().await["model"]["state"] == "ready").then_some(())).await;
    assert_eq!(service.ask("Hello").await["response"], "Done.");
    assert_eq!(host.requests()[0].0["temperature"], 0.5);
    assert!(has_task_tools().await);
    assert!(service.post("/api/tasks", json!({"goal": "Rest."})).await.0.is_success());
    until("the task", async || host.requests().iter().any(ChatRequest::is_for_a_task).then_some(())).await;

    let blind = MockHost::with_props(json!({"modalities": {"vision": false}}), |_| Reply::Text("Me.")).await;
    set(&["set", &format!("model.url={}", blind.url)]).await;
    assert_eq!(service.ask("Hello").await["response"], "Me.");
    assert!(service.output(&["status"]).await.contains("limits: no pictures"));

    set(&["unset", "model"]).await;
    assert_eq!(service.status().await["model"]["state"], "off");
}
