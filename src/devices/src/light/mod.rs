//! Drives the status light, which is dimmed by PWM on a Pi and switched by a plain GPIO line elsewhere.

mod pattern;

use std::sync::Arc;

use base::clock::Timestamp;
use base::config::{GpioChip, GpioLineConfig};
use parking_lot::Mutex;

use self::pattern::Brightness;
pub use self::pattern::LightSignal;
use crate::worker::{DeviceHandle, Worker, WorkerContext, run_with_backoff};
use crate::{DeviceError, DeviceState, DeviceStatus, gpio, pi};

pub struct Light {
    pub(crate) driver: DeviceHandle,
    active: Arc<ActiveSignals>,
}

/// Keeps a signal active until it is dropped, so that no exit from a task leaves the light wrong.
#[must_use = "the signal ends when this is dropped"]
pub struct SignalGuard<'a> {
    light: &'a Light,
    signal: LightSignal,
}

type ActiveSignals = Mutex<Vec<LightSignal>>;

impl Light {
    pub fn start(line: Option<GpioLineConfig>) -> Self {
        let active = Arc::<ActiveSignals>::default();
        let shared = Arc::clone(&active);
        let driver = DeviceHandle::start("light", line, move |line, health, context| {
            run_with_backoff(context, &health, || {
                let output = LightOutput::open(&line)?;
                health.report(Ok(()));
                animate(&output, &shared, context)
            });
        });
        Self { driver, active }
    }

    /// Checks the line without claiming it.
    pub fn check(line: Option<&GpioLineConfig>) -> Result<(), DeviceError> {
        let check = |line| if pwm_channel(line).is_some() { Ok(()) } else { gpio::check_line(line) };
        line.ok_or_else(|| DeviceError::off("light")).and_then(check)
    }

    pub fn show(&self, signal: LightSignal) -> SignalGuard<'_> {
        self.active.lock().push(signal);
        self.driver.worker.iter().for_each(Worker::wake);
        SignalGuard { light: self, signal }
    }

    pub fn ensure_working(&self) -> Result<(), DeviceError> {
        match self.driver.health.status() {
            DeviceStatus { state: DeviceState::Off, .. } => Err(DeviceError::off("light")),
            DeviceStatus { state: state @ DeviceState::Absent, .. } => {
                Err(DeviceError::new(state, gpio::NO_HEADER))
            }
            DeviceStatus { state, error: Some(error), .. } => Err(DeviceError::new(state, error)),
            DeviceStatus { error: None, .. } => Ok(()),
        }
    }
}

impl Drop for SignalGuard<'_> {
    fn drop(&mut self) {
        let mut active = self.light.active.lock();
        if let Some(index) = active.iter().position(|&signal| signal == self.signal) {
            active.swap_remove(index);
        }
        self.light.driver.worker.iter().for_each(Worker::wake);
    }
}

enum LightOutput {
    Pwm(pi::Pwm),
    Gpio(gpio::GpioOutput),
}

impl LightOutput {
    fn open(line: &GpioLineConfig) -> Result<Self, DeviceError> {
        // Where PWM is set up, a failure does not fall back to the plain line: requesting that line would
        // take the pin away from the PWM block until the next boot.
        match pwm_channel(line) {
            Some(channel) => pi::Pwm::open(channel).map(Self::Pwm),
            None => gpio::GpioOutput::open(line).map(Self::Gpio),
        }
    }

    fn set(&self, brightness: Brightness) -> Result<(), DeviceError> {
        match self {
            Self::Pwm(pwm) => pwm.set(brightness.duty_cycle()),
            Self::Gpio(output) => output.set(brightness.is_on()),
        }
    }
}

fn pwm_channel(line: &GpioLineConfig) -> Option<pi::PwmChannel> {
    if line.chip == GpioChip::Auto { pi::PwmChannel::for_line(line.line) } else { None }
}

fn highest_priority(active: &ActiveSignals) -> LightSignal {
    active.lock().iter().copied().max().unwrap_or(LightSignal::Standby)
}

fn animate(output: &LightOutput, active: &ActiveSignals, context: &WorkerContext) -> Result<(), DeviceError> {
    let mut shown = LightSignal::Standby;
    let mut since = Timestamp::now();
    while context.keep_running() {
        let signal = highest_priority(active);
        if signal != shown {
            shown = signal;
            since = Timestamp::now();
        }
        let (brightness, duration) = shown.brightness_at(since.elapsed());
        output.set(brightness)?;
        context.sleep(duration);
    }
    output.set(Brightness::DARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_priority_signal_shows_until_its_last_guard_is_dropped() {
        let light = Light::start(None);
        let paused = light.show(LightSignal::Paused);
        let one = light.show(LightSignal::Thinking);
        let other = light.show(LightSignal::Thinking);
        let _fault = light.show(LightSignal::Fault);
        drop(one);
        assert_eq!(highest_priority(&light.active), LightSignal::Thinking);
        drop(other);
        assert_eq!(highest_priority(&light.active), LightSignal::Paused);
        drop(paused);
        assert_eq!(highest_priority(&light.active), LightSignal::Fault);
    }
}
