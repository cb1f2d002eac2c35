//! Switches the computer's power by its ATX buttons, a smart plug or Wake-on-LAN.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};
use std::time::Duration;

use base::config::{GpioLineConfig, PlugConfig, PowerButtonConfig, PowerConfig, SecretUrl, WakeConfig};
use base::http::{CONNECT_TIMEOUT, http_client, root_cause};
use parking_lot::Mutex;
use protocol::{PowerAction, PowerOutcome, PowerStatus};
use tokio::time::sleep;

use crate::gpio::{self, GpioOutput};
use crate::health::status_of;
use crate::{DeviceError, DeviceStatus};

const PRESS_TIME: Duration = Duration::from_millis(500);
/// ACPI cuts the power after four seconds, and some boards need a little more.
const FORCE_OFF_TIME: Duration = Duration::from_secs(6);
/// A power supply keeps the board going for a moment after the mains is gone.
const PLUG_OFF_TIME: Duration = Duration::from_secs(5);
const PLUG_TIMEOUT: Duration = Duration::from_secs(10);
/// Nothing acknowledges a packet, so it is sent this many times.
const WAKE_PACKETS: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum PowerError {
    #[error("nothing is set up to {}; [power] needs {}", .0.description(), keys_for(*.0))]
    NotSetUp(PowerAction),
    #[error("the power light is still lit after the button was held; check the wiring of [power]")]
    StillOn,
    #[error("the power action was interrupted, and may be half done")]
    Interrupted,
    #[error("the smart plug did not answer: {0}")]
    PlugSilent(String),
    #[error("the smart plug answered {0}")]
    PlugRefused(reqwest::StatusCode),
    #[error(transparent)]
    Device(#[from] DeviceError),
}

pub struct Power {
    config: PowerConfig,
    /// Only one reader at a time can claim the light's line.
    light_lock: Mutex<()>,
}

/// A button that is down until this is dropped.
struct Press(GpioOutput);

impl Power {
    pub fn new(config: PowerConfig) -> Self {
        let power = Self { config, light_lock: Mutex::default() };
        // A Pi keeps a line's level after the process that set it was killed. Failures show in the status.
        power.outputs().for_each(|line| drop(GpioOutput::open(line)));
        power
    }

    pub fn actions(&self) -> Vec<PowerAction> {
        let PowerConfig { wake, button, reset, plug } = &self.config;
        let is_set_up = |action: &PowerAction| match action {
            PowerAction::On => button.is_some() || plug.is_some() || wake.is_some(),
            // A plug would cut the power, which nobody means by a shutdown.
            PowerAction::Off => button.is_some(),
            PowerAction::ForceOff => button.is_some() || plug.is_some(),
            PowerAction::Reset => reset.is_some() || plug.is_some(),
        };
        PowerAction::ALL.into_iter().filter(is_set_up).collect()
    }

    pub fn check(&self, action: PowerAction) -> Result<(), PowerError> {
        self.actions().contains(&action).then_some(()).ok_or(PowerError::NotSetUp(action))
    }

    /// Returns `None` if nothing is set up. It asks no plug, since any request to one may switch it.
    pub fn status(&self) -> Option<PowerStatus> {
        let actions = Some(self.actions()).filter(|it| !it.is_empty())?;
        let is_on = self.config.button.as_ref().map(|it| self.is_on(it)).transpose();
        let device = status_of(is_on.clone().and(self.outputs().try_for_each(gpio::check_line)));
        let cure = device.error.is_some().then(|| "Set `power.chip`, and free lines from `gpioinfo`.".into());
        Some(PowerStatus { device: DeviceStatus { cure, ..device }, actions, is_on: is_on.ok().flatten() })
    }

    /// Performs `action`. Dropping the future lets go of a button, but may leave a plug off.
    pub async fn perform(&self, action: PowerAction) -> Result<PowerOutcome, PowerError> {
        self.check(action)?;
        let PowerConfig { button, reset, plug, .. } = &self.config;
        match (action, button, reset, plug) {
            (PowerAction::Reset, _, Some(reset), _) => Press::hold(reset, PRESS_TIME).await?,
            (PowerAction::Reset, _, None, Some(plug)) => {
                // The plug may have switched off although its reply was lost.
                let switched_off = switch_plug(plug, &plug.off_url).await;
                sleep(PLUG_OFF_TIME).await;
                switched_off.and(self.switch_on_by_network().await)?;
            }
            (_, Some(button), ..) => return self.press_power_button(button, action).await,
            (PowerAction::ForceOff, None, _, Some(plug)) => switch_plug(plug, &plug.off_url).await?,
            _ => self.switch_on_by_network().await?,
        }
        Ok(PowerOutcome::Sent)
    }

    async fn press_power_button(
        &self,
        config: &PowerButtonConfig,
        action: PowerAction,
    ) -> Result<PowerOutcome, PowerError> {
        match (self.is_on(config)?, action) {
            (true, PowerAction::On) => return Ok(PowerOutcome::AlreadyOn),
            (false, PowerAction::Off | PowerAction::ForceOff) => return Ok(PowerOutcome::AlreadyOff),
            (_, PowerAction::ForceOff) => {
                Press::hold(&config.button, FORCE_OFF_TIME).await?;
                if self.is_on(config)? {
                    return Err(PowerError::StillOn);
                }
            }
            _ => Press::hold(&config.button, PRESS_TIME).await?,
        }
        Ok(PowerOutcome::Sent)
    }

    /// Uses both the plug and Wake-on-LAN, since a computer can be off behind a plug that is on.
    async fn switch_on_by_network(&self) -> Result<(), PowerError> {
        if let Some(plug) = &self.config.plug {
            switch_plug(plug, &plug.on_url).await?;
        }
        let woken = self.config.wake.iter().try_for_each(wake);
        Ok(woken.map_err(|error| DeviceError::io("Wake-on-LAN", &error))?)
    }

    fn is_on(&self, config: &PowerButtonConfig) -> Result<bool, DeviceError> {
        let _lock = self.light_lock.lock();
        gpio::is_high(&config.light)
    }

    fn outputs(&self) -> impl Iterator<Item = &GpioLineConfig> {
        self.config.button.iter().map(|it| &it.button).chain(&self.config.reset)
    }
}

impl Press {
    async fn hold(line: &GpioLineConfig, time: Duration) -> Result<(), DeviceError> {
        let press = Self(GpioOutput::open(line)?);
        press.0.set(true)?;
        sleep(time).await;
        press.0.set(false)
    }
}

impl Drop for Press {
    fn drop(&mut self) {
        self.0.set(false).ok();
    }
}

/// Makes one request. A failed one is not repeated, since it may have arrived.
async fn switch_plug(plug: &PlugConfig, url: &SecretUrl) -> Result<(), PowerError> {
    let silent = |error| PowerError::PlugSilent(root_cause(error));
    let client =
        http_client().connect_timeout(CONNECT_TIMEOUT).timeout(PLUG_TIMEOUT).build().map_err(silent)?;
    let reply = client.request(plug.method.clone(), url.expose().clone()).send().await.map_err(silent)?;
    reply.status().is_success().then_some(()).ok_or(PowerError::PlugRefused(reply.status()))
}

/// Sends the magic packet: six bytes of ones, and then the address sixteen times.
fn wake(WakeConfig { mac, broadcast }: &WakeConfig) -> std::io::Result<()> {
    let any: IpAddr =
        if broadcast.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.set_broadcast(true)?;
    let packet = [[0xff; 6].to_vec(), mac.0.repeat(16)].concat();
    (0..WAKE_PACKETS).try_for_each(|_| socket.send_to(&packet, broadcast).map(drop))
}

fn keys_for(action: PowerAction) -> &'static str {
    match action {
        PowerAction::On => "`mac`, `power_line` or a plug",
        PowerAction::Off => "`power_line`, since a plug can only cut the power (`force_off`)",
        PowerAction::ForceOff => "`power_line` or a plug",
        PowerAction::Reset => "`reset_line` or a plug",
    }
}
