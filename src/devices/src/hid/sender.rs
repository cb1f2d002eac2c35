//! The input thread runs one [`Sequence`] at a time. Between them it relays live input, and polls the link.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::InputError;
use super::live::{LiveQueue, LiveStep};
use super::port::HidPort;
use super::report::{HidFunction, HidReport};
use super::sequence::{HidOutcome, HidStep, Sequence, TimedReport};
use super::usage::CAPS_LOCK;
use crate::worker::WorkerContext;
use crate::{DeviceError, DeviceState, Health};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The interval while a key may be down, which is shorter than the computer's auto-repeat delay.
const URGENT_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The interval while live input waits for the computer to collect a report.
const LIVE_POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A request waits this long for the live input that came before it.
const LIVE_DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// The input that waits for the thread.
#[derive(Default)]
pub struct Inbox {
    pub request: Option<HidRequest>,
    pub live: LiveQueue,
}

pub struct HidRequest {
    pub reports: Vec<TimedReport>,
    /// With Caps Lock on, a password would be typed in the wrong case, unseen.
    pub needs_caps_lock_off: bool,
    pub requested_at: Timestamp,
    /// Closing this channel cancels the request.
    pub reply: oneshot::Sender<Result<(), InputError>>,
}

pub struct HidSender {
    inbox: Arc<Mutex<Inbox>>,
    keyboard: Health,
    pointer: Health,
    wants_pointer: bool,
    /// The functions that may hold something down: all of them at the start, and those used before a failure.
    unreleased: BTreeSet<HidFunction>,
    /// The function whose last report the computer has not collected.
    stalled: Option<HidFunction>,
    /// An uncollected input report could not be withdrawn.
    has_stuck_input: bool,
    /// What the link last told of Caps Lock.
    caps_lock: bool,
}

impl HidSender {
    pub fn new(inbox: Arc<Mutex<Inbox>>, keyboard: Health, pointer: Health, wants_pointer: bool) -> Self {
        Self {
            inbox,
            keyboard,
            pointer,
            wants_pointer,
            unreleased: HidFunction::ALL.into(),
            stalled: None,
            has_stuck_input: false,
            caps_lock: false,
        }
    }

    pub fn run<P: HidPort>(&mut self, open: impl Fn() -> Result<P, DeviceError>, context: &WorkerContext) {
        while context.keep_running() {
            if !self.inbox.lock().live.is_at_rest() {
                self.relay(&open, context);
            }
            self.poll_link(open());
            let (pending, is_at_rest) = {
                let mut inbox = self.inbox.lock();
                // Live input that has come since the relay must not be overtaken by a text that follows it.
                let is_at_rest = inbox.live.is_at_rest();
                (inbox.request.take_if(|_| is_at_rest), is_at_rest)
            };
            let Some(request) = pending else {
                if is_at_rest {
                    context.sleep(if self.has_stuck_input { URGENT_POLL_INTERVAL } else { POLL_INTERVAL });
                }
                continue;
            };
            let outcome = self.deliver(&open, &request, context);
            self.poll_link(open());
            request.reply.send(outcome).ok();
        }
    }

    /// Sends any outstanding releases, and updates the health of the keyboard and the pointer.
    fn poll_link(&mut self, link: Result<impl HidPort, DeviceError>) {
        match &link {
            Ok(port) => {
                self.stalled.take_if(|&mut function| port.is_free(function));
                let release = |function| port.is_free(function) && port.send(function.idle()).is_ok();
                self.unreleased.retain(|&function| port.has(function) && !release(function));
            }
            Err(error) if error.state == DeviceState::HostAsleep => {}
            // The next computer starts afresh.
            Err(_) => {
                self.stalled = None;
                self.caps_lock = false;
            }
        }
        self.has_stuck_input &= self.stalled.is_some();
        let state = |functions: &[HidFunction]| match &link {
            Err(error) => Err(error.clone()),
            Ok(port) => match self.stalled {
                Some(stalled) if functions.contains(&stalled) => Err(uncollected_error(stalled)),
                _ => functions.iter().try_for_each(|&function| port.require(function)),
            },
        };
        self.keyboard.report(state(&[HidFunction::Keyboard]));
        if self.wants_pointer {
            self.pointer.report(state(&[HidFunction::Absolute, HidFunction::Relative]));
        }
    }

    fn deliver<P: HidPort>(
        &mut self,
        open: impl Fn() -> Result<P, DeviceError>,
        request: &HidRequest,
        context: &WorkerContext,
    ) -> Result<(), InputError> {
        let port = open()?;
        let functions = || request.reports.iter().map(|timed| timed.report.function());
        functions().try_for_each(|function| port.require(function))?;
        self.caps_lock = port.caps_lock().unwrap_or(self.caps_lock);
        let unlock = self.caps_lock && request.needs_caps_lock_off;
        let tap = [HidReport::keys(&[CAPS_LOCK]), HidFunction::Keyboard.idle()].map(TimedReport::from);
        let reports = tap.into_iter().filter(|_| unlock).chain(request.reports.iter().copied());
        let mut sequence = Sequence::new(reports.collect(), request.requested_at);

        let error = loop {
            if !context.keep_running() || request.reply.is_closed() {
                sequence.cancel();
            }
            match sequence.step(Timestamp::now(), |function| port.is_free(function)) {
                HidStep::Send(report) => match port.send(report) {
                    Ok(()) => {}
                    Err(error) => break error,
                },
                HidStep::WaitUntil(later) => context.sleep_until(later),
                HidStep::End(HidOutcome::Delivered) => {
                    self.caps_lock &= !unlock;
                    return Ok(());
                }
                HidStep::End(HidOutcome::Cancelled | HidOutcome::Expired) => {
                    return Err(InputError::Interrupted);
                }
                HidStep::End(HidOutcome::Uncollected(function)) => break self.note_stall(function, open),
            }
        };
        if sequence.input_was_sent {
            self.withdraw(port, functions(), &error);
        }
        Err(error.into())
    }

    /// Sends live input until it has come to rest. After a failure, the next event starts afresh.
    fn relay<P: HidPort>(&mut self, open: impl Fn() -> Result<P, DeviceError>, context: &WorkerContext) {
        let Ok(port) = open() else {
            let used = self.inbox.lock().live.reset();
            return self.unreleased.extend(used);
        };
        let poll_at = Timestamp::now() + POLL_INTERVAL;
        let error = loop {
            let (now, is_stopping) = (Timestamp::now(), !context.keep_running());
            let mut inbox = self.inbox.lock();
            let request_age = inbox.request.as_ref().map(|request| now - request.requested_at);
            if is_stopping || request_age > Some(LIVE_DRAIN_TIMEOUT) {
                inbox.live.cancel(now);
            }
            let step = inbox.live.step(now, |function| port.has(function) && port.is_free(function));
            let is_done = inbox.live.is_at_rest() && (is_stopping || request_age.is_some() || now >= poll_at);
            drop(inbox);
            match step {
                LiveStep::Send(report) => match port.send(report) {
                    Ok(()) => {}
                    Err(error) => break error,
                },
                LiveStep::Wait => context.sleep(LIVE_POLL_INTERVAL),
                LiveStep::Idle if is_done => return,
                LiveStep::Idle => context.sleep(URGENT_POLL_INTERVAL),
                LiveStep::Uncollected(function) => break self.note_stall(function, open),
            }
        };
        let used = self.inbox.lock().live.reset();
        self.withdraw(port, used, &error);
    }

    fn note_stall<P>(
        &mut self,
        function: HidFunction,
        open: impl Fn() -> Result<P, DeviceError>,
    ) -> DeviceError {
        self.stalled = Some(function);
        // A pulled cable looks the same from here, so an error from the link takes precedence.
        open().err().unwrap_or_else(|| uncollected_error(function))
    }

    /// Takes back any uncollected report after `error`, and has the functions that were `used` released.
    fn withdraw(
        &mut self,
        port: impl HidPort,
        used: impl IntoIterator<Item = HidFunction>,
        error: &DeviceError,
    ) {
        self.unreleased.extend(used);
        if matches!(error.state, DeviceState::Stalled | DeviceState::HostAsleep)
            && let Err(replug_error) = port.replug()
        {
            tracing::warn!("one report may still reach the computer, late: {replug_error}");
            self.has_stuck_input = true;
        }
    }
}

fn uncollected_error(function: HidFunction) -> DeviceError {
    let name = match function {
        HidFunction::Keyboard => "keyboard",
        HidFunction::Absolute => "absolute pointer",
        HidFunction::Relative => "relative pointer",
    };
    DeviceError::new(DeviceState::Stalled, format!("the computer is not reading the {name}"))
}
