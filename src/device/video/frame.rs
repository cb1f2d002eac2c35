//! One uncompressed picture, still in the memory that its source gave it.

use std::time::Duration;

use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::{VideoConverter, VideoFormat, VideoFrameRef, VideoInfo};

use super::VideoError;
use crate::clock::Timestamp;
use crate::picture::{Luma, Picture, Size};

/// Assumed of a source that states no rate.
const USUAL_RATE: u64 = 30;
pub(super) const USUAL_PERIOD: Duration = Duration::from_nanos(1_000_000_000 / USUAL_RATE);

/// Clones share the pixels.
#[derive(Debug, Clone)]
pub struct RawFrame {
    pub(super) buffer: gst::Buffer,
    pub(super) info: VideoInfo,
    pub at: Timestamp,
}

impl RawFrame {
    pub(super) fn from_sample(sample: &gst::Sample, at: Timestamp) -> Result<Self, VideoError> {
        let (Some(buffer), Some(caps)) = (sample.buffer_owned(), sample.caps()) else {
            return Err(VideoError("a picture came without pixels or a format".into()));
        };
        Ok(Self { buffer, info: VideoInfo::from_caps(caps)?, at })
    }

    /// As a source would give it.
    pub fn from_picture(picture: &Picture, at: Timestamp) -> Result<Self, VideoError> {
        Self::from_pixels(VideoFormat::Rgbx, picture.size(), picture.rgbx().to_vec(), at)
    }

    pub(super) fn from_pixels(
        format: VideoFormat,
        size: Size,
        pixels: Vec<u8>,
        at: Timestamp,
    ) -> Result<Self, VideoError> {
        let info = VideoInfo::builder(format, size.width, size.height).fps((USUAL_RATE as i32, 1)).build()?;
        Self { buffer: gst::Buffer::from_mut_slice(pixels), info, at }.convert(VideoFormat::I420)
    }

    pub fn again_at(&self, at: Timestamp) -> Self {
        Self { at, ..self.clone() }
    }

    pub fn size(&self) -> Size {
        Size { width: self.info.width(), height: self.info.height() }
    }

    /// The time from one frame to the next.
    pub fn period(&self) -> Duration {
        let rate = self.info.fps();
        Duration::try_from_secs_f64(f64::from(rate.denom()) / f64::from(rate.numer())).unwrap_or(USUAL_PERIOD)
    }

    /// Sources give eight-bit YUV, whose luma can be read in place.
    pub fn read_luma<T>(&self, read: impl FnOnce(&Luma<'_>) -> T) -> Result<T, VideoError> {
        let frame = VideoFrameRef::from_buffer_ref_readable(&self.buffer, &self.info)?;
        let plane = frame.plane_data(frame.comp_plane(0))?;
        Ok(read(&Luma {
            samples: &plane[frame.comp_poffset(0) as usize..],
            width: frame.width() as usize,
            height: frame.height() as usize,
            stride: frame.comp_stride(0) as usize,
            step: frame.comp_pstride(0) as usize,
        }))
    }

    pub fn to_picture(&self) -> Result<Picture, VideoError> {
        let rgbx = self.convert(VideoFormat::Rgbx)?;
        let pixels =
            rgbx.buffer.try_into_inner().map_err(|_| VideoError("converted pixels were moved".into()))?;
        Picture::from_rgbx(self.size(), pixels).ok_or_else(|| VideoError("a picture has no pixels".into()))
    }

    fn convert(&self, format: VideoFormat) -> Result<Self, VideoError> {
        let info = VideoInfo::builder(format, self.info.width(), self.info.height())
            .fps(self.info.fps())
            .interlace_mode(self.info.interlace_mode())
            .build()?;
        let mut buffer = gst::Buffer::from_mut_slice(vec![0u8; info.size()]);
        let from = VideoFrameRef::from_buffer_ref_readable(&self.buffer, &self.info)?;
        let mut to = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &info)?;
        VideoConverter::new(&self.info, &info, None)?.frame_ref(&from, &mut to);
        drop(to);
        Ok(Self { buffer, info, at: self.at })
    }
}
