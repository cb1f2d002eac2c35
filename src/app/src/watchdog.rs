//! Feeds systemd's watchdog, but only while the service's threads make progress.

use base::clock::Heartbeat;
use sd_notify::NotifyState;

/// Never returns. That this runs shows that the async runtime is alive, and `heartbeats` cover the rest.
pub async fn feed(heartbeats: Vec<Heartbeat>) {
    let Some(limit) = sd_notify::watchdog_enabled() else { return std::future::pending().await };
    let mut ticks = tokio::time::interval(limit / 4);
    loop {
        ticks.tick().await;
        if heartbeats.iter().all(|heartbeat| heartbeat.silent_for() < limit) {
            let _ = sd_notify::notify(&[NotifyState::Watchdog]);
        } else {
            tracing::error!("a thread has stopped making progress; the watchdog is not fed");
        }
    }
}
