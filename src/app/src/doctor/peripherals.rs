//! Checks the microphone, speaker, button, light, keyboard and pointer. The box works without any of them.

use std::time::Duration;

use base::config::Config;
use devices::{DeviceState, DeviceStatus, Peripheral};
use futures_util::future::join_all;
use protocol::status::{Parts, Status};

use super::Check;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Prefers the running service's status: the service may hold the device, and has other permissions.
pub async fn check(config: &Config, service: Option<&Status>) -> Vec<Check> {
    join_all(Peripheral::ALL.map(async |peripheral| {
        let reported = service.map(|status| reported_status(peripheral, &status.parts).clone());
        match reported.filter(|status| status.state != DeviceState::Starting) {
            Some(status) => evaluate(peripheral, status, "the service has it ready"),
            None => evaluate(peripheral, probe(peripheral, config.clone()).await, "it is ready"),
        }
    }))
    .await
}

fn reported_status(peripheral: Peripheral, parts: &Parts) -> &DeviceStatus {
    match peripheral {
        Peripheral::Microphone => &parts.microphone,
        Peripheral::Speaker => &parts.speaker,
        Peripheral::Button => &parts.button,
        Peripheral::Light => &parts.light,
        Peripheral::Keyboard => &parts.keyboard,
        Peripheral::Pointer => &parts.pointer,
    }
}

async fn probe(peripheral: Peripheral, config: Config) -> DeviceStatus {
    let check = tokio::task::spawn_blocking(move || peripheral.check(&config));
    match tokio::time::timeout(PROBE_TIMEOUT, check).await {
        Ok(Ok(status)) => status,
        _ => DeviceStatus { error: Some("its driver does not answer".into()), ..DeviceState::Stalled.into() },
    }
}

fn evaluate(
    peripheral: Peripheral,
    DeviceStatus { state, error, .. }: DeviceStatus,
    if_ready: &str,
) -> Check {
    match peripheral.fix(state) {
        Some(fix) => Check::warning(peripheral.name(), error.unwrap_or_default(), fix),
        None if state == DeviceState::Off => Check::ok(peripheral.name(), "it is switched off"),
        None => Check::ok(peripheral.name(), if_ready),
    }
}
