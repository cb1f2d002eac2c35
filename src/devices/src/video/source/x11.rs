//! Captures an X11 display, for trying Afterimage without the hardware.
//!
//! This speaks the protocol itself. GStreamer's `ximagesrc` uses Xlib, which ends the whole process
//! when the display goes away or shrinks, and those are the moments that the ring must outlive.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use base::clock::Timestamp;
use gstreamer_video::VideoFormat;
use protocol::Size;
use x11rb::connection::Connection;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xfixes::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, ImageOrder, Window};

use super::{FrameCounters, FrameSource, check_size, sleep_until};
use crate::media::{BGRX_BYTES, Cursor, DEFAULT_PERIOD as PERIOD, RawFrame};
use crate::video::{FaultKind, ScreenError};
use crate::x11::{self, X11Connection};

const ALL_PLANES: u32 = !0;

type XResult<T> = Result<T, Box<dyn std::error::Error>>;

pub struct X11Source {
    name: String,
    connection: X11Connection,
    root: Window,
    size: Size,
    /// The shared memory that the server writes frames into. A display on another machine has none.
    shared: Option<(shm::Seg, File)>,
    /// Where the pointer has been since the display was opened, if it has not moved. Until it does, it is not
    /// drawn, because a display without a mouse has its pointer in the middle of whatever it shows.
    parked_pointer: Option<[u32; 2]>,
    due: Timestamp,
    counters: FrameCounters,
}

impl X11Source {
    pub fn open(name: &str) -> Result<Self, ScreenError> {
        let (connection, screen) = x11::connect(name).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => gone(name, error),
            _ => gone(name, format!("{error}; check DISPLAY and XAUTHORITY")),
        })?;
        let setup = connection.setup();
        let screen = &setup.roots[screen];
        if screen.root_depth != 24 || setup.image_byte_order != ImageOrder::LSB_FIRST {
            let cause = format!("X11 display {name} has depth {}, not 24", screen.root_depth);
            return Err(FaultKind::UnsupportedMode.error(cause));
        }
        let size = Size { width: screen.width_in_pixels.into(), height: screen.height_in_pixels.into() };
        check_size(size)?;
        let root = screen.root;
        let shared = share_memory(&connection, size).ok();
        // XFIXES serves only a client that has told its version.
        connection.xfixes_query_version(2, 0).ok();
        let parked_pointer = read_cursor(&connection, root).ok().map(|(_, at)| at);
        Ok(Self {
            parked_pointer,
            name: name.to_owned(),
            connection,
            root,
            size,
            shared,
            due: Timestamp::now(),
            counters: FrameCounters::default(),
        })
    }

    fn has_resized(&self) -> XResult<bool> {
        let now = self.connection.get_geometry(self.root)?.reply()?;
        Ok(self.size != Size { width: now.width.into(), height: now.height.into() })
    }

    fn grab(&mut self, at: Timestamp) -> XResult<RawFrame> {
        let (width, height) = (self.size.width as u16, self.size.height as u16);
        let mut pixels = if let Some((segment, memory)) = &self.shared {
            let format = ImageFormat::Z_PIXMAP.into();
            self.connection
                .shm_get_image(self.root, 0, 0, width, height, ALL_PLANES, format, *segment, 0)?
                .reply()?;
            let mut pixels = vec![0; self.size.area() as usize * BGRX_BYTES];
            memory.read_exact_at(&mut pixels, 0)?;
            pixels
        } else {
            self.connection
                .get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, width, height, ALL_PLANES)?
                .reply()?
                .data
        };
        if let Ok((cursor, at)) = read_cursor(&self.connection, self.root) {
            self.parked_pointer.take_if(|parked| *parked != at);
            if self.parked_pointer.is_none() {
                cursor.draw(at, &mut pixels, self.size.width, 0..self.size.height);
            }
        }
        Ok(RawFrame::from_pixels(VideoFormat::Bgrx, self.size, pixels, at)?)
    }
}

impl FrameSource for X11Source {
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError> {
        if !sleep_until(self.due, timeout) {
            return Ok(None);
        }
        let missed = self.due.elapsed().div_duration_f64(PERIOD) as u32;
        self.counters.lost += u64::from(missed);
        let at = self.due + PERIOD * missed;
        self.due = at + PERIOD;
        if self.has_resized().map_err(|error| gone(&self.name, error))? {
            *self = Self { counters: self.counters, ..Self::open(&self.name)? };
            return Ok(None);
        }
        self.grab(at).map(Some).map_err(|error| gone(&self.name, error))
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }
}

fn gone(name: &str, error: impl std::fmt::Display) -> ScreenError {
    FaultKind::NoServer.error(format!("X11 display {name}: {error}"))
}

/// Returns the pointer, which the root window's pixels lack, and where it points.
fn read_cursor(connection: &X11Connection, root: Window) -> XResult<(Cursor, [u32; 2])> {
    let place = |x: i16, y: i16| [x, y].map(|part| part.max(0) as u32);
    let Some(image) = connection.xfixes_get_cursor_image().ok().and_then(|asked| asked.reply().ok()) else {
        // The server withholds a shape once the program that made it has ended, as `xsetroot` does at once.
        let pointer = connection.query_pointer(root)?.reply()?;
        return Ok((Cursor::arrow(), place(pointer.root_x, pointer.root_y)));
    };
    let cursor = Cursor {
        size: Size { width: image.width.into(), height: image.height.into() },
        hotspot: [image.xhot, image.yhot].map(u32::from),
        pixels: image.cursor_image.into_iter().map(u32::to_le_bytes).collect(),
    };
    Ok((cursor, place(image.x, image.y)))
}

fn share_memory(connection: &X11Connection, size: Size) -> XResult<(shm::Seg, File)> {
    let segment = connection.generate_id()?;
    let bytes = size.area() as u32 * BGRX_BYTES as u32;
    Ok((segment, connection.shm_create_segment(segment, bytes, false)?.reply()?.shm_fd.into()))
}
