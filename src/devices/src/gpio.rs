//! Drives GPIO lines through the character device (`CONFIG_GPIO_CDEV_V1`). All use of gpio-cdev is here.

use std::os::fd::AsFd;
use std::time::Duration;

use base::config::{GpioChip, GpioLineConfig};
use gpio_cdev::{EventRequestFlags, EventType, LineEventHandle, LineHandle, LineRequestFlags};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::time::{ClockId, clock_gettime};

use crate::{DeviceError, DeviceState, pi};

const CONSUMER: &str = "afterimage";
pub const NO_HEADER: &str = "no Raspberry Pi header was found";
/// The chips behind the 40-pin header, from the first Pi to the Pi 5.
const HEADER_LABELS: [&str; 3] = ["pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1"];
/// The flag `GPIOHANDLE_REQUEST_BIAS_PULL_UP`, which is newer than the crate.
const PULL_UP: LineRequestFlags = LineRequestFlags::from_bits_retain(1 << 5);

/// A switch between a line and ground.
pub struct Switch(LineEventHandle);

pub struct Edge {
    pub closed: bool,
    /// The time since the kernel's timestamp, so that a late thread still sees how long a press lasted.
    pub age: Duration,
}

impl Switch {
    pub fn open(wanted: &GpioLineConfig) -> Result<Self, DeviceError> {
        let flags = LineRequestFlags::INPUT | LineRequestFlags::ACTIVE_LOW | PULL_UP;
        let events = unclaimed_line(wanted)?.events(flags, EventRequestFlags::BOTH_EDGES, CONSUMER);
        events.map(Self).map_err(device_error)
    }

    pub fn is_closed(&self) -> Result<bool, DeviceError> {
        self.0.get_value().map(|value| value != 0).map_err(device_error)
    }

    pub fn next_edge(&mut self, timeout: Duration) -> Result<Option<Edge>, DeviceError> {
        let timeout = PollTimeout::try_from(timeout.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], timeout) {
            Ok(0) | Err(Errno::EINTR) => return Ok(None),
            Ok(_) => {}
            Err(errno) => return Err(DeviceError::os("GPIO", errno)),
        }
        let event = self.0.get_event().map_err(device_error)?;
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(Duration::ZERO, Duration::from);
        let age = now.saturating_sub(Duration::from_nanos(event.timestamp()));
        Ok(Some(Edge { closed: event.event_type() == EventType::RisingEdge, age }))
    }
}

pub struct GpioOutput(LineHandle);

impl GpioOutput {
    pub fn open(wanted: &GpioLineConfig) -> Result<Self, DeviceError> {
        let handle = unclaimed_line(wanted)?.request(LineRequestFlags::OUTPUT, 0, CONSUMER);
        handle.map(Self).map_err(device_error)
    }

    pub fn set(&self, high: bool) -> Result<(), DeviceError> {
        self.0.set_value(high.into()).map_err(device_error)
    }
}

/// Reads a line once.
pub fn is_high(wanted: &GpioLineConfig) -> Result<bool, DeviceError> {
    let handle = unclaimed_line(wanted)?.request(LineRequestFlags::INPUT, 0, CONSUMER);
    handle.and_then(|it| it.get_value()).map(|value| value != 0).map_err(device_error)
}

/// Checks that the line is available, without changing it. A line that Afterimage holds counts as working.
pub fn check_line(wanted: &GpioLineConfig) -> Result<(), DeviceError> {
    match consumer_of(&find_line(wanted)?)? {
        Some(consumer) if consumer != CONSUMER => Err(busy_error(wanted, &consumer)),
        _ => Ok(()),
    }
}

fn unclaimed_line(wanted: &GpioLineConfig) -> Result<gpio_cdev::Line, DeviceError> {
    let line = find_line(wanted)?;
    consumer_of(&line)?.map_or(Ok(line), |consumer| Err(busy_error(wanted, &consumer)))
}

fn consumer_of(line: &gpio_cdev::Line) -> Result<Option<String>, DeviceError> {
    let info = line.info().map_err(device_error)?;
    Ok(info.is_kernel().then(|| info.consumer().unwrap_or("the kernel").to_owned()))
}

fn busy_error(wanted: &GpioLineConfig, consumer: &str) -> DeviceError {
    DeviceError::new(DeviceState::Busy, format!("GPIO line {} is held by {consumer}", wanted.line))
}

fn find_line(wanted: &GpioLineConfig) -> Result<gpio_cdev::Line, DeviceError> {
    let mut chip = find_chip(&wanted.chip)?;
    chip.get_line(wanted.line).map_err(|_| {
        let message = format!("{} has {} lines, so no line {}", chip.label(), chip.num_lines(), wanted.line);
        DeviceError::new(DeviceState::Unsupported, message)
    })
}

fn find_chip(wanted: &GpioChip) -> Result<gpio_cdev::Chip, DeviceError> {
    let mut open_error = None;
    for chip in gpio_cdev::chips().map_err(device_error)? {
        match chip {
            Ok(chip) if is_wanted(wanted, chip.name(), chip.label()) => return Ok(chip),
            Ok(_) => {}
            Err(error) => open_error = Some(device_error(error)),
        }
    }
    Err(match (wanted, open_error) {
        (GpioChip::Named(_), Some(open_error)) => open_error,
        (GpioChip::Named(name), None) => {
            DeviceError::new(DeviceState::NoDevice, format!("no GPIO chip is called {name:?}"))
        }
        (GpioChip::Auto, _) if !pi::is_pi() => DeviceError::new(DeviceState::Absent, NO_HEADER),
        (GpioChip::Auto, open_error) => {
            open_error.unwrap_or_else(|| DeviceError::new(DeviceState::NoDevice, NO_HEADER))
        }
    })
}

/// Matches a chip. `auto` never guesses: driving an unknown machine's line could reset or power off anything.
fn is_wanted(wanted: &GpioChip, name: &str, label: &str) -> bool {
    match wanted {
        GpioChip::Auto => HEADER_LABELS.contains(&label),
        GpioChip::Named(wanted) => wanted == label || wanted.trim_start_matches("/dev/") == name,
    }
}

fn device_error(error: gpio_cdev::Error) -> DeviceError {
    // The crate hides its error kinds, but hands out the cause of a failed open or read.
    match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
        Some(cause) => DeviceError::io("GPIO", cause),
        None => DeviceError::new(DeviceState::Failed, format!("GPIO: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_takes_only_a_pi_header() {
        for label in ["pinctrl-bcm2711", "pinctrl-rp1"] {
            assert!(is_wanted(&GpioChip::Auto, "gpiochip4", label));
        }
        for label in ["INT34BB:00", "AMDI0030:00", "raspberrypi-exp-gpio", "gpio-brcmstb@107d508500"] {
            assert!(!is_wanted(&GpioChip::Auto, "gpiochip0", label));
        }
    }

    #[test]
    fn a_chip_is_named_by_its_label_name_or_path() {
        let matches = |wanted: &str| is_wanted(&GpioChip::Named(wanted.into()), "gpiochip1", "expander");
        assert!(matches("expander") && matches("gpiochip1") && matches("/dev/gpiochip1"));
        assert!(!matches("gpiochip10") && !matches(""));
    }
}
