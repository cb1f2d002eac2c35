//! The gadget's thread runs one [`Sequence`] at a time, and polls the link between them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::InputError;
use super::layout::caps_lock_tap;
use super::port::HidPort;
use super::report::{HidFunction, HidReport};
use super::sequence::{HidOutcome, HidStep, Sequence};
use crate::worker::WorkerContext;
use crate::{DeviceError, DeviceState, Health};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The interval while a key may be down, which is shorter than the computer's auto-repeat delay.
const URGENT_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct HidRequest {
    pub reports: Vec<HidReport>,
    pub requested_at: Timestamp,
    /// Closing this channel cancels the request.
    pub reply: oneshot::Sender<Result<(), InputError>>,
}

pub struct HidSender {
    pending: Arc<Mutex<Option<HidRequest>>>,
    keyboard: Health,
    pointer: Health,
    wants_pointer: bool,
    /// The functions that may hold something down: all of them at the start, and those used before a failure.
    unreleased: BTreeSet<HidFunction>,
    /// The function whose last report the computer has not collected.
    stalled: Option<HidFunction>,
    /// An uncollected input report could not be withdrawn.
    has_stuck_input: bool,
    caps_lock: bool,
}

impl HidSender {
    pub fn new(
        pending: Arc<Mutex<Option<HidRequest>>>,
        keyboard: Health,
        pointer: Health,
        wants_pointer: bool,
    ) -> Self {
        Self {
            pending,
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
            self.poll_link(open());
            let pending = self.pending.lock().take();
            let Some(request) = pending else {
                context.sleep(if self.has_stuck_input { URGENT_POLL_INTERVAL } else { POLL_INTERVAL });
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
            Ok(port) if !functions.iter().all(|&function| port.has(function)) => Err(no_pointer_error()),
            Ok(_) => match self.stalled {
                Some(stalled) if functions.contains(&stalled) => Err(uncollected_error(stalled)),
                _ => Ok(()),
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
        if !request.reports.iter().all(|report| port.has(report.function())) {
            return Err(no_pointer_error().into());
        }
        // With Caps Lock on, a password would be typed in the wrong case, unseen.
        self.caps_lock = port.caps_lock().unwrap_or(self.caps_lock);
        let unlock =
            self.caps_lock && request.reports.iter().any(|report| report.function() == HidFunction::Keyboard);
        let reports = caps_lock_tap().filter(|_| unlock).chain(request.reports.iter().copied());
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
                HidStep::End(HidOutcome::Uncollected(function)) => {
                    self.stalled = Some(function);
                    // A pulled cable looks the same from here, so an error from the link takes precedence.
                    break open().err().unwrap_or_else(|| uncollected_error(function));
                }
            }
        };
        if sequence.input_was_sent {
            self.unreleased.extend(request.reports.iter().map(|report| report.function()));
            if matches!(error.state, DeviceState::Stalled | DeviceState::HostAsleep)
                && let Err(replug_error) = port.replug()
            {
                tracing::warn!("one report may still reach the computer, late: {replug_error}");
                self.has_stuck_input = true;
            }
        }
        Err(error.into())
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

pub fn no_pointer_error() -> DeviceError {
    DeviceError::new(DeviceState::NoDevice, "the USB gadget was set up without a pointer")
}
