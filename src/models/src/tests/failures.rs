//! Tests the client against hosts that are absent, slow or broken.

use std::time::Duration;

use protocol::status::{HostRole, HostState};

use super::server::{MockHost, MockResponse, ReservedPort, TEST_TIMEOUT, props};
use super::*;
use crate::host_check::HostChecker;

fn single_host(host: config::HostConfig) -> Models {
    models(host, None, None)
}

fn with_attempts(server: &MockHost, attempts: u32) -> config::HostConfig {
    config::HostConfig { attempts, ..server.host() }
}

fn with_long_cooldown(host: config::HostConfig, breaker_failures: u32) -> config::HostConfig {
    config::HostConfig { breaker_failures, breaker_cooldown: TEST_TIMEOUT * 10, ..host }
}

async fn until_state(models: &Models, state: HostState) {
    let mut polls = tokio::time::interval(Duration::from_millis(5));
    let reached = async {
        while models.status().state != state {
            polls.tick().await;
        }
    };
    tokio::time::timeout(TEST_TIMEOUT, reached).await.unwrap();
}

#[tokio::test]
async fn a_host_is_probed_once_and_again_after_a_failure() {
    let crash = MockResponse::error(500, "crash");
    let server = MockHost::answering([MockResponse::text("One."), crash, MockResponse::text("Two.")]);
    let models = single_host(server.host());
    assert_eq!(greet(&models).await.unwrap(), "One.");
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_failed");
    assert_eq!(server.requests_with("GET /props?model=scripted"), 1);
    assert_eq!(greet(&models).await.unwrap(), "Two.");
    assert_eq!(server.requests_with("GET /props?model=scripted"), 2);
}

#[tokio::test]
async fn transient_failures_are_retried() {
    let loading = MockResponse::status(503, recorded("error-503-loading.json"));
    let empty = MockResponse::Stream(": nothing\n\n".into());
    let server = MockHost::answering([loading, empty, MockResponse::text("Hi.")]);
    assert_eq!(greet(&single_host(with_attempts(&server, 3))).await.unwrap(), "Hi.");
}

#[tokio::test]
async fn retries_end() {
    let limited = MockResponse::Complete { status: 429, headers: "Retry-After: 1\r\n", body: "".into() };
    let server = MockHost::answering([limited]);
    let error = greet(&single_host(with_attempts(&server, 2))).await.unwrap_err();
    assert_eq!((error.code(), server.chats().len()), ("model_unavailable", 2));
    assert_eq!(error.cause.retry_after(), Some(Duration::from_secs(1)));
}

#[tokio::test]
async fn permanent_failures_are_named_and_not_retried() {
    let redirect =
        MockResponse::Complete { status: 307, headers: "Location: /elsewhere\r\n", body: "".into() };
    let cases = [
        (MockResponse::error(400, "bad template"), "model_rejected"),
        (MockResponse::error(401, "Invalid API Key"), "model_unauthorized"),
        (MockResponse::error(404, "no such model"), "model_not_found"),
        (MockResponse::Stream(recorded("tool-call-truncated.sse")), "model_cut_off"),
        (MockResponse::Stream("data: <html>\n\n".into()), "model_bad_reply"),
        (redirect, "model_rejected"),
    ];
    for (answer, code) in cases {
        let server = MockHost::answering([answer]);
        let error = greet(&single_host(with_attempts(&server, 3))).await.unwrap_err();
        assert_eq!((error.code(), server.chats().len()), (code, 1), "{error}");
    }
}

#[tokio::test]
async fn a_dropped_connection_is_replaced_once_without_using_an_attempt() {
    let server = MockHost::answering([MockResponse::Drop, MockResponse::text("Hi."), MockResponse::Drop]);
    let models = single_host(server.host());
    assert_eq!(greet(&models).await.unwrap(), "Hi.");
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_unreachable");
    assert_eq!(server.chats().len(), 4);
}

#[tokio::test]
async fn nothing_is_retried_once_text_has_been_streamed() {
    let server = MockHost::answering([MockResponse::Stream(event(json!({"content": "The err"})))]);
    let fallback = MockHost::answering([MockResponse::text("Other.")]);
    let (outcome, streamed) =
        chat(&models(with_attempts(&server, 3), None, Some(fallback.host())), vec![user("?")]).await;
    assert_eq!((outcome.unwrap_err().code(), streamed.as_str()), ("model_interrupted", "The err"));
    assert_eq!((server.chats().len(), fallback.chats().len()), (1, 0));
}

#[tokio::test]
async fn the_fallback_answers_for_an_absent_host() {
    let absent = ReservedPort::new();
    let fallback = MockHost::with(props(false, 1), |_, _| MockResponse::text("Me."));
    let models = models(absent.host(), None, Some(fallback.host()));
    assert!(!models.capabilities().await.unwrap().vision);
    assert_eq!(greet(&models).await.unwrap(), "Me.");
    assert_eq!(models.status().state, HostState::Degraded);
}

#[tokio::test]
async fn with_both_hosts_down_the_error_names_the_main_one_and_the_cause() {
    let (main, fallback) = (ReservedPort::new(), ReservedPort::new());
    let error = greet(&models(main.host(), None, Some(fallback.host()))).await.unwrap_err();
    let expected = format!("the model host {} cannot be reached: Connection refused", main.host().url);
    assert!(error.to_string().starts_with(&expected), "{error}");
}

#[tokio::test]
async fn an_open_breaker_spares_the_host_and_keeps_the_cause() {
    let server = MockHost::answering([MockResponse::error(500, "out of memory")]);
    let models = single_host(with_long_cooldown(server.host(), 2));
    greet(&models).await.unwrap_err();
    let failure = greet(&models).await.unwrap_err();
    // An answer from `/props` proves nothing about chat.
    models.vision_capabilities().await.unwrap();
    let refusal = greet(&models).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.fix()), ("model_unavailable", failure.fix()));
    assert!(refusal.to_string().contains("out of memory"));
    assert_eq!((server.chats().len(), models.status().state), (2, HostState::Unavailable));
}

#[tokio::test]
async fn refused_requests_do_not_open_the_breaker() {
    let server = MockHost::answering([MockResponse::error(400, "no"), MockResponse::text("Hi.")]);
    let models = single_host(config::HostConfig { breaker_failures: 1, ..server.host() });
    greet(&models).await.unwrap_err();
    assert_eq!(greet(&models).await.unwrap(), "Hi.");
}

#[tokio::test]
async fn the_monitor_finds_a_host_that_comes_late_and_ends_its_cooldown() {
    let port = ReservedPort::new();
    let models = single_host(with_long_cooldown(port.host(), 1));
    assert_eq!(models.status().state, HostState::Connecting);
    let monitored = models.clone();
    tokio::spawn(async move { monitored.monitor().await });
    until_state(&models, HostState::Unavailable).await;
    greet(&models).await.unwrap_err();

    let server = port.serve_llama(props(true, 1), |_, _| MockResponse::text("Here."));
    until_state(&models, HostState::Ready).await;
    let host = json!({"role": "chat", "url": server.host.url.to_string(), "state": "ready", "name": "scripted",
                      "vision": true, "tools": true, "context_tokens": 4096, "error": null});
    let status = json!(models.status().hosts);
    assert!(
        host.as_object().unwrap().iter().all(|(field, value)| status[0].get(field) == Some(value)),
        "{status}"
    );
    assert_eq!(greet(&models).await.unwrap(), "Here.");
}

#[tokio::test]
async fn a_silent_host_times_out() {
    let server = ReservedPort::new().serve(|_, _, _| MockResponse::Stall(String::new()));
    let models = single_host(config::HostConfig { timeout: Duration::from_millis(50), ..server.host() });
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_timeout");
}

#[tokio::test]
async fn a_cancel_closes_the_connection_frees_the_slot_and_is_no_failure() {
    let stall = MockResponse::Stall(event(json!({"content": "Once"})));
    let server = MockHost::answering([stall, MockResponse::text("Next.")]);
    let models = single_host(config::HostConfig { breaker_failures: 1, ..server.host() });
    tokio::select! {
        outcome = greet(&models) => panic!("{outcome:?}"),
        () = server.until(|log| log.chats.len() == 1) => {}
    }
    server.until(|log| log.hang_ups == 1).await;
    assert_eq!(greet(&models).await.unwrap(), "Next.");
}

#[tokio::test]
async fn done_ends_a_reply_even_if_the_connection_stays_open() {
    let server = MockHost::answering([MockResponse::Stall(recorded("text-reply.sse"))]);
    assert_eq!(greet(&single_host(server.host())).await.unwrap(), "The capital of France is Paris.");
}

#[tokio::test]
async fn the_key_is_sent_and_never_repeated() {
    let server = MockHost::answering([MockResponse::error(
        401,
        "Incorrect API key: sesame-123, sesame%2D123, sesame&#45;123",
    )]);
    let models =
        single_host(config::HostConfig { api_key: Some(config::Secret::new("sesame-123")), ..server.host() });
    let error = greet(&models).await.unwrap_err();
    assert_eq!(server.requests_with("authorization: Bearer sesame-123"), server.requests_with("HTTP/1.1"));
    assert!(!format!("{error} {error:?} {models:?} {}", json!(models.status())).contains("sesame"));
}

#[tokio::test]
async fn a_probe_tells_what_is_wrong_with_each_host() {
    let website = ReservedPort::new().serve(|_, _, _| MockResponse::status(200, "<html>"));
    let no_vision = MockHost::with(props(false, 1), |_, _| MockResponse::Drop);
    let loading =
        ReservedPort::new().serve(|_, _, _| MockResponse::status(503, recorded("error-503-loading.json")));
    for (role, server, code) in [
        (HostRole::Chat, website, "model_bad_reply"),
        (HostRole::Vision, no_vision, "model_no_vision"),
        (HostRole::Fallback, loading, "model_unavailable"),
    ] {
        assert_eq!(HostChecker::connect(role, &server.host).await.err().unwrap().code(), code);
    }
}

/// Runs another test in a child process, since the environment is shared by all threads.
#[test]
fn plain_http_needs_no_certificates_and_ignores_proxies() {
    let empty = tempfile::tempdir().unwrap();
    // Under `make cross`, this machine cannot run the test binary by itself.
    let emulator = std::env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").ok();
    let emulator = emulator.filter(|_| cfg!(target_arch = "aarch64")).unwrap_or_default();
    let run = std::process::Command::new("env")
        .args(emulator.split_whitespace())
        .arg(std::env::current_exe().unwrap())
        .arg("done_ends_a_reply")
        .envs([("SSL_CERT_FILE", empty.path().join("none")), ("SSL_CERT_DIR", empty.path().into())])
        .env("http_proxy", "http://127.0.0.1:0")
        .env_remove("no_proxy")
        .env_remove("NO_PROXY")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&run.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}
