//! The keyboard and the pointers that the computer sees on its USB port.
//!
//! Input goes out as a whole, one request at a time, and always ends with everything released.
//! Dropping the future of a request cancels it at the next report.

#[cfg(feature = "testing")]
pub mod fuzz;
pub mod gadget;
mod keys;
mod layout;
mod port;
mod report;
mod sender;
mod sequence;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use base::clock::Timestamp;
use base::config::{Control, ControlMode};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::layout::Keymap;
use self::port::{Nodes, Port};
pub use self::report::{Buttons, Motion};
use self::report::{Function, Report};
use self::sender::{Job, Sender};
use crate::worker::Worker;
use crate::{Fault, Health, State, Status};

const MAX_TEXT: usize = 4096;

/// No message quotes the text, which may be a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("character {position} of the text is not on the keyboard layout; nothing was typed")]
    Untypable { position: usize },
    #[error("there is no key '{0}'; use a character, f1 to f24, or one of: {names}", names = keys::names())]
    UnknownKey(String),
    #[error("the text is longer than {MAX_TEXT} characters; nothing was typed")]
    TooLong,
    #[error("the input was interrupted, and only part of it may have arrived")]
    Interrupted,
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Keys that are known to exist, ready to be sent.
pub struct Strokes(Vec<Report>);

pub struct Hid {
    keymap: Keymap,
    keyboard: Health,
    pointer: Health,
    next: Arc<Mutex<Option<Job>>>,
    turn: tokio::sync::Mutex<()>,
    worker: Option<Worker>,
}

impl Hid {
    pub fn start(control: &Control) -> Self {
        Self::with(control, || Nodes::system().open())
    }

    fn with<P: Port>(control: &Control, open: impl Fn() -> Result<P, Fault> + Send + 'static) -> Self {
        let (keyboard, pointer, next) = (Health::new("keyboard"), Health::new("pointer"), Arc::default());
        let worker = (control.mode != ControlMode::Off).then(|| {
            let mut sender =
                Sender::new(Arc::clone(&next), keyboard.clone(), pointer.clone(), control.pointer);
            Worker::spawn("gadget", move |duty| sender.run(open, duty))
        });
        if worker.is_none() {
            keyboard.report(Err(Fault::off("keyboard")));
        }
        if worker.is_none() || !control.pointer {
            pointer.report(Err(Fault::off("pointer")));
        }
        Self {
            keymap: Keymap::new(control.layout),
            keyboard,
            pointer,
            next,
            turn: Default::default(),
            worker,
        }
    }

    /// Sends nothing.
    pub fn check_keyboard(control: &Control) -> Status {
        if control.mode == ControlMode::Off {
            State::Off.into()
        } else {
            Nodes::system().open().map(drop).into()
        }
    }

    pub fn check_pointer(control: &Control) -> Status {
        if control.mode == ControlMode::Off || !control.pointer {
            return State::Off.into();
        }
        let has_pointer = Nodes::system().open().map(|link| link.has(Function::Absolute));
        has_pointer.and_then(|has| has.then_some(()).ok_or_else(sender::no_pointer)).into()
    }

    /// Returns once the computer has collected the last key's release.
    pub async fn type_text(&self, text: &str) -> Result<(), InputError> {
        self.strike(self.spell(text)?).await
    }

    pub fn spell(&self, text: &str) -> Result<Strokes, InputError> {
        self.keymap.reports(text).map(Strokes)
    }

    /// Each chord is like `enter` or `ctrl+alt+delete`.
    pub fn chords(&self, chords: &[String]) -> Result<Strokes, InputError> {
        let strokes: Result<Vec<_>, _> =
            chords.iter().map(|chord| keys::parse(chord, &self.keymap)).collect();
        Ok(Strokes(strokes?.into_iter().flat_map(layout::Stroke::reports).collect()))
    }

    pub async fn strike(&self, strokes: Strokes) -> Result<(), InputError> {
        self.send(strokes.0).await
    }

    /// Makes each motion with its buttons down. A click is one motion with a button.
    pub async fn point(&self, path: &[(Motion, Buttons)]) -> Result<(), InputError> {
        if self.pointer_status().state == State::Off {
            return Err(Fault::off("pointer").into());
        }
        self.send(path.iter().flat_map(|&(motion, buttons)| motion.reports(buttons)).collect()).await
    }

    async fn send(&self, reports: Vec<Report>) -> Result<(), InputError> {
        let worker = self.worker.as_ref().ok_or_else(|| Fault::off("keyboard"))?;
        let _turn = self.turn.try_lock().map_err(|_| Fault::new(State::Busy, "other input is being sent"))?;
        // The thread keeps the deadlines. This one is for a thread that has stopped or is stuck.
        let patience = 3 * sequence::DEADLINE + 20 * sequence::PACE * reports.len() as u32;
        let (reply, outcome) = oneshot::channel();
        *self.next.lock() = Some(Job { reports, asked: Timestamp::now(), reply });
        worker.wake();
        match tokio::time::timeout(patience, outcome).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(InputError::Interrupted),
        }
    }

    pub fn keyboard_status(&self) -> Status {
        self.keyboard.status()
    }

    pub fn pointer_status(&self) -> Status {
        self.pointer.status()
    }

    pub fn worker(&self) -> Option<&Worker> {
        self.worker.as_ref()
    }
}
