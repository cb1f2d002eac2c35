//! Where pictures come from. Everything after a source is the same for all of them.

mod bars;
mod bridge;
mod file;
mod mjpeg;
mod stick;
mod survey;
mod x11;

use std::time::Duration;

use base::config;
#[cfg(feature = "testing")]
pub use mjpeg::fuzz;
use protocol::Size;
pub use survey::{Survey, survey};

use super::v4l2::{self, Device, Filled, Role};
use super::{Fault, FaultKind};
use crate::media::{RawFrame, VideoError};

pub trait Source {
    /// The next picture as eight-bit YUV, or `None` if none came within `patience`.
    fn next_frame(&mut self, patience: Duration) -> Result<Option<RawFrame>, Fault>;

    /// How many pictures were lost since the last call, because they were not fetched in time.
    fn take_lost(&mut self) -> u64;

    /// How many pictures were thrown away since the last call, because they were not whole.
    fn take_damaged(&mut self) -> u64 {
        0
    }

    /// Whether to go on asking for frames after the last fault. Otherwise the source is dropped
    /// and opened again.
    fn outlives_fault(&self) -> bool {
        false
    }
}

/// `all` are the configured screens, whose devices `auto` leaves alone.
pub fn open(screen: &config::Screen, all: &[config::Screen]) -> Result<Box<dyn Source>, Fault> {
    match &screen.source {
        config::Source::File(path) => Ok(Box::new(file::Playback::open(path, screen.looped)?)),
        config::Source::X11(display) => Ok(Box::new(x11::Display::open(display)?)),
        config::Source::Auto | config::Source::Device(_) => {
            open_first(v4l2::candidates(screen, all)?, screen.is_heard)
        }
        config::Source::None => Err(FaultKind::NoDevice.because("the screen has no source")),
    }
}

/// The first that is free. Its trouble is the screen's: the next device shows another computer.
fn open_first(devices: Vec<Device>, is_heard: bool) -> Result<Box<dyn Source>, Fault> {
    let mut taken = None;
    for Device { node, role } in devices {
        match (node.claim(), role) {
            (Ok(()), Role::Bridge(receiver)) => {
                return Ok(Box::new(bridge::Bridge::open(node, receiver, is_heard)?));
            }
            (Ok(()), Role::Stick) => return Ok(Box::new(stick::Stick::open(node)?)),
            (Err(fault), _) => taken = taken.or(Some(fault)),
        }
    }
    Err(taken.expect("there is at least one candidate"))
}

/// The frames of a device that did not become pictures.
#[derive(Default)]
struct Tally {
    lost: u64,
    damaged: u64,
}

impl Tally {
    fn admit(
        &mut self,
        filled: Filled,
        read: impl FnOnce(Filled) -> Result<RawFrame, VideoError>,
    ) -> Option<RawFrame> {
        self.lost += u64::from(filled.missed);
        let frame = if filled.flawed { Err(VideoError("the driver says so".into())) } else { read(filled) };
        self.damaged += u64::from(frame.is_err());
        frame.inspect_err(|error| tracing::debug!("a frame is damaged: {error}")).ok()
    }
}

fn check_size(size: Size) -> Result<(), Fault> {
    crate::media::check_size(size).map_err(|error| FaultKind::UnsupportedMode.because(error.0))
}
