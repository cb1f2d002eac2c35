//! Tests what the cancellation check concludes from a host's own metrics.

use std::sync::atomic::{AtomicUsize, Ordering};

use protocol::status::HostRole;
use serde_json::{Value, json};

use super::event;
use super::server::{MockResponse, ReservedPort};
use crate::host_check::{Drain, HostChecker, UnobservedReason};

/// The host answers at `route` with each of `metrics` in turn, and then repeats the last.
async fn drain(route: &'static str, metrics: Vec<Value>, reply: MockResponse) -> Drain {
    let polls = AtomicUsize::new(0);
    let is_endless = matches!(reply, MockResponse::Stall(_));
    let server = ReservedPort::new().serve(move |path, body, _| match path {
        "/v1/models" => {
            MockResponse::status(200, json!({"data": [{"id": "scripted", "owned_by": "llamacpp"}]}))
        }
        "/v1/chat/completions" if body["max_tokens"] == 1 => MockResponse::text("Hi"),
        "/v1/chat/completions" => reply.clone(),
        _ if path == route => {
            MockResponse::status(200, &metrics[polls.fetch_add(1, Ordering::SeqCst).min(metrics.len() - 1)])
        }
        _ => MockResponse::error(404, "File Not Found"),
    });
    let check =
        HostChecker::connect(HostRole::Chat, &server.host).await.unwrap().check_cancel().await.unwrap();
    assert!(check.first_output.is_some());
    server.until(|log| log.hang_ups == usize::from(is_endless)).await;
    check.drain
}

fn endless() -> MockResponse {
    MockResponse::Stall(event(json!({"content": "One"})))
}

fn slots<const N: usize>(states: [bool; N]) -> Vec<Value> {
    states.map(|is_busy| json!([{"is_processing": false}, {"is_processing": is_busy}])).into()
}

#[tokio::test]
async fn idle_active_idle_is_a_drain_by_either_servers_metrics() {
    assert!(matches!(drain("/slots", slots([false, true, true, false]), endless()).await, Drain::Drained(_)));
    let iterations = vec![json!([]), json!([{"numActiveRequests": 0}, {"numActiveRequests": 1}]), json!([])];
    assert!(matches!(drain("/metrics", iterations, endless()).await, Drain::Drained(_)));
}

#[tokio::test]
async fn a_host_that_ignores_the_cancel_is_detected() {
    assert_eq!(drain("/slots", slots([false, true]), endless()).await, Drain::StillActive);
}

#[tokio::test]
async fn a_drain_is_never_claimed_without_all_three_states() {
    for (route, metrics, reply, reason) in [
        ("/nothing", slots([false]), endless(), UnobservedReason::NoMetrics),
        ("/metrics", vec![json!([])], endless(), UnobservedReason::NoMetrics),
        ("/slots", slots([true, true, false]), endless(), UnobservedReason::AlreadyBusy),
        ("/slots", slots([false]), MockResponse::text("No."), UnobservedReason::EndedFirst),
    ] {
        assert_eq!(drain(route, metrics, reply).await, Drain::Unobserved(reason), "{route}");
    }
}
