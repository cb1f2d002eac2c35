//! Works the computer's keyboard and pointers, through a USB gadget, a VNC server or an X11 display.
//!
//! Input goes out as a whole, one request at a time, and always ends with everything released.
//! Dropping the future of a request cancels it at the next report. Between requests, a person's [`LiveEvent`]s go
//! out as they come.

mod back_end;
mod events;
#[cfg(feature = "testing")]
pub mod fuzz;
pub mod gadget;
mod keys;
mod layout;
mod live;
mod meaning;
mod port;
mod report;
mod sender;
mod sequence;
mod stroke;
mod usage;
mod vnc;
mod xkb;
mod xtest;

#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base::clock::Timestamp;
use base::config::{Config, ControlConfig, ControlMode};
use parking_lot::Mutex;
use protocol::Rotation;
use tokio::sync::{oneshot, watch};

use self::back_end::BackEnd;
pub(crate) use self::back_end::cure;
use self::layout::Keymap;
pub use self::layout::LayoutFault;
pub use self::live::LiveEvent;
pub use self::meaning::Key;
use self::port::{GadgetPaths, HidPort};
use self::report::HidFunction;
pub use self::report::{Buttons, Motion};
use self::sender::{HidRequest, HidSender, Inbox};
use self::sequence::TimedReport;
pub use self::stroke::KeySequence;
pub use self::usage::usage_of_browser_code;
use self::vnc::VncBackEnd;
use self::xtest::XtestBackEnd;
use crate::vnc::VncClient;
use crate::worker::Worker;
use crate::{DeviceError, DeviceState, DeviceStatus, Health};

pub const MAX_TEXT_CHARS: usize = 4096;

/// An error in sending input. No message quotes the text, which may be a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("character {position} of the text is not on the keyboard layout; nothing was typed")]
    Untypable { position: usize },
    #[error("there is no key '{0}'; use a character, f1 to f24, kp0 to kp9, or one of: {names}", names = keys::names())]
    UnknownKey(String),
    #[error("a chord has at most six keys besides its modifiers, and none of them twice")]
    BadChord,
    #[error("no text can be typed, because the keyboard layouts are missing; install xkb-data and restart")]
    NoLayouts,
    #[error("the text is longer than {MAX_TEXT_CHARS} characters; nothing was typed")]
    TooLong,
    #[error("the input was interrupted, and only part of it may have arrived")]
    Interrupted,
    #[error(transparent)]
    Device(#[from] DeviceError),
}

pub struct Hid {
    keymap: Arc<Keymap>,
    back_end: Option<BackEnd>,
    keyboard: Health,
    pointer: Health,
    inbox: Arc<Mutex<Inbox>>,
    in_use: tokio::sync::Mutex<()>,
    last_request_at: Mutex<Timestamp>,
    screen_rotation: OnceLock<watch::Receiver<Rotation>>,
    rotate_pointer: Option<bool>,
    pub(crate) worker: Option<Worker>,
}

impl Hid {
    pub fn start(config: &Config) -> Self {
        let control = &config.control;
        let keymap = Arc::new(Keymap::new(&control.layout));
        let back_end = (control.mode != ControlMode::Off).then(|| BackEnd::start(config));
        let hid = match &back_end {
            None | Some(BackEnd::Gadget) => Self::with_port(control, keymap, || GadgetPaths::system().open()),
            Some(BackEnd::Xtest(display)) => {
                let xtest = RefCell::new(XtestBackEnd::new(display.clone()));
                Self::with_port(control, keymap, move || xtest.borrow_mut().open())
            }
            Some(BackEnd::Vnc(client)) => {
                let vnc = RefCell::new(VncBackEnd::new(Arc::clone(client), Arc::clone(&keymap)));
                Self::with_port(control, keymap, move || vnc.borrow_mut().open())
            }
        };
        Self { back_end, ..hid }
    }

    fn with_port<P: HidPort>(
        control: &ControlConfig,
        keymap: Arc<Keymap>,
        open: impl Fn() -> Result<P, DeviceError> + Send + 'static,
    ) -> Self {
        let keyboard = Health::new("keyboard");
        let pointer = Health::new("pointer");
        let inbox = Arc::default();
        let worker = (control.mode != ControlMode::Off).then(|| {
            let mut sender =
                HidSender::new(Arc::clone(&inbox), keyboard.clone(), pointer.clone(), control.pointer);
            Worker::spawn("input", move |context| sender.run(open, context))
        });
        if worker.is_none() {
            keyboard.report(Err(DeviceError::off("keyboard")));
        }
        if worker.is_none() || !control.pointer {
            pointer.report(Err(DeviceError::off("pointer")));
        }
        Self {
            keymap,
            back_end: None,
            keyboard,
            pointer,
            inbox,
            in_use: Default::default(),
            last_request_at: Mutex::default(),
            screen_rotation: OnceLock::new(),
            rotate_pointer: control.rotate_pointer,
            worker,
        }
    }

    /// Returns false where no input can ever be sent: control is off, or the machine has no way to send it.
    pub fn has_back_end(&self) -> bool {
        self.require_back_end().is_ok()
    }

    /// Works like [`Self::has_back_end`], and gives the cause.
    pub fn require_back_end(&self) -> Result<(), DeviceError> {
        match &self.back_end {
            None => Err(DeviceError::off("keyboard")),
            Some(BackEnd::Gadget) => GadgetPaths::system().require_possible(),
            Some(_) => Ok(()),
        }
    }

    /// Returns the client that carries input, for the first screen to share.
    pub fn vnc_client(&self) -> Option<Arc<VncClient>> {
        if let Some(BackEnd::Vnc(client)) = &self.back_end { Some(Arc::clone(client)) } else { None }
    }

    /// Gives the turn of the first screen's picture. Motions are always given in the upright one.
    pub fn follow_rotation(&self, rotation: watch::Receiver<Rotation>) {
        self.screen_rotation.get_or_init(|| rotation);
    }

    /// Returns the turn that takes a motion in the upright picture to the one that the computer needs.
    fn pointer_rotation(&self) -> Rotation {
        let by_default = || self.back_end.as_ref().is_some_and(BackEnd::points_into_picture);
        let screen = self.screen_rotation.get().filter(|_| self.rotate_pointer.unwrap_or_else(by_default));
        screen.map_or(Rotation::None, |rotation| -*rotation.borrow())
    }

    /// Probes the back end without sending anything.
    pub fn check_keyboard(config: &Config) -> Result<(), DeviceError> {
        if config.control.mode == ControlMode::Off {
            return Err(DeviceError::off("keyboard"));
        }
        BackEnd::start(config).probe(HidFunction::Keyboard)
    }

    pub fn check_pointer(config: &Config) -> Result<(), DeviceError> {
        if config.control.mode == ControlMode::Off || !config.control.pointer {
            return Err(DeviceError::off("pointer"));
        }
        BackEnd::start(config).probe(HidFunction::Absolute)
    }

    /// Types `text`, and returns once the computer has collected the last key's release.
    pub async fn type_text(&self, text: &str) -> Result<(), InputError> {
        self.send_keys(self.encode_text(text)?).await
    }

    pub fn encode_text(&self, text: &str) -> Result<KeySequence, InputError> {
        self.keymap.strokes(text).map(KeySequence::of_text)
    }

    /// Encodes chords such as `enter` or `ctrl+alt+delete`.
    pub fn encode_chords(&self, chords: &[String]) -> Result<KeySequence, InputError> {
        let strokes: Result<Vec<_>, _> =
            chords.iter().map(|chord| keys::parse(chord, &self.keymap)).collect();
        strokes.map(KeySequence::of_chords)
    }

    pub fn meaning(&self, chord: &str) -> Result<Key, InputError> {
        Ok(Key::of(&keys::parse(chord, &self.keymap)?, &self.keymap))
    }

    pub async fn send_keys(&self, strokes: KeySequence) -> Result<(), InputError> {
        self.send(strokes.reports(), strokes.is_text).await
    }

    /// Makes each motion with its buttons down. A click is one motion with a button.
    pub async fn move_pointer(&self, path: &[(Motion, Buttons)]) -> Result<(), InputError> {
        self.move_pointer_slowly(path, Duration::ZERO).await
    }

    pub async fn move_pointer_slowly(
        &self,
        path: &[(Motion, Buttons)],
        interval: Duration,
    ) -> Result<(), InputError> {
        if self.pointer_status().state == DeviceState::Off {
            return Err(DeviceError::off("pointer").into());
        }
        let rotation = self.pointer_rotation();
        let reports = path.iter().flat_map(|&(motion, buttons)| motion.turned(rotation).reports(buttons));
        self.send(reports.map(|report| TimedReport { report, lasts: interval }).collect(), false).await
    }

    /// Queues a person's input, and never blocks. What the computer cannot take in time is dropped.
    pub fn send_live(&self, mut event: LiveEvent) {
        if let LiveEvent::Pointer(motion, _) = &mut event {
            *motion = motion.turned(self.pointer_rotation());
        }
        let is_off =
            matches!(event, LiveEvent::Pointer(..)) && self.pointer_status().state == DeviceState::Off;
        if let Some(worker) = self.worker.as_ref().filter(|_| !is_off) {
            self.inbox.lock().live.push(event, Timestamp::now());
            worker.wake();
        }
    }

    /// Drops the live input that has not been sent, and releases everything.
    pub fn cancel_live(&self) {
        self.inbox.lock().live.cancel(Timestamp::now());
        self.worker.iter().for_each(Worker::wake);
    }

    async fn send(&self, reports: Vec<TimedReport>, needs_caps_lock_off: bool) -> Result<(), InputError> {
        let worker = self.worker.as_ref().ok_or_else(|| DeviceError::off("keyboard"))?;
        let busy = |_| DeviceError::new(DeviceState::Busy, "other input is being sent");
        let _in_use = self.in_use.try_lock().map_err(busy)?;
        // The thread enforces the report timeouts. This one covers a thread that has stopped or is stuck.
        let pauses: Duration = reports.iter().map(|it| it.lasts + 20 * sequence::REPORT_INTERVAL).sum();
        let timeout = 3 * sequence::REPORT_TIMEOUT + pauses;
        let (reply, outcome) = oneshot::channel();
        // A modifier that a person holds would change the keys.
        self.send_live(LiveEvent::ReleaseAll);
        let requested_at = Timestamp::now();
        *self.last_request_at.lock() = requested_at;
        self.inbox.lock().request = Some(HidRequest { reports, needs_caps_lock_off, requested_at, reply });
        worker.wake();
        match tokio::time::timeout(timeout, outcome).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(InputError::Interrupted),
        }
    }

    /// Returns when the latest keys or motions began to be sent.
    pub fn last_request_at(&self) -> Timestamp {
        *self.last_request_at.lock()
    }

    pub fn keyboard_status(&self) -> DeviceStatus {
        self.keyboard.status()
    }

    pub fn pointer_status(&self) -> DeviceStatus {
        self.pointer.status()
    }
}
