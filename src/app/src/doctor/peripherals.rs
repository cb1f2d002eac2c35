//! Checks the microphone, speaker, button, light, keyboard and pointer. The box works without any of them.

use std::time::Duration;

use base::config::{Config, ScreenSource};
use devices::hid::LayoutFault;
use devices::{DeviceState, DeviceStatus, Peripheral};
use futures_util::future::join_all;
use protocol::PowerStatus;
use protocol::status::{Parts, Status};

use super::{Check, CheckVerdict};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Prefers the running service's status: the service may hold the device, and has other permissions.
pub async fn check(config: &Config, service: Option<&Status>, first_screen: Option<&Check>) -> Vec<Check> {
    // Each probe logs in anew, and after a few wrong passwords a VNC server locks out the right one too.
    let has_vnc_failed = matches!(config.screens[0].source, ScreenSource::Vnc(_))
        && first_screen.is_some_and(|it| it.verdict == CheckVerdict::Failed);
    let checks = join_all(Peripheral::ALL.map(async |peripheral| {
        let reported = service.map(|status| reported_status(peripheral, &status.parts).clone());
        let (status, if_ready) = match reported.filter(|status| status.state != DeviceState::Starting) {
            Some(status) => (status, "the service has it ready"),
            None if has_vnc_failed && matches!(peripheral, Peripheral::Keyboard | Peripheral::Pointer) => {
                return [None, None];
            }
            None => (probe(peripheral, config.clone()).await, "it is ready"),
        };
        let types = peripheral == Peripheral::Keyboard
            && !matches!(status.state, DeviceState::Off | DeviceState::Absent);
        [evaluate(peripheral, status, if_ready), types.then(|| check_layout(config))]
    }));
    checks.await.into_iter().flatten().flatten().collect()
}

fn check_layout(config: &Config) -> Check {
    let layout = &config.control.layout;
    match LayoutFault::of(layout) {
        Some(fault) => Check::warning("layout", fault, fault.cure()),
        None => Check::ok("layout", format!("text is typed as on the layout {layout}")),
    }
}

pub fn check_power(PowerStatus { device, actions, .. }: &PowerStatus) -> Check {
    match (&device.error, &device.cure) {
        (Some(error), Some(cure)) => Check::warning("power", error, cure),
        _ => {
            let actions = Vec::from_iter(actions.iter().map(ToString::to_string)).join(", ");
            Check::ok("power", format!("it is set up for {actions}; nothing was switched to try that"))
        }
    }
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
    let source = config.screens[0].source.clone();
    let check = tokio::task::spawn_blocking(move || peripheral.check(&config));
    match tokio::time::timeout(PROBE_TIMEOUT, check).await {
        Ok(Ok(status)) => status,
        _ => {
            let error = Some("its driver does not answer".into());
            peripheral.with_cure(DeviceStatus { error, ..DeviceState::Stalled.into() }, &source)
        }
    }
}

/// Says nothing of a device that this kind of machine does not have.
fn evaluate(peripheral: Peripheral, status: DeviceStatus, if_ready: &str) -> Option<Check> {
    Some(match (status.state, status.cure) {
        (DeviceState::Absent, _) => return None,
        (DeviceState::Off, _) => Check::ok(peripheral.name(), "it is switched off"),
        (_, Some(cure)) => Check::warning(peripheral.name(), status.error.unwrap_or_default(), cure),
        (_, None) => Check::ok(peripheral.name(), if_ready),
    })
}
