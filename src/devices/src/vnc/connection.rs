//! Shares one connection among the thread that reads it, the screen that watches it, and the keyboard.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use protocol::Size;

use super::VncFault;
use super::decoder::{Decoder, PointerMode, ServerInfo};
use super::wire::ClientMessage;
use crate::media::RawFrame;

pub struct Connection {
    pub(super) socket: TcpStream,
    state: Mutex<State>,
    new_picture: Condvar,
}

#[derive(Default)]
struct State {
    server: ServerInfo,
    size: Size,
    /// This runs ahead of the server's report, which may come only after the next letter has been sent.
    caps_lock: Option<bool>,
    /// Where we last put the pointer.
    pointer: Option<[u16; 2]>,
    we_draw_cursor: bool,
    is_watched: bool,
    /// The server has not answered the last request for an update.
    is_requested: bool,
    /// The framebuffer holds the whole screen, so changes are enough.
    is_complete: bool,
    /// The newest picture, until the viewer takes it.
    picture: Option<RawFrame>,
}

impl Connection {
    pub(super) fn new(socket: TcpStream) -> Self {
        Self { socket, state: Mutex::default(), new_picture: Condvar::new() }
    }

    /// Sends a message. Each is one short write, so those of different threads cannot mix.
    pub fn send(&self, message: ClientMessage) -> Result<(), VncFault> {
        let bytes = message.bytes();
        if (&self.socket).write(&bytes).is_ok_and(|written| written == bytes.len()) {
            return Ok(());
        }
        self.close();
        Err(VncFault::Closed)
    }

    pub(super) fn close(&self) {
        self.socket.shutdown(Shutdown::Both).ok();
    }

    /// Puts the pointer at a pixel.
    pub fn point(&self, buttons: u8, at: [u16; 2]) -> Result<(), VncFault> {
        let must_redraw = {
            let mut state = self.state.lock();
            state.pointer.replace(at) != Some(at) && state.we_draw_cursor && state.is_watched
        };
        self.send(ClientMessage::Pointer { buttons, at })?;
        // Pictures are made only after an update, and the server sees no reason for one.
        if must_redraw { self.send(ClientMessage::PING) } else { Ok(()) }
    }

    pub fn pointer(&self) -> Option<[u16; 2]> {
        self.state.lock().pointer
    }

    pub fn server(&self) -> ServerInfo {
        self.state.lock().server
    }

    pub fn size(&self) -> Size {
        self.state.lock().size
    }

    /// Returns `None` if the server does not tell.
    pub fn caps_lock(&self) -> Option<bool> {
        self.state.lock().caps_lock
    }

    /// Records that Caps Lock is about to be pressed.
    pub fn toggle_caps_lock(&self) {
        self.state.lock().caps_lock.iter_mut().for_each(|is_on| *is_on = !*is_on);
    }

    pub(super) fn is_watched(&self) -> bool {
        self.state.lock().is_watched
    }

    /// Publishes what an update has brought.
    pub(super) fn publish(&self, decoder: &Decoder, picture: Option<RawFrame>) {
        let mut state = self.state.lock();
        if state.server.caps_lock != decoder.server.caps_lock {
            state.caps_lock = decoder.server.caps_lock;
        }
        if decoder.server.pointer_mode == Some(PointerMode::Relative) {
            state.pointer = None;
        }
        state.server = decoder.server;
        state.size = decoder.framebuffer.size();
        state.we_draw_cursor = decoder.cursor.is_some();
        state.is_complete = decoder.framebuffer.is_complete();
        state.is_requested = false;
        if state.is_watched && picture.is_some() {
            state.picture = picture;
            self.new_picture.notify_one();
        }
    }
}

/// Receives a connection's pictures. While there is no viewer, as in a privacy pause, none are asked for.
pub struct Viewer {
    pub connection: Arc<Connection>,
    /// The picture that was taken last.
    pub shown: Option<RawFrame>,
}

impl Viewer {
    pub fn new(connection: Arc<Connection>) -> Self {
        let mut state = connection.state.lock();
        (state.is_watched, state.is_requested) = (true, false);
        drop(state);
        Self { connection, shown: None }
    }

    /// Asks for the next change, unless the server already owes us one. The caller's pace is the server's.
    pub fn request(&self) -> Result<(), VncFault> {
        let mut state = self.connection.state.lock();
        let is_incremental = state.is_complete && (self.shown.is_some() || state.picture.is_some());
        let request = ClientMessage::RequestUpdate { is_incremental, size: state.size };
        let was_requested = std::mem::replace(&mut state.is_requested, true);
        drop(state);
        if was_requested { Ok(()) } else { self.connection.send(request) }
    }

    /// Has QEMU look at its guest's screen now, or 30 ms after its last look. Other servers need no prompting.
    pub fn prompt(&self) -> Result<(), VncFault> {
        let is_qemu = self.connection.server().is_qemu();
        if is_qemu { self.connection.send(ClientMessage::KEEP_QEMU_POLLING) } else { Ok(()) }
    }

    /// Waits for a new picture, and returns whether one has replaced [`Self::shown`].
    pub fn wait_for_change(&mut self, timeout: Duration) -> bool {
        let Connection { state, new_picture, .. } = &*self.connection;
        let mut state = state.lock();
        new_picture.wait_while_until(&mut state, |state| state.picture.is_none(), Instant::now() + timeout);
        state.picture.take().map(|picture| self.shown = Some(picture)).is_some()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let mut state = self.connection.state.lock();
        (state.is_watched, state.picture) = (false, None);
    }
}
