//! The status light: dimmed by PWM on a Pi, and switched by a plain GPIO line elsewhere.

mod pattern;

use std::sync::Arc;

use base::clock::Timestamp;
use base::config::{Chip, Line};
use parking_lot::Mutex;

use self::pattern::Brightness;
pub use self::pattern::Signal;
use crate::worker::{Duty, Worker, persist};
use crate::{Fault, Health, State, Status, gpio, pi};

pub struct Light {
    health: Health,
    claims: Arc<Claims>,
    worker: Option<Worker>,
}

/// Keeps a signal up until it is dropped, so that no way out of a task leaves the light wrong.
#[must_use = "the signal ends when this is dropped"]
pub struct Showing<'a> {
    light: &'a Light,
    signal: Signal,
}

#[derive(Default)]
struct Claims(Mutex<Vec<Signal>>);

impl Claims {
    fn strongest(&self) -> Signal {
        self.0.lock().iter().copied().max().unwrap_or(Signal::Standby)
    }
}

impl Light {
    pub fn start(line: Option<Line>) -> Self {
        let (health, claims) = (Health::new("light"), Arc::<Claims>::default());
        let Some(line) = line else {
            health.report(Err(Fault::off("light")));
            return Self { health, claims, worker: None };
        };
        let shared = (health.clone(), Arc::clone(&claims));
        let worker = Worker::spawn("light", move |duty| {
            let (health, claims) = shared;
            persist(duty, &health, || {
                let lamp = Lamp::open(&line)?;
                health.report(Ok(()));
                animate(&lamp, &claims, duty)
            });
        });
        Self { health, claims, worker: Some(worker) }
    }

    /// Looks at the line without taking it.
    pub fn check(line: Option<&Line>) -> Status {
        let check = |line| if pwm_channel(line).is_some() { Ok(()) } else { gpio::check_line(line) };
        line.ok_or_else(|| Fault::off("light")).and_then(check).into()
    }

    pub fn show(&self, signal: Signal) -> Showing<'_> {
        self.claims.0.lock().push(signal);
        self.worker.iter().for_each(Worker::wake);
        Showing { light: self, signal }
    }

    pub fn works(&self) -> Result<(), Fault> {
        match self.status() {
            Status { state: State::Off, .. } => Err(Fault::off("light")),
            Status { state, error: Some(error) } => Err(Fault::new(state, error)),
            Status { error: None, .. } => Ok(()),
        }
    }

    pub fn status(&self) -> Status {
        self.health.status()
    }

    pub fn worker(&self) -> Option<&Worker> {
        self.worker.as_ref()
    }
}

impl Drop for Showing<'_> {
    fn drop(&mut self) {
        let mut claims = self.light.claims.0.lock();
        if let Some(index) = claims.iter().position(|&signal| signal == self.signal) {
            claims.swap_remove(index);
        }
        self.light.worker.iter().for_each(Worker::wake);
    }
}

enum Lamp {
    Dimmed(pi::Pwm),
    Switched(gpio::Output),
}

impl Lamp {
    fn open(line: &Line) -> Result<Self, Fault> {
        // Where PWM is set up, a failure is not papered over with the plain line: requesting that
        // would take the pin away from the PWM block until the next boot.
        match pwm_channel(line) {
            Some(channel) => pi::Pwm::open(channel).map(Self::Dimmed),
            None => gpio::Output::open(line).map(Self::Switched),
        }
    }

    fn set(&self, brightness: Brightness) -> Result<(), Fault> {
        match self {
            Self::Dimmed(pwm) => pwm.set(brightness.duty()),
            Self::Switched(output) => output.set(brightness.is_on()),
        }
    }
}

fn pwm_channel(line: &Line) -> Option<pi::Channel> {
    if line.chip == Chip::Auto { pi::Channel::of(line.line) } else { None }
}

fn animate(lamp: &Lamp, claims: &Claims, duty: &Duty) -> Result<(), Fault> {
    let (mut shown, mut since) = (Signal::Standby, Timestamp::now());
    while duty.goes_on() {
        let signal = claims.strongest();
        if signal != shown {
            (shown, since) = (signal, Timestamp::now());
        }
        let (brightness, lasts) = shown.at(since.elapsed());
        lamp.set(brightness)?;
        duty.rest(lasts);
    }
    lamp.set(Brightness::DARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_signal_shows_until_its_last_holder_lets_go() {
        let light = Light::start(None);
        let paused = light.show(Signal::Paused);
        let (one, other) = (light.show(Signal::Thinking), light.show(Signal::Thinking));
        let _fault = light.show(Signal::Fault);
        drop(one);
        assert_eq!(light.claims.strongest(), Signal::Thinking);
        drop(other);
        assert_eq!(light.claims.strongest(), Signal::Paused);
        drop(paused);
        assert_eq!(light.claims.strongest(), Signal::Fault);
    }
}
