//! Captures an X11 display, for trying Afterimage without the hardware.
//!
//! This speaks the protocol itself. GStreamer's `ximagesrc` uses Xlib, which ends the whole process
//! when the display goes away or shrinks, and those are the moments that the ring must outlive.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use base::clock::Timestamp;
use gstreamer_video::VideoFormat;
use protocol::Size;
use x11rb::connection::Connection;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, ImageFormat, ImageOrder, Window};
use x11rb::rust_connection::RustConnection;

use super::{FrameCounters, FrameSource, check_size};
use crate::media::{DEFAULT_PERIOD as PERIOD, RawFrame};
use crate::video::{FaultKind, ScreenError};

const BYTES_PER_PIXEL: usize = 4;
const ALL_PLANES: u32 = !0;

type XResult<T> = Result<T, Box<dyn std::error::Error>>;

pub struct X11Source {
    name: String,
    connection: RustConnection,
    root: Window,
    size: Size,
    /// The shared memory that the server writes frames into. A display on another machine has none.
    shared: Option<(shm::Seg, File)>,
    due: Timestamp,
    counters: FrameCounters,
}

impl X11Source {
    pub fn open(name: &str) -> Result<Self, ScreenError> {
        let (connection, screen) = RustConnection::connect(Some(name)).map_err(|error| {
            FaultKind::NoSignal.error(format!("X11 display {name}: {error}; check DISPLAY and XAUTHORITY"))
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
        Ok(Self {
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

    fn grab(&self, at: Timestamp) -> XResult<RawFrame> {
        let (width, height) = (self.size.width as u16, self.size.height as u16);
        let pixels = if let Some((segment, memory)) = &self.shared {
            let format = ImageFormat::Z_PIXMAP.into();
            self.connection
                .shm_get_image(self.root, 0, 0, width, height, ALL_PLANES, format, *segment, 0)?
                .reply()?;
            let mut pixels = vec![0; self.size.area() as usize * BYTES_PER_PIXEL];
            memory.read_exact_at(&mut pixels, 0)?;
            pixels
        } else {
            self.connection
                .get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, width, height, ALL_PLANES)?
                .reply()?
                .data
        };
        Ok(RawFrame::from_pixels(VideoFormat::Bgrx, self.size, pixels, at)?)
    }
}

impl FrameSource for X11Source {
    fn next_frame(&mut self, _: Duration) -> Result<Option<RawFrame>, ScreenError> {
        std::thread::sleep(self.due - Timestamp::now());
        let missed = self.due.elapsed().div_duration_f64(PERIOD) as u32;
        self.counters.lost += u64::from(missed);
        let at = self.due + PERIOD * missed;
        self.due = at + PERIOD;
        let gone = |error| FaultKind::NoSignal.error(format!("X11 display {}: {error}", self.name));
        if self.has_resized().map_err(gone)? {
            *self = Self { counters: self.counters, ..Self::open(&self.name)? };
            return Ok(None);
        }
        self.grab(at).map(Some).map_err(gone)
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }
}

fn share_memory(connection: &RustConnection, size: Size) -> XResult<(shm::Seg, File)> {
    let segment = connection.generate_id()?;
    let bytes = size.area() as u32 * BYTES_PER_PIXEL as u32;
    Ok((segment, connection.shm_create_segment(segment, bytes, false)?.reply()?.shm_fd.into()))
}
