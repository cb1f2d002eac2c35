//! The gadget's thread: runs one [`Sequence`] at a time, and between them watches the link.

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
/// While a key may be down: sooner than the computer would start to repeat it.
const URGENT_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct HidRequest {
    pub reports: Vec<HidReport>,
    pub requested_at: Timestamp,
    /// Closing this cancels the job.
    pub reply: oneshot::Sender<Result<(), InputError>>,
}

pub struct HidSender {
    pending: Arc<Mutex<Option<HidRequest>>>,
    keyboard: Health,
    pointer: Health,
    wants_pointer: bool,
    /// Functions that may hold something down: all of them at the start, and after a failure.
    unreleased: BTreeSet<HidFunction>,
    /// The function whose report the computer left lying.
    stalled: Option<HidFunction>,
    /// Input lies uncollected, and could not be taken back.
    has_stuck_input: bool,
    caps_lock: bool,
}

impl HidSender {
    pub fn new(
        next: Arc<Mutex<Option<HidRequest>>>,
        keyboard: Health,
        pointer: Health,
        wants_pointer: bool,
    ) -> Self {
        let unreleased = HidFunction::ALL.into();
        Self {
            pending: next,
            keyboard,
            pointer,
            wants_pointer,
            unreleased,
            stalled: None,
            has_stuck_input: false,
            caps_lock: false,
        }
    }

    pub fn run<P: HidPort>(&mut self, open: impl Fn() -> Result<P, DeviceError>, context: &WorkerContext) {
        while context.keep_running() {
            self.poll_link(open());
            let next = self.pending.lock().take();
            let Some(request) = next else {
                context.sleep(if self.has_stuck_input { URGENT_POLL_INTERVAL } else { POLL_INTERVAL });
                continue;
            };
            let outcome = self.deliver(&open, &request, context);
            self.poll_link(open());
            request.reply.send(outcome).ok();
        }
    }

    /// Sends the releases that are owed, and reports the state.
    fn poll_link(&mut self, link: Result<impl HidPort, DeviceError>) {
        match &link {
            Ok(port) => {
                self.stalled.take_if(|&mut function| port.is_free(function));
                let release = |function| port.is_free(function) && port.send(function.idle()).is_ok();
                self.unreleased.retain(|&function| port.has(function) && !release(function));
            }
            Err(fault) if fault.state == DeviceState::HostAsleep => {}
            // The next computer starts afresh.
            Err(_) => (self.stalled, self.caps_lock) = (None, false),
        }
        self.has_stuck_input &= self.stalled.is_some();
        let state = |functions: &[HidFunction]| match &link {
            Err(fault) => Err(fault.clone()),
            Ok(port) if !functions.iter().all(|&function| port.has(function)) => Err(no_pointer_error()),
            Ok(_) => self
                .stalled
                .filter(|stalled| functions.contains(stalled))
                .map(uncollected_error)
                .map_or(Ok(()), Err),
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

        let fault = loop {
            if !context.keep_running() || request.reply.is_closed() {
                sequence.cancel();
            }
            match sequence.step(Timestamp::now(), |function| port.is_free(function)) {
                HidStep::Send(report) => match port.send(report) {
                    Ok(()) => {}
                    Err(fault) => break fault,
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
                    // A pulled cable looks the same from here, so the link has the first say.
                    break open().err().unwrap_or_else(|| uncollected_error(function));
                }
            }
        };
        if sequence.input_was_sent() {
            self.unreleased.extend(request.reports.iter().map(|report| report.function()));
            if matches!(fault.state, DeviceState::Stalled | DeviceState::HostAsleep)
                && let Err(error) = port.replug()
            {
                tracing::warn!("one report may still reach the computer, late: {error}");
                self.has_stuck_input = true;
            }
        }
        Err(fault.into())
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
