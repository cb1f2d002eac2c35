//! Checks MCP, the OpenAPI description, the metrics and the shell completions with third-party programs.

use std::process::Command;

use reqwest::Method;
use serde_json::json;

use crate::support::host::{MockHost, Reply};
use crate::support::screens::{CLIP_FRAMES, Clip, MESSAGE};
use crate::support::service::{Service, reply};
use crate::support::{clients, until};

async fn run_client(script: &str, service: &Service, arguments: &[&str]) {
    let mut command = clients::python();
    command.args([&format!("tests/clients/{script}"), &service.url, &service.token]).args(arguments);
    tokio::task::spawn_blocking(move || clients::assert_succeeds(&mut command)).await.unwrap();
}

#[tokio::test]
async fn the_official_mcp_client_lists_the_tools_and_gets_a_replay_image() {
    const READ_ONLY_TOKEN: &str = "looks-but-never-acts";
    let clip = Clip::with_flash();
    let variables =
        [("AFTERIMAGE_HTTP__READ_ONLY_TOKEN", READ_ONLY_TOKEN), ("AFTERIMAGE_REPLAY__SECONDS", "600")];
    let service = Service::start_with(&clip.source(), "", &variables).await;
    service.wait_for_frames(CLIP_FRAMES).await;
    run_client("mcp_client.py", &service, &[READ_ONLY_TOKEN, MESSAGE]).await;

    let memories = service.get("/api/memories").await.1["memories"].take();
    assert_eq!((memories.as_array().unwrap().len(), &memories[0]["origin"]), (1, &json!("screen")));
    assert_eq!(reply(service.anonymous(Method::POST, "/mcp")).await.0, 401);
    assert_eq!(service.post("/mcp", json!({"hello": 1})).await.0, 400);
}

#[tokio::test]
async fn generated_requests_find_no_crash_and_no_reply_that_differs_from_the_description() {
    let clip = Clip::draw("320x240", "null", "small.mp4");
    let host = MockHost::start(|_| Reply::Text("Done.")).await;
    let service = Service::start(&clip.source(), &host.config()).await;
    service.wait_for_frames(1).await;
    run_client("fuzz.py", &service, &[]).await;
    assert!(!service.log().contains("panicked"));
}

#[tokio::test]
async fn the_metrics_count_what_happened() {
    let host = MockHost::start(|request| match request.tool_results().len() {
        0 => Reply::Call("made_up", json!({})),
        _ => Reply::Text("Hello."),
    })
    .await;
    let service = Service::start("none", &host.config()).await;
    service.ask("Hello?").await;
    service.get("/api/tasks/7").await;
    let text = until("the turn to be counted", async || {
        let text = service.fetch("/metrics").await.text().await.unwrap();
        text.contains("afterimage_turns_total{state=\"completed\"} 1\n").then_some(text)
    })
    .await;
    for line in [
        r#"afterimage_http_requests_total{route="/api/tasks/{id}",status="404"} 1"#,
        r#"afterimage_tool_calls_total{tool="unknown"} 1"#,
        r#"afterimage_screen_state{screen="main",state="off"} 1"#,
        r#"afterimage_host_state{role="chat",state="ready"} 1"#,
        "afterimage_first_word_seconds_count 1",
        "process_resident_memory_bytes ",
    ] {
        assert!(text.lines().any(|it| it.starts_with(line)), "{line} is not in:\n{text}");
    }
    run_client("metrics.py", &service, &[]).await;
}

#[test]
fn bash_completes_a_command_and_each_has_a_man_page() {
    let program = env!("CARGO_BIN_EXE_afterimage");
    let script = r#"source <("$0" completions bash); COMP_WORDS=(afterimage token ro); COMP_CWORD=2
        _afterimage afterimage ro token; test "${COMPREPLY[*]}" = rotate"#;
    clients::assert_succeeds(Command::new("bash").args(["-c", script, program]));

    let folder = tempfile::tempdir().unwrap();
    clients::assert_succeeds(Command::new(program).arg("man").arg(folder.path().join("man1")));
    let page = |name: &str| std::fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert!(page("afterimage.1").contains("afterimage\\-serve(1)"));
    assert!(page("afterimage-serve.1").contains("\\-\\-listen"));
}
