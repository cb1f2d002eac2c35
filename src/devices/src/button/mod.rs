//! The push button: a switch from a GPIO line to ground.

mod gesture;

use std::time::Duration;

use base::clock::Timestamp;
use base::config::Line;
use protocol::Press;

use self::gesture::Gestures;
use crate::gpio::Switch;
use crate::worker::{Duty, Worker, persist};
use crate::{Fault, Health, Status, gpio};

/// Waiting for an edge cannot be interrupted, so this bounds how long shutdown takes.
const LONGEST_WAIT: Duration = Duration::from_millis(200);

pub struct Button {
    health: Health,
    worker: Option<Worker>,
}

impl Button {
    /// `on_press` runs on the button's thread, and must not block.
    pub fn start(line: Option<Line>, on_press: impl Fn(Press) + Send + 'static) -> Self {
        let health = Health::new("button");
        let Some(line) = line else {
            health.report(Err(Fault::off("button")));
            return Self { health, worker: None };
        };
        let shared = health.clone();
        let worker = Worker::spawn("button", move |duty| {
            persist(duty, &shared, || {
                let switch = Switch::open(&line)?;
                shared.report(Ok(()));
                watch(switch, duty, &on_press)
            });
        });
        Self { health, worker: Some(worker) }
    }

    /// Looks at the line without taking it.
    pub fn check(line: Option<&Line>) -> Status {
        line.ok_or_else(|| Fault::off("button")).and_then(gpio::check_line).into()
    }

    pub fn status(&self) -> Status {
        self.health.status()
    }

    pub fn worker(&self) -> Option<&Worker> {
        self.worker.as_ref()
    }
}

fn watch(mut switch: Switch, duty: &Duty, on_press: &impl Fn(Press)) -> Result<(), Fault> {
    let (mut gestures, opened) = (Gestures::new(switch.is_closed()?), Timestamp::now());
    while duty.goes_on() {
        let wait = gestures.deadline().map_or(LONGEST_WAIT, |deadline| deadline - Timestamp::now());
        let (down, at) = match switch.next_edge(wait.min(LONGEST_WAIT))? {
            Some(edge) => (edge.closed, opened + opened.elapsed().saturating_sub(edge.age)),
            // Heavy bounce overflows the kernel's queue of edges, so the level has the last word.
            None => (switch.is_closed()?, Timestamp::now()),
        };
        gestures.observe(down, at).into_iter().for_each(on_press);
    }
    Ok(())
}
