//! An open `/dev/videoN`: what it is, and the formats that it gives.
#![allow(unsafe_code)]

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use protocol::Size;

use super::abi::{self, Blank};
use super::format::{Colours, Encoding, Layout, Offer};
use crate::video::{Fault, FaultKind};

/// No real device lists more formats, sizes or rates.
const LONGEST_LIST: u32 = 128;
/// Asked of a device that takes any size or rate, or lists none.
const USUAL_SIZE: Size = Size { width: 1920, height: 1080 };
const USUAL_RATE: u32 = 30;

pub struct Node {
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

pub(super) fn unopened(path: &Path, error: &io::Error) -> Fault {
    let hint = match error.kind() {
        io::ErrorKind::PermissionDenied => "; this user must be in the group `video`",
        _ => "",
    };
    FaultKind::NoDevice.because(format!("{}: {error}{hint}", path.display()))
}

impl Node {
    /// Changes nothing on the device.
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let refuse = |why| FaultKind::NoDevice.because(format!("{} {why}", path.display()));
        let file = open_file(path).map_err(|error| unopened(path, &error))?;
        let mut about = abi::v4l2_capability::blank();
        abi::query_capabilities(&file, &mut about).map_err(|_| refuse("is not a video device"))?;
        let name = String::from_utf8_lossy(about.card.split(|&byte| byte == 0).next().unwrap_or_default());
        let node = Self { path: path.to_owned(), name: name.into(), file, capabilities: about.device_caps };
        let takes_pictures = abi::V4L2_CAP_VIDEO_M2M | abi::V4L2_CAP_VIDEO_M2M_MPLANE;
        let gives_pictures = abi::V4L2_CAP_VIDEO_CAPTURE | abi::V4L2_CAP_VIDEO_CAPTURE_MPLANE;
        if node.can(takes_pictures) || !node.can(gives_pictures) || !node.can(abi::V4L2_CAP_STREAMING) {
            return Err(refuse("does not capture video: it is a codec, an output or a source of metadata"));
        }
        Ok(node)
    }

    /// Keeps other screens and other services off the device, for as long as this is open.
    pub fn claim(&self) -> Result<(), Fault> {
        self.file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                FaultKind::NoDevice.because(format!("{} is in use by another screen", self.path.display()))
            }
            TryLockError::Error(error) => unopened(&self.path, &error),
        })
    }

    /// What a failed call means for the screen.
    pub fn fault(&self, doing: &str, error: Errno) -> Fault {
        let path = self.path.display();
        match error {
            Errno::EBUSY => FaultKind::NoDevice.because(format!("{path} is in use by another program")),
            Errno::ENODEV | Errno::ENXIO => FaultKind::NoDevice.because(format!("{path} was unplugged")),
            Errno::EINVAL | Errno::ERANGE | Errno::EPIPE | Errno::ENOMEM | Errno::ENOSPC => {
                FaultKind::UnsupportedMode.because(format!("{path} cannot {doing}: {}", error.desc()))
            }
            _ => FaultKind::NoDevice.because(format!("{path} cannot {doing}: {}", error.desc())),
        }
    }

    fn can(&self, any_of: u32) -> bool {
        self.capabilities & any_of != 0
    }

    pub(super) fn needs_media_controller(&self) -> bool {
        self.can(abi::V4L2_CAP_IO_MC)
    }

    pub(super) fn is_multiplanar(&self) -> bool {
        !self.can(abi::V4L2_CAP_VIDEO_CAPTURE)
    }

    pub(super) fn buffer_type(&self) -> u32 {
        if self.is_multiplanar() {
            abi::v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE
        } else {
            abi::v4l2_buf_type_V4L2_BUF_TYPE_VIDEO_CAPTURE
        }
    }

    /// Those that we can read, best first.
    pub fn encodings(&self) -> Vec<Encoding> {
        let codes: Vec<_> = list(|index| {
            let mut format = abi::v4l2_fmtdesc { index, type_: self.buffer_type(), ..Blank::blank() };
            abi::list_format(&self.file, &mut format).ok().map(|()| format.pixelformat)
        });
        Encoding::ALL.into_iter().filter(|encoding| codes.contains(&encoding.code())).collect()
    }

    pub fn offers(&self) -> Vec<Offer> {
        let mut offers = Vec::new();
        for encoding in self.encodings() {
            for size in self.sizes(encoding) {
                offers.extend(self.rates(encoding, size).into_iter().map(|rate| Offer {
                    encoding,
                    size,
                    rate,
                }));
            }
        }
        offers
    }

    fn sizes(&self, encoding: Encoding) -> Vec<Size> {
        let sizes = list(|index| {
            let mut entry = abi::v4l2_frmsizeenum { index, pixel_format: encoding.code(), ..Blank::blank() };
            abi::list_size(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let abi::v4l2_frmsize_discrete { width, height } = unsafe { entry.__bindgen_anon_1.discrete };
            (entry.type_ == abi::v4l2_frmsizetypes_V4L2_FRMSIZE_TYPE_DISCRETE)
                .then_some(Size { width, height })
        });
        if sizes.is_empty() { vec![USUAL_SIZE] } else { sizes }
    }

    fn rates(&self, encoding: Encoding, Size { width, height }: Size) -> Vec<u32> {
        let rates = list(|index| {
            let pixel_format = encoding.code();
            let mut entry = abi::v4l2_frmivalenum { index, pixel_format, width, height, ..Blank::blank() };
            abi::list_interval(&self.file, &mut entry).ok()?;
            // SAFETY: every member of the union is made of integers.
            let rate = rate_of(unsafe { entry.__bindgen_anon_1.discrete });
            rate.filter(|_| entry.type_ == abi::v4l2_frmivaltypes_V4L2_FRMIVAL_TYPE_DISCRETE)
        });
        if rates.is_empty() { vec![USUAL_RATE] } else { rates }
    }

    /// Asks for a format, and returns what the driver made of it. `colorspace` is only a wish.
    pub fn set_format(&self, wanted: Offer, colorspace: u32) -> Result<Layout, Fault> {
        let mut format = abi::v4l2_format { type_: self.buffer_type(), ..Blank::blank() };
        // Both forms of the structure begin with these four fields.
        format.fmt.pix.width = wanted.size.width;
        format.fmt.pix.height = wanted.size.height;
        format.fmt.pix.pixelformat = wanted.encoding.code();
        format.fmt.pix.field = abi::v4l2_field_V4L2_FIELD_NONE;
        if self.is_multiplanar() {
            format.fmt.pix_mp.colorspace = colorspace;
        } else {
            format.fmt.pix.colorspace = colorspace;
        }
        abi::set_format(&self.file, &mut format)
            .map_err(|error| self.fault(&format!("give {wanted}"), error))?;
        // SAFETY: every member of these unions is made of integers.
        let (given, stride, colours) = unsafe {
            let (one, many) = (format.fmt.pix, format.fmt.pix_mp);
            if self.is_multiplanar() {
                let matrix = many.__bindgen_anon_1.ycbcr_enc.into();
                (
                    one,
                    many.plane_fmt[0].bytesperline,
                    Colours::of(many.colorspace, matrix, many.quantization.into()),
                )
            } else {
                (
                    one,
                    one.bytesperline,
                    Colours::of(one.colorspace, one.__bindgen_anon_1.ycbcr_enc, one.quantization),
                )
            }
        };
        if given.pixelformat != wanted.encoding.code() {
            return Err(self.fault(&format!("give {wanted}"), Errno::EINVAL));
        }
        let size = Size { width: given.width, height: given.height };
        Ok(Layout { offer: Offer { size, ..wanted }, stride, colours })
    }

    /// The rate that the driver chose, if it lets one be chosen.
    pub fn set_rate(&self, rate: u32) -> Option<u32> {
        let mut parameters = abi::v4l2_streamparm { type_: self.buffer_type(), ..Blank::blank() };
        parameters.parm.capture.timeperframe = abi::v4l2_fract { numerator: 1, denominator: rate };
        abi::set_parameters(&self.file, &mut parameters).ok()?;
        // SAFETY: every member of the union is made of integers.
        rate_of(unsafe { parameters.parm.capture.timeperframe })
    }
}

fn list<T>(entry: impl FnMut(u32) -> Option<T>) -> Vec<T> {
    (0..LONGEST_LIST).map_while(entry).collect()
}

fn rate_of(period: abi::v4l2_fract) -> Option<u32> {
    let rate = period.denominator.saturating_add(period.numerator / 2).checked_div(period.numerator)?;
    Some(rate.clamp(1, 1000))
}
