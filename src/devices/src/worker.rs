//! The thread behind a peripheral: it can be woken, it shows progress, and it stops on time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, Thread};
use std::time::Duration;

use base::clock::{Pulse, Timestamp};
use parking_lot::Mutex;

use crate::{Fault, Health};

/// No rest is longer, so that an idle thread still shows progress.
const LONGEST_REST: Duration = Duration::from_secs(1);
/// A thread that is stuck in a driver for longer is left behind.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

pub struct Worker {
    thread: Thread,
    duty: Arc<Duty>,
    /// Disconnects when the thread ends.
    ended: Mutex<mpsc::Receiver<()>>,
}

/// The thread's side of a [`Worker`].
pub struct Duty {
    stopping: AtomicBool,
    pulse: Pulse,
}

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce(&Duty) + Send + 'static) -> Self {
        let duty = Arc::new(Duty { stopping: AtomicBool::new(false), pulse: Pulse::default() });
        let (running, ended) = mpsc::channel();
        let shared = Arc::clone(&duty);
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || {
            let _running = running;
            work(&shared);
        });
        let thread = thread.expect("a process that is starting can make threads").thread().clone();
        Self { thread, duty, ended: ended.into() }
    }

    /// Ends the thread's current or next [`Duty::rest`].
    pub fn wake(&self) {
        self.thread.unpark();
    }

    pub fn pulse(&self) -> Pulse {
        self.duty.pulse.clone()
    }

    /// Asks the thread to end, and waits a bounded time until it has.
    pub fn stop(&self) {
        if self.duty.stopping.swap(true, Ordering::Relaxed) {
            return;
        }
        self.wake();
        if self.ended.lock().recv_timeout(TIME_TO_STOP) == Err(RecvTimeoutError::Timeout) {
            tracing::warn!(
                "{}: stuck in its driver, and left behind",
                self.thread.name().unwrap_or_default()
            );
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Duty {
    /// False once the thread should end. Asking counts as progress.
    pub fn goes_on(&self) -> bool {
        self.pulse.beat();
        !self.stopping.load(Ordering::Relaxed)
    }

    /// Sleeps for `time` at most. It may well be less: callers look again at what they wait for.
    pub fn rest(&self, time: Duration) {
        thread::park_timeout(time.min(LONGEST_REST));
    }

    pub fn rest_until(&self, when: Timestamp) {
        self.rest(when - Timestamp::now());
    }
}

/// When to try a faulty device again: soon at first, then every few seconds.
#[derive(Debug, Default)]
pub struct Retry {
    wait: Duration,
    at: Timestamp,
}

impl Retry {
    const FIRST: Duration = Duration::from_millis(250);
    const LONGEST: Duration = Duration::from_secs(5);

    pub fn at(&self) -> Timestamp {
        self.at
    }

    pub fn failed(&mut self, now: Timestamp) {
        self.wait = (self.wait * 2).clamp(Self::FIRST, Self::LONGEST);
        self.at = now + self.wait;
    }
}

/// Runs `attempt` until the thread is to end, with a growing pause after each failure.
pub fn persist(duty: &Duty, health: &Health, mut attempt: impl FnMut() -> Result<(), Fault>) {
    let mut retry = Retry::default();
    while duty.goes_on() {
        let started = Timestamp::now();
        if started < retry.at() {
            duty.rest_until(retry.at());
        } else if let Err(fault) = attempt() {
            if started.elapsed() > Retry::LONGEST {
                retry = Retry::default();
            }
            retry.failed(Timestamp::now());
            health.report(Err(fault));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_to_a_bound() {
        let (mut retry, start) = (Retry::default(), Timestamp::default());
        let waits = [(); 7].map(|()| {
            retry.failed(start);
            (retry.at() - start).as_millis()
        });
        assert_eq!(waits, [250, 500, 1000, 2000, 4000, 5000, 5000]);
    }

    #[test]
    fn a_thread_stuck_in_its_driver_does_not_hang_shutdown() {
        let (unstick, stuck) = mpsc::channel::<()>();
        let worker = Worker::spawn("stuck", move |_| stuck.recv().unwrap());
        drop(worker);
        assert!(unstick.send(()).is_ok(), "the thread is still there");
    }
}
