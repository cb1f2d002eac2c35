//! Sends input to an X11 display, through the XTEST extension.

use std::io::ErrorKind;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::Size;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::{ConnectionError, ReplyError};
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    KeyButMask, MOTION_NOTIFY_EVENT, Window,
};
use x11rb::protocol::xtest::{self, ConnectionExt as _};

use super::events::{BUTTONS, EventPort, EventSink, InputEvent};
use super::usage;
use crate::x11::{self, X11Connection};
use crate::{DeviceError, DeviceState};

/// The details of a motion event.
const ABSOLUTE: u8 = 0;
const RELATIVE: u8 = 1;
/// A server that did not answer is not asked again so soon, so the input that has waited for it fails at once.
const STALL_RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct XtestBackEnd {
    display: String,
    port: Option<EventPort<XtestSink>>,
    last_stall: Option<(Timestamp, DeviceError)>,
}

impl XtestBackEnd {
    pub fn new(display: String) -> Self {
        Self { display, port: None, last_stall: None }
    }

    pub fn open(&mut self) -> Result<EventPort<XtestSink>, DeviceError> {
        if let Some((_, error)) = self.last_stall.as_ref().filter(|(at, _)| at.elapsed() < STALL_RETRY_DELAY)
        {
            return Err(error.clone());
        }
        let port = self.check_or_connect();
        self.port = port.clone().ok();
        self.last_stall = port.clone().err().filter(is_stall).map(|error| (Timestamp::now(), error));
        port
    }

    fn check_or_connect(&self) -> Result<EventPort<XtestSink>, DeviceError> {
        if let Some(port) = &self.port {
            match port.with_sink(|sink| sink.modifiers()).map_err(|error| fault(&self.display, error)) {
                Ok(_) => return Ok(port.clone()),
                Err(error) if is_stall(&error) => return Err(error),
                // The server may have been restarted.
                Err(_) => {}
            }
        }
        let sink = XtestSink::connect(&self.display)?;
        sink.release_all().map_err(|error| fault(&self.display, error))?;
        Ok(EventPort::new(sink))
    }
}

pub struct XtestSink {
    display: String,
    connection: X11Connection,
    root: Window,
}

impl XtestSink {
    pub fn connect(display: &str) -> Result<Self, DeviceError> {
        let (connection, screen) =
            x11::connect(display).map_err(|error| fault(display, ConnectionError::from(error)))?;
        let xtest = connection.extension_information(xtest::X11_EXTENSION_NAME);
        if xtest.map_err(|error| fault(display, error))?.is_none() {
            let cause = format!("X11 display {display} lacks the XTEST extension");
            return Err(DeviceError::new(DeviceState::Unsupported, cause));
        }
        let root = connection.setup().roots[screen].root;
        Ok(Self { display: display.to_owned(), connection, root })
    }

    /// Releases what a killed service has left down, which the server does not do. XTEST has a keyboard and
    /// a mouse of its own, so a key that a person is holding stays down.
    fn release_all(&self) -> Result<(), ReplyError> {
        let down = self.connection.query_keymap()?.reply()?.keys;
        for keycode in (0..=u8::MAX).filter(|code| down[usize::from(code / 8)] >> (code % 8) & 1 == 1) {
            self.fake(KEY_RELEASE_EVENT, keycode, [0, 0])?;
        }
        BUTTONS.into_iter().try_for_each(|number| self.fake(BUTTON_RELEASE_EVENT, number, [0, 0]))
    }

    fn perform(&self, event: InputEvent) -> Result<(), ReplyError> {
        match event {
            InputEvent::Key { usage, is_down, .. } => usage::xkb_keycode(usage).map_or(Ok(()), |keycode| {
                self.fake(if is_down { KEY_PRESS_EVENT } else { KEY_RELEASE_EVENT }, keycode, [0, 0])
            }),
            InputEvent::Button { number, is_down } => {
                self.fake(if is_down { BUTTON_PRESS_EVENT } else { BUTTON_RELEASE_EVENT }, number, [0, 0])
            }
            InputEvent::MoveTo(position) => {
                let root = self.connection.get_geometry(self.root)?.reply()?;
                let pixel = position.pixel(Size { width: root.width.into(), height: root.height.into() });
                self.fake(MOTION_NOTIFY_EVENT, ABSOLUTE, pixel.map(u16::cast_signed))
            }
            InputEvent::MoveBy(delta) => self.fake(MOTION_NOTIFY_EVENT, RELATIVE, delta.map(i16::from)),
        }
    }

    /// Returns once the server has taken the event.
    fn fake(&self, kind: u8, detail: u8, [x, y]: [i16; 2]) -> Result<(), ReplyError> {
        self.connection.xtest_fake_input(kind, detail, x11rb::CURRENT_TIME, self.root, x, y, 0)?.check()
    }

    fn modifiers(&self) -> Result<KeyButMask, ReplyError> {
        // Every client is told when the keyboard's mapping changes, and unread events would pile up.
        while self.connection.poll_for_event()?.is_some() {}
        Ok(self.connection.query_pointer(self.root)?.reply()?.mask)
    }
}

impl EventSink for XtestSink {
    fn send(&mut self, event: InputEvent) -> Result<(), DeviceError> {
        self.perform(event).map_err(|error| fault(&self.display, error))
    }

    fn caps_lock(&self) -> Option<bool> {
        Some(self.modifiers().ok()?.contains(KeyButMask::LOCK))
    }
}

fn fault(display: &str, error: impl Into<ReplyError>) -> DeviceError {
    let error = error.into();
    let state = match &error {
        ReplyError::ConnectionError(ConnectionError::IoError(io)) if io.kind() == ErrorKind::TimedOut => {
            DeviceState::Stalled
        }
        _ => DeviceState::NoHost,
    };
    DeviceError::new(state, format!("X11 display {display}: {error}"))
}

fn is_stall(error: &DeviceError) -> bool {
    error.state == DeviceState::Stalled
}
