//! Hosts that are absent, slow, broken or rude.

use std::time::Duration;

use super::server::{Answer, PATIENCE, Port, Server, props};
use super::*;
use crate::status::State;

fn alone(host: config::Host) -> Models {
    models(host, None, None)
}

fn persistent(server: &Server, attempts: u32) -> config::Host {
    config::Host { attempts, ..server.host() }
}

async fn until_state(models: &Models, state: State) {
    let mut polls = tokio::time::interval(Duration::from_millis(5));
    let reached = async {
        while models.status().state != state {
            polls.tick().await;
        }
    };
    tokio::time::timeout(PATIENCE, reached).await.unwrap();
}

#[tokio::test]
async fn a_host_is_learned_once_and_again_after_a_failure() {
    let server = Server::answering([Answer::text("One."), Answer::error(500, "crash"), Answer::text("Two.")]);
    let models = alone(server.host());
    assert_eq!(greet(&models).await.unwrap(), "One.");
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_failed");
    assert_eq!(server.requests_with("GET /props?model=scripted"), 1);
    assert_eq!(greet(&models).await.unwrap(), "Two.");
    assert_eq!(server.requests_with("GET /props?model=scripted"), 2);
}

#[tokio::test]
async fn passing_failures_are_retried() {
    let loading = Answer::status(503, recorded("error-503-loading.json"));
    let server = Server::answering([loading, Answer::Stream(": nothing\n\n".into()), Answer::text("Hi.")]);
    assert_eq!(greet(&alone(persistent(&server, 3))).await.unwrap(), "Hi.");
}

#[tokio::test]
async fn retries_end() {
    let server =
        Server::answering([Answer::Whole { status: 429, headers: "Retry-After: 1\r\n", body: "".into() }]);
    let error = greet(&alone(persistent(&server, 2))).await.unwrap_err();
    assert_eq!((error.code(), server.chats().len()), ("model_unavailable", 2));
    assert_eq!(error.fault.retry_after(), Some(Duration::from_secs(1)));
}

#[tokio::test]
async fn lasting_failures_are_named_and_not_retried() {
    let redirect = Answer::Whole { status: 307, headers: "Location: /elsewhere\r\n", body: "".into() };
    let cases = [
        (Answer::error(400, "bad template"), "model_rejected"),
        (Answer::error(401, "Invalid API Key"), "model_unauthorized"),
        (Answer::error(404, "no such model"), "model_not_found"),
        (Answer::Stream(recorded("tool-call-truncated.sse")), "model_cut_off"),
        (Answer::Stream("data: <html>\n\n".into()), "model_bad_reply"),
        (redirect, "model_rejected"),
    ];
    for (answer, code) in cases {
        let server = Server::answering([answer]);
        let error = greet(&alone(persistent(&server, 3))).await.unwrap_err();
        assert_eq!((error.code(), server.chats().len()), (code, 1), "{error}");
    }
}

#[tokio::test]
async fn a_dropped_connection_is_replaced_once_without_using_an_attempt() {
    let server = Server::answering([Answer::Drop, Answer::text("Hi."), Answer::Drop]);
    let models = alone(server.host());
    assert_eq!(greet(&models).await.unwrap(), "Hi.");
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_unreachable");
    assert_eq!(server.chats().len(), 4);
}

#[tokio::test]
async fn nothing_is_tried_again_once_text_has_been_heard() {
    let server = Server::answering([Answer::Stream(event(json!({"content": "The err"})))]);
    let fallback = Server::answering([Answer::text("Other.")]);
    let (outcome, heard) =
        chat(&models(persistent(&server, 3), None, Some(fallback.host())), vec![user("?")]).await;
    assert_eq!((outcome.unwrap_err().code(), heard.as_str()), ("model_interrupted", "The err"));
    assert_eq!((server.chats().len(), fallback.chats().len()), (1, 0));
}

#[tokio::test]
async fn the_fallback_answers_for_an_absent_host() {
    let (absent, fallback) = (Port::new(), Server::with(props(false, 1), |_, _| Answer::text("Me.")));
    let models = models(absent.host(), None, Some(fallback.host()));
    assert!(!models.capabilities().await.unwrap().vision);
    assert_eq!(greet(&models).await.unwrap(), "Me.");
    assert_eq!(models.status().state, State::Degraded);
}

#[tokio::test]
async fn with_both_hosts_down_the_error_names_the_main_one_and_the_cause() {
    let (main, fallback) = (Port::new(), Port::new());
    let error = greet(&models(main.host(), None, Some(fallback.host()))).await.unwrap_err();
    let expected = format!("the model host {} cannot be reached: Connection refused", main.host().url);
    assert!(error.to_string().starts_with(&expected), "{error}");
}

#[tokio::test]
async fn an_open_breaker_spares_the_host_and_keeps_the_cause() {
    let server = Server::answering([Answer::error(500, "out of memory")]);
    let models =
        alone(config::Host { breaker_failures: 2, breaker_cooldown: PATIENCE * 10, ..server.host() });
    greet(&models).await.unwrap_err();
    let failure = greet(&models).await.unwrap_err();
    assert!(models.probe().await[0].outcome.is_err(), "answering /props proves nothing about chat");
    let refusal = greet(&models).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.cure()), ("model_unavailable", failure.cure()));
    assert!(refusal.to_string().contains("out of memory"));
    assert_eq!((server.chats().len(), models.status().state), (2, State::Unavailable));
}

#[tokio::test]
async fn refused_requests_do_not_open_the_breaker() {
    let server = Server::answering([Answer::error(400, "no"), Answer::text("Hi.")]);
    let models = alone(config::Host { breaker_failures: 1, ..server.host() });
    greet(&models).await.unwrap_err();
    assert_eq!(greet(&models).await.unwrap(), "Hi.");
}

#[tokio::test]
async fn the_watch_finds_a_host_that_comes_late_and_ends_its_cooldown() {
    let port = Port::new();
    let models = alone(config::Host { breaker_failures: 1, breaker_cooldown: PATIENCE * 10, ..port.host() });
    assert_eq!(models.status().state, State::Connecting);
    let watcher = models.clone();
    tokio::spawn(async move { watcher.watch().await });
    until_state(&models, State::Unavailable).await;
    greet(&models).await.unwrap_err();

    let server = port.serve_llama(props(true, 1), |_, _| Answer::text("Here."));
    until_state(&models, State::Ready).await;
    let host = json!({"role": "chat", "url": server.host.url.to_string(), "state": "ready", "name": "scripted",
                      "vision": true, "tools": true, "context_tokens": 4096, "error": null});
    assert_eq!(json!(models.status()), json!({"state": "ready", "hosts": [host]}));
    assert_eq!(greet(&models).await.unwrap(), "Here.");
}

#[tokio::test]
async fn a_silent_host_times_out() {
    let server = Port::new().serve(|_, _, _| Answer::Stall(String::new()));
    let models = alone(config::Host { timeout: Duration::from_millis(50), ..server.host() });
    assert_eq!(greet(&models).await.unwrap_err().code(), "model_timeout");
}

#[tokio::test]
async fn a_cancel_closes_the_connection_frees_the_slot_and_is_no_failure() {
    let server = Server::answering([Answer::Stall(event(json!({"content": "Once"}))), Answer::text("Next.")]);
    let models = alone(config::Host { breaker_failures: 1, ..server.host() });
    tokio::select! {
        outcome = greet(&models) => panic!("{outcome:?}"),
        () = server.until(|log| log.chats.len() == 1) => {}
    }
    server.until(|log| log.hang_ups == 1).await;
    assert_eq!(greet(&models).await.unwrap(), "Next.");
}

#[tokio::test]
async fn done_ends_a_reply_even_if_the_connection_stays_open() {
    let server = Server::answering([Answer::Stall(recorded("text-reply.sse"))]);
    assert_eq!(greet(&alone(server.host())).await.unwrap(), "The capital of France is Paris.");
}

#[tokio::test]
async fn the_key_is_sent_and_never_repeated() {
    let server = Server::answering([Answer::error(401, "Incorrect API key: sesame-123")]);
    let models = alone(config::Host { api_key: Some(config::Secret::new("sesame-123")), ..server.host() });
    let error = greet(&models).await.unwrap_err();
    assert_eq!(server.requests_with("authorization: Bearer sesame-123"), server.requests_with("HTTP/1.1"));
    assert!(!format!("{error} {error:?} {models:?} {}", json!(models.status())).contains("sesame"));
}

#[tokio::test]
async fn a_probe_tells_what_is_wrong_with_each_host() {
    let website = Port::new().serve(|_, _, _| Answer::status(200, "<html>"));
    let blind = Server::with(props(false, 1), |_, _| Answer::Drop);
    let loading = Port::new().serve(|_, _, _| Answer::status(503, recorded("error-503-loading.json")));
    let probes = models(website.host(), Some(blind.host()), Some(loading.host())).probe().await;
    let found =
        probes.into_iter().map(|probe| format!("{} {}", probe.role, probe.outcome.unwrap_err().code()));
    assert_eq!(
        Vec::from_iter(found),
        ["chat model_bad_reply", "vision model_no_vision", "fallback model_unavailable"]
    );
}

/// Runs another test in a process of its own, since the environment belongs to all threads.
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
