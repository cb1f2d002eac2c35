//! Runs a peripheral's thread, which can be woken, has a heartbeat, and stops within a bounded time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, Thread};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use base::clock::{Heartbeat, Timestamp};
use parking_lot::Mutex;

use crate::{DeviceError, Health};

/// No sleep is longer than this, so that an idle thread's heartbeat goes on.
const MAX_SLEEP: Duration = Duration::from_secs(1);
/// A thread that is stuck in a driver for longer than this is abandoned.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// A peripheral's health, and its thread unless the peripheral is turned off.
pub struct DeviceHandle {
    pub health: Health,
    pub worker: Option<Worker>,
}

impl DeviceHandle {
    /// Runs `work` on a new thread if there is a `device`, and otherwise reports the peripheral as off.
    pub fn start<D: Send + 'static>(
        name: &'static str,
        device: Option<D>,
        work: impl FnOnce(D, Health, &WorkerContext) + Send + 'static,
    ) -> Self {
        let health = Health::new(name);
        let shared = health.clone();
        let worker = device.map(|device| Worker::spawn(name, move |context| work(device, shared, context)));
        if worker.is_none() {
            health.report(Err(DeviceError::off(name)));
        }
        Self { health, worker }
    }
}

pub struct Worker {
    thread: Thread,
    context: Arc<WorkerContext>,
    /// This channel disconnects when the thread ends.
    ended: Mutex<mpsc::Receiver<()>>,
}

/// The thread's side of a [`Worker`].
#[derive(Default)]
pub struct WorkerContext {
    stopping: AtomicBool,
    heartbeat: Heartbeat,
}

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce(&WorkerContext) + Send + 'static) -> Self {
        let context = Arc::<WorkerContext>::default();
        let (running, ended) = mpsc::channel();
        let shared = Arc::clone(&context);
        let thread = thread::Builder::new().name(name.to_owned()).spawn(move || {
            let _running = running;
            work(&shared);
        });
        let thread = thread.expect("a process that is starting can make threads").thread().clone();
        Self { thread, context, ended: ended.into() }
    }

    /// Ends the thread's current or next [`WorkerContext::sleep`].
    pub fn wake(&self) {
        self.thread.unpark();
    }

    pub fn heartbeat(&self) -> Heartbeat {
        self.context.heartbeat.clone()
    }

    /// Asks the thread to end, and waits a bounded time until it has.
    pub fn stop(&self) {
        if self.context.stopping.swap(true, Ordering::Relaxed) {
            return;
        }
        self.wake();
        if self.ended.lock().recv_timeout(STOP_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            let name = self.thread.name().unwrap_or_default();
            tracing::warn!("{name}: stuck in its driver, and left behind");
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

impl WorkerContext {
    /// Beats the heartbeat, and returns false once the thread should end.
    pub fn keep_running(&self) -> bool {
        self.heartbeat.beat();
        !self.stopping.load(Ordering::Relaxed)
    }

    /// Sleeps for at most `time`. It may return early, so callers must check again what they wait for.
    pub fn sleep(&self, time: Duration) {
        thread::park_timeout(time.min(MAX_SLEEP));
    }

    pub fn sleep_until(&self, when: Timestamp) {
        self.sleep(when - Timestamp::now());
    }
}

/// The exponential backoff for retrying a faulty device.
pub struct DeviceBackoff {
    delays: ExponentialBackoff,
    pub retry_at: Timestamp,
}

impl Default for DeviceBackoff {
    fn default() -> Self {
        let delays =
            ExponentialBuilder::new().with_min_delay(Self::MIN_DELAY).with_max_delay(Self::MAX_DELAY);
        Self { delays: delays.without_max_times().build(), retry_at: Timestamp::default() }
    }
}

impl DeviceBackoff {
    const MIN_DELAY: Duration = Duration::from_millis(250);
    const MAX_DELAY: Duration = Duration::from_secs(5);

    pub fn record_failure(&mut self, now: Timestamp) {
        self.retry_at = now + self.delays.next().unwrap_or(Self::MAX_DELAY);
    }
}

/// Runs `attempt` until the thread is told to stop, with backoff after each failure.
pub fn run_with_backoff(
    context: &WorkerContext,
    health: &Health,
    mut attempt: impl FnMut() -> Result<(), DeviceError>,
) {
    let mut backoff = DeviceBackoff::default();
    while context.keep_running() {
        let started = Timestamp::now();
        if started < backoff.retry_at {
            context.sleep_until(backoff.retry_at);
        } else if let Err(error) = attempt() {
            if started.elapsed() > DeviceBackoff::MAX_DELAY {
                backoff = DeviceBackoff::default();
            }
            backoff.record_failure(Timestamp::now());
            health.report(Err(error));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_slow_down_to_a_bound() {
        let mut backoff = DeviceBackoff::default();
        let start = Timestamp::default();
        let waits = [(); 7].map(|()| {
            backoff.record_failure(start);
            (backoff.retry_at - start).as_millis()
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
