//! The microphone, speaker, button, light, keyboard and pointer. The box works without any of them.

use std::time::Duration;

use base::config::Config;
use devices::{Fault, Peripheral, State, Status};
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::Value;

use super::Check;

const PATIENCE: Duration = Duration::from_secs(10);

/// A running service has the last word: it may hold the device, and it has other rights than we do.
pub async fn check(config: &Config, service: Option<&Value>) -> Vec<Check> {
    join_all(Peripheral::ALL.map(async |peripheral| {
        let reported = service.and_then(|status| Status::deserialize(&status[peripheral.name()]).ok());
        match reported.filter(|status| status.state != State::Starting) {
            Some(status) => judge(peripheral, status, "the service has it ready"),
            None => judge(peripheral, look(peripheral, config.clone()).await, "it is ready"),
        }
    }))
    .await
}

async fn look(peripheral: Peripheral, config: Config) -> Status {
    match tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(move || peripheral.check(&config))).await
    {
        Ok(Ok(status)) => status,
        _ => Err(Fault::new(State::Stalled, "its driver does not answer")).into(),
    }
}

fn judge(peripheral: Peripheral, Status { state, error }: Status, if_ready: &str) -> Check {
    match peripheral.cure(state) {
        Some(cure) => Check::warning(peripheral.name(), error.unwrap_or_default(), cure),
        None if state == State::Off => Check::ok(peripheral.name(), "it is switched off"),
        None => Check::ok(peripheral.name(), if_ready),
    }
}
