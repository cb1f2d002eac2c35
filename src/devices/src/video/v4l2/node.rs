//! Opens a `/dev/videoN` node, and queries and sets its formats.
#![allow(unsafe_code)]

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use protocol::Size;

use super::abi::{self, Zeroed};
use super::format::{ColourSpace, FrameLayout, PixelFormat, VideoMode};
use crate::video::{FaultKind, ScreenError};

pub(super) const SYSFS_CLASS: &str = "/sys/class/video4linux";
/// No real device lists more formats, sizes or rates.
const MAX_LIST_LENGTH: u32 = 128;
/// The size and rate that are requested from a device that takes any, or lists none.
const DEFAULT_SIZE: Size = Size { width: 1920, height: 1080 };
const DEFAULT_RATE: u32 = 30;

pub struct VideoNode {
    pub path: PathBuf,
    pub name: String,
    pub(super) file: File,
    capabilities: u32,
}

pub(super) fn open_file(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY)
        .open(path)
}

pub(super) fn open_error(path: &Path, error: &io::Error) -> ScreenError {
    let hint = match error.kind() {
        io::ErrorKind::PermissionDenied => "; this user must be in the group `video`",
        _ => "",
    };
    FaultKind::NoDevice.error(format!("{}: {error}{hint}", path.display()))
}

impl VideoNode {
    /// Opens a capture node, without changing anything on the device.
    pub fn open(path: &Path) -> Result<Self, ScreenError> {
        let refuse = |why| FaultKind::NoDevice.error(format!("{} {why}", path.display()));
        let file = open_file(path).map_err(|error| open_error(path, &error))?;
        let mut caps = abi::v4l2_capability::zeroed();
        abi::querycap(&file, &mut caps).map_err(|_| refuse("is not a video device"))?;
        let name = String::from_utf8_lossy(caps.card.split(|&byte| byte == 0).next().unwrap_or_default());
        let node = Self { path: path.to_owned(), name: name.into(), file, capabilities: caps.device_caps };
        let m2m = abi::V4L2_CAP_VIDEO_M2M | abi::V4L2_CAP_VIDEO_M2M_MPLANE;
        let capture = abi::V4L2_CAP_VIDEO_CAPTURE | abi::V4L2_CAP_VIDEO_CAPTURE_MPLANE;
        if node.has_any(m2m) || !node.has_any(capture) || !node.has_any(abi::V4L2_CAP_STREAMING) {
            return Err(refuse("does not capture video: it is a codec, an output or a source of metadata"));
        }
        Ok(node)
    }

    /// Keeps other screens and other services off the device, for as long as this is open.
    pub fn lock(&self) -> Result<(), ScreenError> {
        self.file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                FaultKind::NoDevice.error(format!("{} is in use by another screen", self.path.display()))
            }
            TryLockError::Error(error) => open_error(&self.path, &error),
        })
    }

    /// Turns a failed ioctl into the screen's error. `action` completes the phrase "cannot …".
    pub fn ioctl_error(&self, action: &str, error: Errno) -> ScreenError {
        let path = self.path.display();
        match error {
            Errno::EBUSY => FaultKind::NoDevice.error(format!("{path} is in use by another program")),
            Errno::ENODEV | Errno::ENXIO => FaultKind::NoDevice.error(format!("{path} was unplugged")),
            Errno::EINVAL | Errno::ERANGE | Errno::EPIPE | Errno::ENOMEM | Errno::ENOSPC => {
                FaultKind::UnsupportedMode.error(format!("{path} cannot {action}: {}", error.desc()))
            }
            _ => FaultKind::NoDevice.error(format!("{path} cannot {action}: {}", error.desc())),
        }
    }

    fn has_any(&self, flags: u32) -> bool {
        self.capabilities & flags != 0
    }

    pub(super) fn needs_media_controller(&self) -> bool {
        self.has_any(abi::V4L2_CAP_IO_MC)
    }

    pub(super) fn is_multiplanar(&self) -> bool {
        !self.has_any(abi::V4L2_CAP_VIDEO_CAPTURE)
    }

    pub(super) fn buffer_type(&self) -> u32 {
        if self.is_multiplanar() {
            abi::v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE
        } else {
            abi::v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE
        }
    }

    /// Returns the device's pixel formats that we support, best first.
    pub fn pixel_formats(&self) -> Vec<PixelFormat> {
        let fourccs: Vec<_> = enumerate(|index| {
            let mut format = abi::v4l2_fmtdesc { index, type_: self.buffer_type(), ..Zeroed::zeroed() };
            abi::enum_fmt(&self.file, &mut format).ok().map(|()| format.pixelformat)
        });
        PixelFormat::ALL.into_iter().filter(|format| fourccs.contains(&format.fourcc())).collect()
    }

    pub fn modes(&self) -> Vec<VideoMode> {
        let mut modes = Vec::new();
        for pixel_format in self.pixel_formats() {
            for size in self.sizes(pixel_format) {
                let rates = self.rates(pixel_format, size);
                modes.extend(rates.into_iter().map(|rate| VideoMode { pixel_format, size, rate }));
            }
        }
        modes
    }

    fn sizes(&self, format: PixelFormat) -> Vec<Size> {
        let sizes = enumerate(|index| {
            let mut entry =
                abi::v4l2_frmsizeenum { index, pixel_format: format.fourcc(), ..Zeroed::zeroed() };
            abi::enum_framesizes(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let abi::v4l2_frmsize_discrete { width, height } = unsafe { entry.__bindgen_anon_1.discrete };
            (entry.type_ == abi::v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE)
                .then_some(Size { width, height })
        });
        if sizes.is_empty() { vec![DEFAULT_SIZE] } else { sizes }
    }

    fn rates(&self, format: PixelFormat, Size { width, height }: Size) -> Vec<u32> {
        let rates = enumerate(|index| {
            let pixel_format = format.fourcc();
            let mut entry = abi::v4l2_frmivalenum { index, pixel_format, width, height, ..Zeroed::zeroed() };
            abi::enum_frameintervals(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let rate = rate_of(unsafe { entry.__bindgen_anon_1.discrete });
            rate.filter(|_| entry.type_ == abi::v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE)
        });
        if rates.is_empty() { vec![DEFAULT_RATE] } else { rates }
    }

    /// Requests a mode, and returns what the driver chose. The driver may ignore `colorspace`.
    pub fn set_format(&self, wanted: VideoMode, colorspace: u32) -> Result<FrameLayout, ScreenError> {
        let mut format = abi::v4l2_format { type_: self.buffer_type(), ..Zeroed::zeroed() };
        // Both forms of the structure begin with these four fields.
        format.fmt.pix.width = wanted.size.width;
        format.fmt.pix.height = wanted.size.height;
        format.fmt.pix.pixelformat = wanted.pixel_format.fourcc();
        format.fmt.pix.field = abi::v4l2_field_V4L2_FIELD_NONE;
        if self.is_multiplanar() {
            format.fmt.pix_mp.colorspace = colorspace;
        } else {
            format.fmt.pix.colorspace = colorspace;
        }
        abi::s_fmt(&self.file, &mut format)
            .map_err(|error| self.ioctl_error(&format!("give {wanted}"), error))?;
        // SAFETY: every member of these unions is made of integers.
        let (given, stride, colours) = unsafe {
            let (pix, pix_mp) = (format.fmt.pix, format.fmt.pix_mp);
            if self.is_multiplanar() {
                let matrix = pix_mp.__bindgen_anon_1.ycbcr_enc.into();
                let colours = ColourSpace::from_v4l2(pix_mp.colorspace, matrix, pix_mp.quantization.into());
                (pix, pix_mp.plane_fmt[0].bytesperline, colours)
            } else {
                let matrix = pix.__bindgen_anon_1.ycbcr_enc;
                (pix, pix.bytesperline, ColourSpace::from_v4l2(pix.colorspace, matrix, pix.quantization))
            }
        };
        if given.pixelformat != wanted.pixel_format.fourcc() {
            return Err(self.ioctl_error(&format!("give {wanted}"), Errno::EINVAL));
        }
        let size = Size { width: given.width, height: given.height };
        Ok(FrameLayout { mode: VideoMode { size, ..wanted }, stride, colours })
    }

    /// Requests a frame rate, and returns the one that the driver chose, if it supports the request.
    pub fn set_rate(&self, rate: u32) -> Option<u32> {
        let mut parameters = abi::v4l2_streamparm { type_: self.buffer_type(), ..Zeroed::zeroed() };
        parameters.parm.capture.timeperframe = abi::v4l2_fract { numerator: 1, denominator: rate };
        abi::s_parm(&self.file, &mut parameters).ok()?;
        // SAFETY: every member of the union is made of integers.
        rate_of(unsafe { parameters.parm.capture.timeperframe })
    }
}

fn enumerate<T>(entry: impl FnMut(u32) -> Option<T>) -> Vec<T> {
    (0..MAX_LIST_LENGTH).map_while(entry).collect()
}

fn rate_of(period: abi::v4l2_fract) -> Option<u32> {
    let rate = period.denominator.saturating_add(period.numerator / 2).checked_div(period.numerator)?;
    Some(rate.clamp(1, 1000))
}
