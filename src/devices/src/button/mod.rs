//! Watches the push button, which is a switch from a GPIO line to ground.

mod gesture;

use std::time::Duration;

use base::clock::Timestamp;
use base::config::GpioLineConfig;
use protocol::Press;

use self::gesture::GestureDetector;
use crate::gpio::Switch;
use crate::worker::{DeviceHandle, WorkerContext, run_with_backoff};
use crate::{DeviceError, gpio};

/// Waiting for an edge cannot be interrupted, so this bounds how long shutdown takes.
const MAX_EDGE_WAIT: Duration = Duration::from_millis(200);

/// Starts the button's thread. `on_press` runs on that thread, and must not block.
pub fn start(line: Option<GpioLineConfig>, on_press: impl Fn(Press) + Send + 'static) -> DeviceHandle {
    DeviceHandle::start("button", line, move |line, health, context| {
        run_with_backoff(context, &health, || {
            let switch = Switch::open(&line)?;
            health.report(Ok(()));
            watch(switch, context, &on_press)
        });
    })
}

/// Checks the line without claiming it.
pub fn check(line: Option<&GpioLineConfig>) -> Result<(), DeviceError> {
    line.ok_or_else(|| DeviceError::off("button")).and_then(gpio::check_line)
}

fn watch(mut switch: Switch, context: &WorkerContext, on_press: &impl Fn(Press)) -> Result<(), DeviceError> {
    let mut detector = GestureDetector::new(switch.is_closed()?);
    let opened = Timestamp::now();
    while context.keep_running() {
        let wait = detector.deadline().map_or(MAX_EDGE_WAIT, |deadline| deadline - Timestamp::now());
        let (down, at) = match switch.next_edge(wait.min(MAX_EDGE_WAIT))? {
            Some(edge) => (edge.closed, opened + opened.elapsed().saturating_sub(edge.age)),
            // Heavy bounce overflows the kernel's queue of edges, so the level is read again.
            None => (switch.is_closed()?, Timestamp::now()),
        };
        detector.observe(down, at).into_iter().for_each(on_press);
    }
    Ok(())
}
