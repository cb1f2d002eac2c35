//! An open `/dev/videoN`: what it is, and the formats that it gives.
#![allow(unsafe_code)]

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use protocol::Size;

use super::abi::{self, Blank};
use super::format::{ColourSpace, FrameLayout, PixelFormat, VideoMode};
use crate::video::{FaultKind, ScreenError};

/// No real device lists more formats, sizes or rates.
const MAX_LIST_LENGTH: u32 = 128;
/// Asked of a device that takes any size or rate, or lists none.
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
    FaultKind::NoDevice.because(format!("{}: {error}{hint}", path.display()))
}

impl VideoNode {
    /// Changes nothing on the device.
    pub fn open(path: &Path) -> Result<Self, ScreenError> {
        let refuse = |why| FaultKind::NoDevice.because(format!("{} {why}", path.display()));
        let file = open_file(path).map_err(|error| open_error(path, &error))?;
        let mut capability = abi::v4l2_capability::blank();
        abi::querycap(&file, &mut capability).map_err(|_| refuse("is not a video device"))?;
        let name =
            String::from_utf8_lossy(capability.card.split(|&byte| byte == 0).next().unwrap_or_default());
        let node =
            Self { path: path.to_owned(), name: name.into(), file, capabilities: capability.device_caps };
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
                FaultKind::NoDevice.because(format!("{} is in use by another screen", self.path.display()))
            }
            TryLockError::Error(error) => open_error(&self.path, &error),
        })
    }

    /// What a failed call means for the screen.
    pub fn ioctl_error(&self, action: &str, error: Errno) -> ScreenError {
        let path = self.path.display();
        match error {
            Errno::EBUSY => FaultKind::NoDevice.because(format!("{path} is in use by another program")),
            Errno::ENODEV | Errno::ENXIO => FaultKind::NoDevice.because(format!("{path} was unplugged")),
            Errno::EINVAL | Errno::ERANGE | Errno::EPIPE | Errno::ENOMEM | Errno::ENOSPC => {
                FaultKind::UnsupportedMode.because(format!("{path} cannot {action}: {}", error.desc()))
            }
            _ => FaultKind::NoDevice.because(format!("{path} cannot {action}: {}", error.desc())),
        }
    }

    fn has_any(&self, any_of: u32) -> bool {
        self.capabilities & any_of != 0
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

    /// Those that we can read, best first.
    pub fn pixel_formats(&self) -> Vec<PixelFormat> {
        let fourccs: Vec<_> = enumerate(|index| {
            let mut format = abi::v4l2_fmtdesc { index, type_: self.buffer_type(), ..Blank::blank() };
            abi::enum_fmt(&self.file, &mut format).ok().map(|()| format.pixelformat)
        });
        PixelFormat::ALL.into_iter().filter(|encoding| fourccs.contains(&encoding.fourcc())).collect()
    }

    pub fn modes(&self) -> Vec<VideoMode> {
        let mut modes = Vec::new();
        for encoding in self.pixel_formats() {
            for size in self.sizes(encoding) {
                modes.extend(self.rates(encoding, size).into_iter().map(|rate| VideoMode {
                    pixel_format: encoding,
                    size,
                    rate,
                }));
            }
        }
        modes
    }

    fn sizes(&self, encoding: PixelFormat) -> Vec<Size> {
        let sizes = enumerate(|index| {
            let mut entry =
                abi::v4l2_frmsizeenum { index, pixel_format: encoding.fourcc(), ..Blank::blank() };
            abi::enum_framesizes(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let abi::v4l2_frmsize_discrete { width, height } = unsafe { entry.__bindgen_anon_1.discrete };
            (entry.type_ == abi::v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE)
                .then_some(Size { width, height })
        });
        if sizes.is_empty() { vec![DEFAULT_SIZE] } else { sizes }
    }

    fn rates(&self, encoding: PixelFormat, Size { width, height }: Size) -> Vec<u32> {
        let rates = enumerate(|index| {
            let pixel_format = encoding.fourcc();
            let mut entry = abi::v4l2_frmivalenum { index, pixel_format, width, height, ..Blank::blank() };
            abi::enum_frameintervals(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let rate = rate_of(unsafe { entry.__bindgen_anon_1.discrete });
            rate.filter(|_| entry.type_ == abi::v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE)
        });
        if rates.is_empty() { vec![DEFAULT_RATE] } else { rates }
    }

    /// Asks for a format, and returns what the driver made of it. `colorspace` is only a wish.
    pub fn set_format(&self, wanted: VideoMode, colorspace: u32) -> Result<FrameLayout, ScreenError> {
        let mut format = abi::v4l2_format { type_: self.buffer_type(), ..Blank::blank() };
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
            let (one, many) = (format.fmt.pix, format.fmt.pix_mp);
            if self.is_multiplanar() {
                let matrix = many.__bindgen_anon_1.ycbcr_enc.into();
                (
                    one,
                    many.plane_fmt[0].bytesperline,
                    ColourSpace::from_v4l2(many.colorspace, matrix, many.quantization.into()),
                )
            } else {
                (
                    one,
                    one.bytesperline,
                    ColourSpace::from_v4l2(one.colorspace, one.__bindgen_anon_1.ycbcr_enc, one.quantization),
                )
            }
        };
        if given.pixelformat != wanted.pixel_format.fourcc() {
            return Err(self.ioctl_error(&format!("give {wanted}"), Errno::EINVAL));
        }
        let size = Size { width: given.width, height: given.height };
        Ok(FrameLayout { mode: VideoMode { size, ..wanted }, stride, colours })
    }

    /// The rate that the driver chose, if it lets one be chosen.
    pub fn set_rate(&self, rate: u32) -> Option<u32> {
        let mut parameters = abi::v4l2_streamparm { type_: self.buffer_type(), ..Blank::blank() };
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
