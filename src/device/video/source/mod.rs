//! Where pictures come from. Everything after a source is the same for all of them.

mod file;
mod x11;

use std::time::Duration;

use super::{Fault, FaultKind, RawFrame};
use crate::config;
use crate::picture::Size;

const SIDES: std::ops::RangeInclusive<u32> = 16..=8192;

pub trait Source {
    /// The next picture as eight-bit YUV, or `None` if none came within `patience`.
    /// After a fault, the source is dropped and opened again.
    fn next_frame(&mut self, patience: Duration) -> Result<Option<RawFrame>, Fault>;

    /// How many pictures were lost since the last call, because they were not fetched in time.
    fn take_lost(&mut self) -> u64;
}

pub fn open(screen: &config::Screen) -> Result<Box<dyn Source>, Fault> {
    match &screen.source {
        config::Source::File(path) => Ok(Box::new(file::Playback::open(path, screen.looped)?)),
        config::Source::X11(display) => Ok(Box::new(x11::Display::open(display)?)),
        config::Source::Auto | config::Source::Device(_) => {
            Err(FaultKind::NoDevice.because("this build captures from file: and x11: sources only"))
        }
        config::Source::None => Err(FaultKind::NoDevice.because("the screen has no source")),
    }
}

fn check_size(size: Size) -> Result<(), Fault> {
    if SIDES.contains(&size.width) && SIDES.contains(&size.height) {
        return Ok(());
    }
    let (least, most) = SIDES.into_inner();
    Err(FaultKind::UnsupportedMode
        .because(format!("pictures are {size}; each side must be {least} to {most} pixels")))
}
