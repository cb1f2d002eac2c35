//! Where pictures come from. Everything after a source is the same for all of them.

mod bars;
mod bridge;
mod file;
mod mjpeg;
mod probe;
mod uvc;
mod x11;

use std::time::Duration;

use base::config;
#[cfg(feature = "testing")]
pub use mjpeg::fuzz;
pub use probe::{DeviceProbe, probe};
use protocol::Size;

use super::v4l2::{self, CaptureDevice, DeviceKind, FilledBuffer};
use super::{FaultKind, ScreenError};
use crate::media::{RawFrame, VideoError};

pub trait FrameSource {
    /// The next picture as eight-bit YUV, or `None` if none came within `patience`.
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError>;

    /// How many pictures were lost since the last call, because they were not fetched in time.
    fn take_lost(&mut self) -> u64;

    /// How many pictures were thrown away since the last call, because they were not whole.
    fn take_damaged(&mut self) -> u64 {
        0
    }

    /// Whether to go on asking for frames after the last fault. Otherwise the source is dropped
    /// and opened again.
    fn survives_error(&self) -> bool {
        false
    }
}

/// `all` are the configured screens, whose devices `auto` leaves alone.
pub fn open(
    screen: &config::ScreenConfig,
    all: &[config::ScreenConfig],
) -> Result<Box<dyn FrameSource>, ScreenError> {
    match &screen.source {
        config::ScreenSource::File(path) => Ok(Box::new(file::FileSource::open(path, screen.looped)?)),
        config::ScreenSource::X11(display) => Ok(Box::new(x11::X11Source::open(display)?)),
        config::ScreenSource::Auto | config::ScreenSource::Device(_) => {
            open_first(v4l2::candidates(screen, all)?, screen.records_audio)
        }
        config::ScreenSource::None => Err(FaultKind::NoDevice.because("the screen has no source")),
    }
}

/// The first that is free. Its trouble is the screen's: the next device shows another computer.
fn open_first(devices: Vec<CaptureDevice>, with_audio: bool) -> Result<Box<dyn FrameSource>, ScreenError> {
    let mut busy = None;
    for CaptureDevice { node, kind } in devices {
        match (node.lock(), kind) {
            (Ok(()), DeviceKind::Bridge(receiver)) => {
                return Ok(Box::new(bridge::BridgeSource::open(node, receiver, with_audio)?));
            }
            (Ok(()), DeviceKind::Stick) => return Ok(Box::new(uvc::UvcSource::open(node)?)),
            (Err(fault), _) => busy = busy.or(Some(fault)),
        }
    }
    Err(busy.expect("there is at least one candidate"))
}

/// The frames of a device that did not become pictures.
#[derive(Default)]
struct FrameCounters {
    lost: u64,
    damaged: u64,
}

impl FrameCounters {
    fn read_counted(
        &mut self,
        buffer: FilledBuffer,
        read: impl FnOnce(FilledBuffer) -> Result<RawFrame, VideoError>,
    ) -> Option<RawFrame> {
        self.lost += u64::from(buffer.missed);
        let frame =
            if buffer.has_error { Err(VideoError("the driver says so".into())) } else { read(buffer) };
        self.damaged += u64::from(frame.is_err());
        frame.inspect_err(|error| tracing::debug!("a frame is damaged: {error}")).ok()
    }
}

fn check_size(size: Size) -> Result<(), ScreenError> {
    crate::media::check_size(size).map_err(|error| FaultKind::UnsupportedMode.because(error.0))
}
