//! Opens ALSA devices in non-blocking mode, in whichever format they support.

use std::time::Duration;

use alsa::pcm::{self, Access, Frames, HwParams, PCM};
use alsa::{Direction, ValueOr};
use nix::errno::Errno;

use super::SampleRate;
use super::convert::{PcmFormat, SampleFormat};
use crate::DeviceError;
use crate::DeviceState::Unsupported;

const PERIOD: Duration = Duration::from_millis(10);
/// A large capture buffer adds no latency, and absorbs scheduling delays.
const CAPTURE_BUFFER: Duration = Duration::from_millis(500);
/// The playback buffer is short, because a mixer in front of the card plays what it has even after a flush.
const PLAYBACK_BUFFER: Duration = Duration::from_millis(80);
const FALLBACK_RATE: u32 = 48_000;
const SAMPLE_FORMATS: [(SampleFormat, pcm::Format); 5] = [
    (SampleFormat::S16, pcm::Format::S16LE),
    (SampleFormat::S32, pcm::Format::S32LE),
    (SampleFormat::S24Packed, pcm::Format::S243LE),
    (SampleFormat::S24, pcm::Format::S24LE),
    (SampleFormat::Float, pcm::Format::FloatLE),
];

/// An open PCM device. No call blocks, and dropping the stream silences it at once.
pub trait PcmStream {
    fn format(&self) -> PcmFormat;

    /// Recovers from a [`PcmError::Xrun`] by returning to the state just after opening.
    fn restart(&mut self) -> Result<(), DeviceError> {
        Ok(())
    }
}

pub trait PcmInput: PcmStream {
    /// Returns the number of frames read. The first call starts recording.
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, PcmError>;
}

pub trait PcmOutput: PcmStream {
    /// Returns the number of frames written. The first call starts playback.
    fn write(&mut self, frames: &[u8]) -> Result<usize, PcmError>;
    fn buffer_level(&mut self) -> Result<BufferLevel, PcmError>;
}

/// The state of a playback buffer, in frames.
#[derive(Debug, Clone, Copy)]
pub struct BufferLevel {
    pub size: usize,
    pub free: usize,
    /// The frames written but not yet audible. With a sound server or Bluetooth, this exceeds the buffer
    /// size.
    pub delay: usize,
}

#[derive(Debug)]
pub enum PcmError {
    /// The buffer overran or underran, or the system was suspended.
    Xrun,
    Device(DeviceError),
}

pub struct AlsaStream {
    name: String,
    pcm: PCM,
    format: PcmFormat,
    buffer_frames: usize,
}

impl AlsaStream {
    pub fn capture(name: &str) -> Result<Self, DeviceError> {
        Self::open(name, Direction::Capture, SampleRate::INPUT, CAPTURE_BUFFER)
    }

    /// Opens HDMI audio at 48 kHz. A bridge accepts any rate, but passes on whatever the computer sends.
    pub fn hdmi(name: &str) -> Result<Self, DeviceError> {
        Self::open(name, Direction::Capture, SampleRate(FALLBACK_RATE), CAPTURE_BUFFER)
    }

    pub fn playback(name: &str, wanted: SampleRate) -> Result<Self, DeviceError> {
        Self::open(name, Direction::Playback, wanted, PLAYBACK_BUFFER)
    }

    fn open(
        name: &str,
        direction: Direction,
        wanted: SampleRate,
        buffer: Duration,
    ) -> Result<Self, DeviceError> {
        // Otherwise alsa-lib prints a dozen lines to the journal at every retry.
        alsa::Output::local_error_handler().ok();
        let c_name = std::ffi::CString::new(name).map_err(|_| device_error(name, Errno::ENOENT))?;
        let pcm = PCM::open(&c_name, direction, true).map_err(|error| match errno(error) {
            // A plugin gives this error for a name that matches no card.
            Errno::EINVAL => device_error(name, Errno::ENODEV),
            other => device_error(name, other),
        })?;
        let (format, buffer_frames) =
            negotiate(&pcm, wanted, buffer).map_err(|error| device_error(name, errno(error)))?;
        Ok(Self { name: name.to_owned(), pcm, format, buffer_frames })
    }

    fn frame_count(&self, frames: alsa::Result<usize>) -> Result<usize, PcmError> {
        match frames {
            Err(error) if matches!(errno(error), Errno::EAGAIN | Errno::EINTR) => Ok(0),
            other => other.map_err(|error| self.pcm_error(error)),
        }
    }

    fn start(&self) -> Result<(), PcmError> {
        match self.pcm.state() {
            pcm::State::Prepared => self.pcm.start().map_err(|error| self.pcm_error(error)),
            _ => Ok(()),
        }
    }

    fn pcm_error(&self, error: alsa::Error) -> PcmError {
        match errno(error) {
            Errno::EPIPE | Errno::ESTRPIPE => PcmError::Xrun,
            // A stream gives these errors once its card is unplugged.
            Errno::EBADFD | Errno::ENOTTY => PcmError::Device(device_error(&self.name, Errno::ENODEV)),
            other => PcmError::Device(device_error(&self.name, other)),
        }
    }
}

impl PcmStream for AlsaStream {
    fn format(&self) -> PcmFormat {
        self.format
    }

    fn restart(&mut self) -> Result<(), DeviceError> {
        self.pcm.prepare().map_err(|error| device_error(&self.name, errno(error)))
    }
}

impl PcmInput for AlsaStream {
    fn read(&mut self, frames: &mut [u8]) -> Result<usize, PcmError> {
        self.start()?;
        self.frame_count(self.pcm.io_bytes().readi(frames))
    }
}

impl PcmOutput for AlsaStream {
    fn write(&mut self, frames: &[u8]) -> Result<usize, PcmError> {
        let taken = self.frame_count(self.pcm.io_bytes().writei(frames))?;
        if taken > 0 {
            self.start()?;
        }
        Ok(taken)
    }

    fn buffer_level(&mut self) -> Result<BufferLevel, PcmError> {
        let count =
            |frames: alsa::Result<Frames>| self.frame_count(frames.map(|frames| frames.max(0) as usize));
        let free = count(self.pcm.avail())?.min(self.buffer_frames);
        let delay = match self.pcm.state() {
            pcm::State::XRun => return Err(PcmError::Xrun),
            pcm::State::Running => count(self.pcm.delay())?,
            _ => 0,
        };
        Ok(BufferLevel { size: self.buffer_frames, free, delay: delay.max(self.buffer_frames - free) })
    }
}

impl Drop for AlsaStream {
    fn drop(&mut self) {
        // Some plugins play out their buffer when they are merely closed.
        PCM::drop(&self.pcm).ok();
    }
}

fn negotiate(pcm: &PCM, wanted: SampleRate, buffer: Duration) -> alsa::Result<(PcmFormat, usize)> {
    let unusable = |what| alsa::Error::new(what, Errno::EINVAL as i32);
    let params = HwParams::any(pcm)?;
    params.set_rate_resample(false)?;
    params.set_access(Access::RWInterleaved)?;
    let usable = SAMPLE_FORMATS.into_iter().find(|&(_, format)| params.test_format(format).is_ok());
    let (sample_format, format) = usable.ok_or(unusable("format"))?;
    params.set_format(format)?;
    let channels = params.set_channels_near(1)? as usize;
    // The nearest rate to 16 kHz may be 8 kHz, which would lose half of the speech.
    let hertz = if params.test_rate(wanted.0).is_ok() { wanted.0 } else { FALLBACK_RATE };
    let rate = SampleRate::new(params.set_rate_near(hertz, ValueOr::Nearest)?).ok_or(unusable("rate"))?;
    params.set_period_size_near(rate.samples_in(PERIOD) as Frames, ValueOr::Nearest)?;
    let buffer = params.set_buffer_size_near(rate.samples_in(buffer) as Frames)?;
    pcm.hw_params(&params)?;
    Ok((PcmFormat { rate, channels, sample_format }, buffer as usize))
}

fn errno(error: alsa::Error) -> Errno {
    Errno::from_raw(error.errno().abs())
}

fn device_error(name: &str, errno: Errno) -> DeviceError {
    match errno {
        Errno::EINVAL => DeviceError::new(Unsupported, format!("ALSA device {name:?} has no usable format")),
        _ => DeviceError::os(format_args!("ALSA device {name:?}"), errno),
    }
}
