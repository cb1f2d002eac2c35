//! GPIO lines through the character device. All use of gpio-cdev is here; it needs
//! `CONFIG_GPIO_CDEV_V1`.

use std::os::fd::AsFd;
use std::time::Duration;

use base::config::{Chip, Line};
use gpio_cdev::{EventRequestFlags, EventType, LineEventHandle, LineHandle, LineRequestFlags};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::time::{ClockId, clock_gettime};

use crate::{Fault, State, pi};

const CONSUMER: &str = "afterimage";
/// The chips behind the 40-pin header, from the first Pi to the Pi 5.
const HEADER_LABELS: [&str; 3] = ["pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1"];
/// `GPIOHANDLE_REQUEST_BIAS_PULL_UP`, which is newer than the crate.
const PULL_UP: LineRequestFlags = LineRequestFlags::from_bits_retain(1 << 5);

/// A switch between a line and ground.
pub struct Switch(LineEventHandle);

pub struct Edge {
    pub closed: bool,
    /// By the kernel's stamp, so a thread that runs late still sees how long a press lasted.
    pub age: Duration,
}

impl Switch {
    pub fn open(wanted: &Line) -> Result<Self, Fault> {
        let flags = LineRequestFlags::INPUT | LineRequestFlags::ACTIVE_LOW | PULL_UP;
        let events = free_line(wanted)?.events(flags, EventRequestFlags::BOTH_EDGES, CONSUMER);
        events.map(Self).map_err(|error| fault(&error))
    }

    pub fn is_closed(&self) -> Result<bool, Fault> {
        self.0.get_value().map(|value| value != 0).map_err(|error| fault(&error))
    }

    pub fn next_edge(&mut self, within: Duration) -> Result<Option<Edge>, Fault> {
        let timeout = PollTimeout::try_from(within.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], timeout) {
            Ok(0) | Err(Errno::EINTR) => return Ok(None),
            Ok(_) => {}
            Err(errno) => return Err(Fault::os("GPIO", errno)),
        }
        let event = self.0.get_event().map_err(|error| fault(&error))?;
        let now = clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(Duration::ZERO, Duration::from);
        let age = now.saturating_sub(Duration::from_nanos(event.timestamp()));
        Ok(Some(Edge { closed: event.event_type() == EventType::RisingEdge, age }))
    }
}

pub struct Output(LineHandle);

impl Output {
    pub fn open(wanted: &Line) -> Result<Self, Fault> {
        let handle = free_line(wanted)?.request(LineRequestFlags::OUTPUT, 0, CONSUMER);
        handle.map(Self).map_err(|error| fault(&error))
    }

    pub fn set(&self, high: bool) -> Result<(), Fault> {
        self.0.set_value(high.into()).map_err(|error| fault(&error))
    }
}

/// Whether the line could be had, without changing it. One that Afterimage holds counts as working.
pub fn check_line(wanted: &Line) -> Result<(), Fault> {
    match holder(&find_line(wanted)?)? {
        Some(holder) if holder != CONSUMER => Err(busy(wanted, &holder)),
        _ => Ok(()),
    }
}

fn free_line(wanted: &Line) -> Result<gpio_cdev::Line, Fault> {
    let line = find_line(wanted)?;
    holder(&line)?.map_or(Ok(line), |holder| Err(busy(wanted, &holder)))
}

fn holder(line: &gpio_cdev::Line) -> Result<Option<String>, Fault> {
    let info = line.info().map_err(|error| fault(&error))?;
    Ok(info.is_kernel().then(|| info.consumer().unwrap_or("the kernel").to_owned()))
}

fn busy(wanted: &Line, holder: &str) -> Fault {
    Fault::new(State::Busy, format!("GPIO line {} is held by {holder}", wanted.line))
}

fn find_line(wanted: &Line) -> Result<gpio_cdev::Line, Fault> {
    let mut chip = find_chip(&wanted.chip)?;
    chip.get_line(wanted.line).map_err(|_| {
        let message = format!("{} has {} lines, so no line {}", chip.label(), chip.num_lines(), wanted.line);
        Fault::new(State::Unsupported, message)
    })
}

fn find_chip(wanted: &Chip) -> Result<gpio_cdev::Chip, Fault> {
    let mut refused = None;
    for chip in gpio_cdev::chips().map_err(|error| fault(&error))? {
        match chip {
            Ok(chip) if is_wanted(wanted, chip.name(), chip.label()) => return Ok(chip),
            Ok(_) => {}
            Err(error) => refused = Some(fault(&error)),
        }
    }
    Err(match (wanted, refused) {
        (Chip::Named(_), Some(refused)) => refused,
        (Chip::Named(name), None) => Fault::new(State::NoDevice, format!("no GPIO chip is called {name:?}")),
        (Chip::Auto, Some(refused)) if pi::is_pi() => refused,
        (Chip::Auto, _) => Fault::new(State::NoDevice, "no Raspberry Pi header was found"),
    })
}

/// Driving an unknown machine's line could reset or power off anything, so `auto` never guesses.
fn is_wanted(wanted: &Chip, name: &str, label: &str) -> bool {
    match wanted {
        Chip::Auto => HEADER_LABELS.contains(&label),
        Chip::Named(wanted) => wanted == label || wanted.trim_start_matches("/dev/") == name,
    }
}

fn fault(error: &gpio_cdev::Error) -> Fault {
    // The crate hides its error kinds, but hands out the cause of a failed open or read.
    match std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
        Some(cause) => Fault::io("GPIO", cause),
        None => Fault::new(State::Failed, format!("GPIO: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_takes_only_a_pi_header() {
        for label in ["pinctrl-bcm2711", "pinctrl-rp1"] {
            assert!(is_wanted(&Chip::Auto, "gpiochip4", label));
        }
        for label in ["INT34BB:00", "AMDI0030:00", "raspberrypi-exp-gpio", "gpio-brcmstb@107d508500"] {
            assert!(!is_wanted(&Chip::Auto, "gpiochip0", label));
        }
    }

    #[test]
    fn a_chip_is_named_by_its_label_name_or_path() {
        let matches = |wanted: &str| is_wanted(&Chip::Named(wanted.into()), "gpiochip1", "expander");
        assert!(matches("expander") && matches("gpiochip1") && matches("/dev/gpiochip1"));
        assert!(!matches("gpiochip10") && !matches(""));
    }
}
