//! Sends input to an X11 display, through the XTEST extension.

use std::fmt::Display;

use protocol::Size;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyError;
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt as _, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    KeyButMask, MOTION_NOTIFY_EVENT, Window,
};
use x11rb::protocol::xtest::{self, ConnectionExt as _};
use x11rb::rust_connection::RustConnection;

use super::events::{BUTTONS, EventPort, EventSink, InputEvent};
use super::usage;
use crate::{DeviceError, DeviceState};

/// The details of a motion event.
const ABSOLUTE: u8 = 0;
const RELATIVE: u8 = 1;

pub struct XtestBackEnd {
    display: String,
    port: Option<EventPort<XtestSink>>,
}

impl XtestBackEnd {
    pub fn new(display: String) -> Self {
        Self { display, port: None }
    }

    pub fn open(&mut self) -> Result<EventPort<XtestSink>, DeviceError> {
        self.port.take_if(|port| port.with_sink(|sink| sink.modifiers().is_err()));
        if let Some(port) = &self.port {
            return Ok(port.clone());
        }
        let sink = XtestSink::connect(&self.display)?;
        sink.release_all().map_err(|error| gone(&self.display, error))?;
        Ok(self.port.insert(EventPort::new(sink)).clone())
    }
}

pub struct XtestSink {
    display: String,
    connection: RustConnection,
    root: Window,
}

impl XtestSink {
    pub fn connect(display: &str) -> Result<Self, DeviceError> {
        let (connection, screen) =
            RustConnection::connect(Some(display)).map_err(|error| gone(display, error))?;
        let xtest = connection.extension_information(xtest::X11_EXTENSION_NAME);
        if xtest.map_err(|error| gone(display, error))?.is_none() {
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
        self.perform(event).map_err(|error| gone(&self.display, error))
    }

    fn caps_lock(&self) -> Option<bool> {
        Some(self.modifiers().ok()?.contains(KeyButMask::LOCK))
    }
}

fn gone(display: &str, error: impl Display) -> DeviceError {
    DeviceError::new(DeviceState::NoHost, format!("X11 display {display}: {error}"))
}
