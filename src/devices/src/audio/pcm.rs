//! ALSA devices, opened without blocking in whichever format they have.

use std::time::Duration;

use alsa::pcm::{self, Access, Frames, HwParams, PCM};
use alsa::{Direction, ValueOr};
use nix::errno::Errno;

use super::Rate;
use super::convert::{Encoding, Format};
use crate::{Fault, State};

const PERIOD: Duration = Duration::from_millis(10);
/// Costs no latency, and rides out a busy moment.
const CAPTURE_BUFFER: Duration = Duration::from_millis(500);
/// Short, because a mixer in front of the card plays what it has even after a flush.
const PLAYBACK_BUFFER: Duration = Duration::from_millis(80);
const COMMON_RATE: u32 = 48_000;
const ENCODINGS: [(Encoding, pcm::Format); 5] = [
    (Encoding::S16, pcm::Format::S16LE),
    (Encoding::S32, pcm::Format::S32LE),
    (Encoding::S24Packed, pcm::Format::S243LE),
    (Encoding::S24, pcm::Format::S24LE),
    (Encoding::Float, pcm::Format::FloatLE),
];

/// An open device. No call blocks, and dropping it silences it at once.
pub trait Stream {
    fn format(&self) -> Format;

    /// After [`Trouble::Xrun`]: back to the state just after opening.
    fn restart(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

pub trait Input: Stream {
    /// Gives the number of frames read. The first call starts recording.
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, Trouble>;
}

pub trait Output: Stream {
    /// Gives the number of frames taken. The first call starts playing.
    fn write(&mut self, frames: &[u8]) -> Result<usize, Trouble>;
    fn fill(&mut self) -> Result<Fill, Trouble>;
}

/// A playback buffer, in frames.
#[derive(Debug, Clone, Copy)]
pub struct Fill {
    pub size: usize,
    pub free: usize,
    /// Written but not heard yet. With a sound server or Bluetooth, more than the buffer holds.
    pub unheard: usize,
}

#[derive(Debug)]
pub enum Trouble {
    /// The buffer ran over or dry, or the system slept.
    Xrun,
    Fault(Fault),
}

pub struct Alsa {
    name: String,
    pcm: PCM,
    format: Format,
    buffer: usize,
}

impl Alsa {
    pub fn capture(name: &str) -> Result<Self, Fault> {
        Self::open(name, Direction::Capture, Rate::SPEECH, CAPTURE_BUFFER)
    }

    /// A bridge passes on whatever the computer sends, and agrees to any rate that it is asked for.
    pub fn hdmi(name: &str) -> Result<Self, Fault> {
        Self::open(name, Direction::Capture, Rate(COMMON_RATE), CAPTURE_BUFFER)
    }

    pub fn playback(name: &str, wanted: Rate) -> Result<Self, Fault> {
        Self::open(name, Direction::Playback, wanted, PLAYBACK_BUFFER)
    }

    fn open(name: &str, direction: Direction, wanted: Rate, buffer: Duration) -> Result<Self, Fault> {
        // Otherwise alsa-lib prints a dozen lines to the journal at every retry.
        alsa::Output::local_error_handler().ok();
        let c_name = std::ffi::CString::new(name).map_err(|_| fault(name, Errno::ENOENT))?;
        let pcm = PCM::open(&c_name, direction, true).map_err(|error| match errno(error) {
            // What a name that matches no card gives, when it passes through a plugin.
            Errno::EINVAL => fault(name, Errno::ENODEV),
            other => fault(name, other),
        })?;
        let (format, buffer) = negotiate(&pcm, wanted, buffer).map_err(|error| fault(name, errno(error)))?;
        Ok(Self { name: name.to_owned(), pcm, format, buffer })
    }

    fn moved(&self, frames: alsa::Result<usize>) -> Result<usize, Trouble> {
        match frames {
            Err(error) if matches!(errno(error), Errno::EAGAIN | Errno::EINTR) => Ok(0),
            other => other.map_err(|error| self.trouble(error)),
        }
    }

    fn start(&self) -> Result<(), Trouble> {
        match self.pcm.state() {
            pcm::State::Prepared => self.pcm.start().map_err(|error| self.trouble(error)),
            _ => Ok(()),
        }
    }

    fn trouble(&self, error: alsa::Error) -> Trouble {
        match errno(error) {
            Errno::EPIPE | Errno::ESTRPIPE => Trouble::Xrun,
            // What a stream gives once its card is unplugged.
            Errno::EBADFD | Errno::ENOTTY => Trouble::Fault(fault(&self.name, Errno::ENODEV)),
            other => Trouble::Fault(fault(&self.name, other)),
        }
    }
}

impl Stream for Alsa {
    fn format(&self) -> Format {
        self.format
    }

    fn restart(&mut self) -> Result<(), Fault> {
        self.pcm.prepare().map_err(|error| fault(&self.name, errno(error)))
    }
}

impl Input for Alsa {
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, Trouble> {
        self.start()?;
        self.moved(self.pcm.io_bytes().readi(frames))
    }
}

impl Output for Alsa {
    fn write(&mut self, frames: &[u8]) -> Result<usize, Trouble> {
        let taken = self.moved(self.pcm.io_bytes().writei(frames))?;
        if taken > 0 {
            self.start()?;
        }
        Ok(taken)
    }

    fn fill(&mut self) -> Result<Fill, Trouble> {
        let count = |frames: alsa::Result<Frames>| self.moved(frames.map(|frames| frames.max(0) as usize));
        let free = count(self.pcm.avail())?.min(self.buffer);
        let unheard = match self.pcm.state() {
            pcm::State::XRun => return Err(Trouble::Xrun),
            pcm::State::Running => count(self.pcm.delay())?,
            _ => 0,
        };
        Ok(Fill { size: self.buffer, free, unheard: unheard.max(self.buffer - free) })
    }
}

impl Drop for Alsa {
    fn drop(&mut self) {
        // Some plugins play out their buffer when they are merely closed.
        PCM::drop(&self.pcm).ok();
    }
}

fn negotiate(pcm: &PCM, wanted: Rate, buffer: Duration) -> alsa::Result<(Format, usize)> {
    let unusable = |what| alsa::Error::new(what, Errno::EINVAL as i32);
    let params = HwParams::any(pcm)?;
    params.set_rate_resample(false)?;
    params.set_access(Access::RWInterleaved)?;
    let usable = ENCODINGS.into_iter().find(|&(_, format)| params.test_format(format).is_ok());
    let (encoding, format) = usable.ok_or(unusable("format"))?;
    params.set_format(format)?;
    let channels = params.set_channels_near(1)? as usize;
    // The nearest rate to 16 kHz may be 8 kHz, which would lose half of the speech.
    let hertz = if params.test_rate(wanted.0).is_ok() { wanted.0 } else { COMMON_RATE };
    let rate = Rate::new(params.set_rate_near(hertz, ValueOr::Nearest)?).ok_or(unusable("rate"))?;
    params.set_period_size_near(rate.samples_in(PERIOD) as Frames, ValueOr::Nearest)?;
    let buffer = params.set_buffer_size_near(rate.samples_in(buffer) as Frames)?;
    pcm.hw_params(&params)?;
    Ok((Format { rate, channels, encoding }, buffer as usize))
}

fn errno(error: alsa::Error) -> Errno {
    Errno::from_raw(error.errno().abs())
}

fn fault(name: &str, errno: Errno) -> Fault {
    match errno {
        Errno::EINVAL => Fault::new(State::Unsupported, format!("ALSA device {name:?} has no usable format")),
        _ => Fault::os(format_args!("ALSA device {name:?}"), errno),
    }
}
