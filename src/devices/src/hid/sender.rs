//! The gadget's thread: runs one [`Sequence`] at a time, and between them watches the link.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::InputError;
use super::layout::caps_lock_tap;
use super::port::Port;
use super::report::{Function, Report};
use super::sequence::{Ending, Sequence, Step};
use crate::worker::Duty;
use crate::{Fault, Health, State};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// While a key may be down: sooner than the computer would start to repeat it.
const LOOK_URGENTLY_EVERY: Duration = Duration::from_millis(100);

pub struct Job {
    pub reports: Vec<Report>,
    pub asked: Timestamp,
    /// Closing this cancels the job.
    pub reply: oneshot::Sender<Result<(), InputError>>,
}

pub struct Sender {
    next: Arc<Mutex<Option<Job>>>,
    keyboard: Health,
    pointer: Health,
    wants_pointer: bool,
    /// Functions that may hold something down: all of them at the start, and after a failure.
    unreleased: BTreeSet<Function>,
    /// The function whose report the computer left lying.
    stalled: Option<Function>,
    /// Input lies uncollected, and could not be taken back.
    stranded: bool,
    caps_lock: bool,
}

impl Sender {
    pub fn new(
        next: Arc<Mutex<Option<Job>>>,
        keyboard: Health,
        pointer: Health,
        wants_pointer: bool,
    ) -> Self {
        let unreleased = Function::ALL.into();
        Self {
            next,
            keyboard,
            pointer,
            wants_pointer,
            unreleased,
            stalled: None,
            stranded: false,
            caps_lock: false,
        }
    }

    pub fn run<P: Port>(&mut self, open: impl Fn() -> Result<P, Fault>, duty: &Duty) {
        while duty.goes_on() {
            self.look(open());
            let next = self.next.lock().take();
            let Some(job) = next else {
                duty.rest(if self.stranded { LOOK_URGENTLY_EVERY } else { LOOK_EVERY });
                continue;
            };
            let outcome = self.deliver(&open, &job, duty);
            self.look(open());
            job.reply.send(outcome).ok();
        }
    }

    /// Sends the releases that are owed, and reports the state.
    fn look(&mut self, link: Result<impl Port, Fault>) {
        match &link {
            Ok(port) => {
                self.stalled.take_if(|&mut function| port.is_free(function));
                let release = |function| port.is_free(function) && port.send(function.idle()).is_ok();
                self.unreleased.retain(|&function| port.has(function) && !release(function));
            }
            Err(fault) if fault.state == State::HostAsleep => {}
            // The next computer starts afresh.
            Err(_) => (self.stalled, self.caps_lock) = (None, false),
        }
        self.stranded &= self.stalled.is_some();
        let state = |functions: &[Function]| match &link {
            Err(fault) => Err(fault.clone()),
            Ok(port) if !functions.iter().all(|&function| port.has(function)) => Err(no_pointer()),
            Ok(_) => self
                .stalled
                .filter(|stalled| functions.contains(stalled))
                .map(uncollected)
                .map_or(Ok(()), Err),
        };
        self.keyboard.report(state(&[Function::Keyboard]));
        if self.wants_pointer {
            self.pointer.report(state(&[Function::Absolute, Function::Relative]));
        }
    }

    fn deliver<P: Port>(
        &mut self,
        open: impl Fn() -> Result<P, Fault>,
        job: &Job,
        duty: &Duty,
    ) -> Result<(), InputError> {
        let port = open()?;
        if !job.reports.iter().all(|report| port.has(report.function())) {
            return Err(no_pointer().into());
        }
        // With Caps Lock on, a password would be typed in the wrong case, unseen.
        self.caps_lock = port.caps_lock().unwrap_or(self.caps_lock);
        let unlock =
            self.caps_lock && job.reports.iter().any(|report| report.function() == Function::Keyboard);
        let reports = caps_lock_tap().filter(|_| unlock).chain(job.reports.iter().copied());
        let mut sequence = Sequence::new(reports.collect(), job.asked);

        let fault = loop {
            if !duty.goes_on() || job.reply.is_closed() {
                sequence.cancel();
            }
            match sequence.step(Timestamp::now(), |function| port.is_free(function)) {
                Step::Send(report) => match port.send(report) {
                    Ok(()) => {}
                    Err(fault) => break fault,
                },
                Step::WaitUntil(later) => duty.rest_until(later),
                Step::End(Ending::Delivered) => {
                    self.caps_lock &= !unlock;
                    return Ok(());
                }
                Step::End(Ending::Cancelled | Ending::Expired) => return Err(InputError::Interrupted),
                Step::End(Ending::Uncollected(function)) => {
                    self.stalled = Some(function);
                    // A pulled cable looks the same from here, so the link has the first say.
                    break open().err().unwrap_or_else(|| uncollected(function));
                }
            }
        };
        if sequence.input_was_sent() {
            self.unreleased.extend(job.reports.iter().map(|report| report.function()));
            if matches!(fault.state, State::Stalled | State::HostAsleep)
                && let Err(error) = port.replug()
            {
                tracing::warn!("one report may still reach the computer, late: {error}");
                self.stranded = true;
            }
        }
        Err(fault.into())
    }
}

fn uncollected(function: Function) -> Fault {
    let name = match function {
        Function::Keyboard => "keyboard",
        Function::Absolute => "absolute pointer",
        Function::Relative => "relative pointer",
    };
    Fault::new(State::Stalled, format!("the computer is not reading the {name}"))
}

pub fn no_pointer() -> Fault {
    Fault::new(State::NoDevice, "the USB gadget was set up without a pointer")
}
