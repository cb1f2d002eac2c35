//! Checks the microphone, speaker, button, light, keyboard and pointer. The box works without any of them.

use std::time::Duration;

use base::config::Config;
use devices::{DeviceError, DeviceState, DeviceStatus, Peripheral};
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::Value;

use super::Check;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Prefers the running service's status: the service may hold the device, and has other permissions.
pub async fn check(config: &Config, service: Option<&Value>) -> Vec<Check> {
    join_all(Peripheral::ALL.map(async |peripheral| {
        let reported = service.and_then(|status| DeviceStatus::deserialize(&status[peripheral.name()]).ok());
        match reported.filter(|status| status.state != DeviceState::Starting) {
            Some(status) => evaluate(peripheral, status, "the service has it ready"),
            None => evaluate(peripheral, probe(peripheral, config.clone()).await, "it is ready"),
        }
    }))
    .await
}

async fn probe(peripheral: Peripheral, config: Config) -> DeviceStatus {
    let check = tokio::task::spawn_blocking(move || peripheral.check(&config));
    match tokio::time::timeout(PROBE_TIMEOUT, check).await {
        Ok(Ok(status)) => status,
        _ => Err(DeviceError::new(DeviceState::Stalled, "its driver does not answer")).into(),
    }
}

fn evaluate(peripheral: Peripheral, DeviceStatus { state, error }: DeviceStatus, if_ready: &str) -> Check {
    match peripheral.fix(state) {
        Some(fix) => Check::warning(peripheral.name(), error.unwrap_or_default(), fix),
        None if state == DeviceState::Off => Check::ok(peripheral.name(), "it is switched off"),
        None => Check::ok(peripheral.name(), if_ready),
    }
}
