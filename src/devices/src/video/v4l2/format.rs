//! Describes the pixel formats and modes of a capture device, and chooses among them.

use std::fmt;

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer_video::{VideoColorimetry, VideoFormat, VideoFrameFlags, VideoInfo, VideoMeta};
use protocol::Size;

use super::abi;
use crate::media::{JPEG_COLORIMETRY, RawFrame, VideoError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PixelFormat {
    Uyvy,
    Yuyv,
    Nv12,
    Yu12,
    Mjpeg,
    Bgr,
    Rgb,
}

impl PixelFormat {
    /// The formats, best first. RGB is last: it needs half as many lanes again, it must be converted, and Pi
    /// kernels disagree on the order of its bytes.
    pub const ALL: [Self; 7] =
        [Self::Uyvy, Self::Yuyv, Self::Nv12, Self::Yu12, Self::Mjpeg, Self::Bgr, Self::Rgb];

    fn identifiers(self) -> (&'static [u8; 4], VideoFormat) {
        match self {
            Self::Uyvy => (b"UYVY", VideoFormat::Uyvy),
            Self::Yuyv => (b"YUYV", VideoFormat::Yuy2),
            Self::Nv12 => (b"NV12", VideoFormat::Nv12),
            Self::Yu12 => (b"YU12", VideoFormat::I420),
            Self::Mjpeg => (b"MJPG", VideoFormat::Encoded),
            Self::Bgr => (b"BGR3", VideoFormat::Bgr),
            Self::Rgb => (b"RGB3", VideoFormat::Rgb),
        }
    }

    pub(super) fn fourcc(self) -> u32 {
        u32::from_le_bytes(*self.identifiers().0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct VideoMode {
    pub pixel_format: PixelFormat,
    pub size: Size,
    /// The rate in whole frames per second, so that 59.94 and 60 do not count as two modes.
    pub rate: u32,
}

impl fmt::Display for VideoMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} Hz as {}", self.size, self.rate, self.pixel_format.identifiers().0.escape_ascii())
    }
}

/// Picks a mode. A rate that catches brief messages comes first, then legible text, then not having to
/// decode.
pub fn best_mode(modes: &[VideoMode]) -> Option<VideoMode> {
    const MIN_GOOD_RATE: u32 = 25;
    const FULL_HD: u64 = 1920 * 1080;
    modes.iter().copied().min_by_key(|mode| {
        // Decoding is done on the capture thread, which a Pi cannot do 60 times a second.
        let ideal_rate = if mode.pixel_format == PixelFormat::Mjpeg { 30 } else { 60 };
        let slowness = MIN_GOOD_RATE.saturating_sub(mode.rate);
        (slowness, mode.size.area().abs_diff(FULL_HD), mode.pixel_format, mode.rate.abs_diff(ideal_rate))
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ColourSpace {
    bt709: bool,
    full_range: bool,
}

impl ColourSpace {
    /// Reads the V4L2 fields, where zero means the colour space's default. The frame size is no guide: a
    /// TC358743 gives BT.601 at 1080p too.
    pub(super) fn from_v4l2(space: u32, matrix: u32, quantization: u32) -> Self {
        Self {
            bt709: match matrix {
                0 => space == abi::v4l2_colorspace_V4L2_COLORSPACE_REC709,
                _ => matrix == abi::v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709,
            },
            full_range: match quantization {
                0 => space == abi::v4l2_colorspace_V4L2_COLORSPACE_JPEG,
                _ => quantization == abi::v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE,
            },
        }
    }

    fn colorimetry(self) -> VideoColorimetry {
        let name = match (self.bt709, self.full_range) {
            (false, false) => "bt601",
            (false, true) => JPEG_COLORIMETRY,
            (true, false) => "bt709",
            (true, true) => "1:3:5:1",
        };
        name.parse().expect("GStreamer knows these names")
    }
}

/// The layout of a frame in one of the device's buffers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrameLayout {
    pub mode: VideoMode,
    /// The number of bytes from one row to the next, in the first plane.
    pub stride: u32,
    pub colours: ColourSpace,
}

impl FrameLayout {
    /// Returns the offsets and strides of the planes, and their total size in bytes.
    fn planes(&self) -> (Vec<usize>, Vec<i32>, usize) {
        let (stride, height) = (self.stride as usize, self.mode.size.height as usize);
        let (luma, chroma) = (stride * height, stride / 2 * height.div_ceil(2));
        let step = self.stride as i32;
        match self.mode.pixel_format {
            PixelFormat::Nv12 => (vec![0, luma], vec![step; 2], luma + 2 * chroma),
            PixelFormat::Yu12 => {
                (vec![0, luma, luma + chroma], vec![step, step / 2, step / 2], luma + 2 * chroma)
            }
            _ => (vec![0], vec![step], luma),
        }
    }

    /// Wraps `memory`, of which `used` bytes were filled, as a frame. The format must not be MJPEG.
    pub fn frame(&self, memory: gst::Memory, used: usize, at: Timestamp) -> Result<RawFrame, VideoError> {
        let VideoMode { pixel_format, size: Size { width, height }, rate } = self.mode;
        let (offsets, strides, bytes) = self.planes();
        let format = pixel_format.identifiers().1;
        if used < bytes {
            return Err(VideoError(format!("only {used} of {bytes} bytes came")));
        }
        let mut buffer = gst::Buffer::new();
        let contents = buffer.make_mut();
        contents.append_memory(memory);
        VideoMeta::add_full(contents, VideoFrameFlags::empty(), format, width, height, &offsets, &strides)?;
        let info = VideoInfo::builder(format, width, height).fps((rate as i32, 1));
        if matches!(pixel_format, PixelFormat::Bgr | PixelFormat::Rgb) {
            return RawFrame::new(buffer, info.build()?, at).convert(VideoFormat::I420);
        }
        Ok(RawFrame::new(buffer, info.colorimetry(&self.colours.colorimetry()).build()?, at))
    }
}
