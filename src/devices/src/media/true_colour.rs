//! Makes a file's frame like a screen's: square pixels of eight bits, in limited range and sRGB's colours.
//!
//! Everything after this takes a frame's luma and its size as they are. GStreamer's own converter keeps the
//! levels when only the range differs, and has no tone mapping. Most frames need nothing, and are not copied.

use base::clock::Timestamp;
use gstreamer as gst;
use gstreamer_video::prelude::*;
use gstreamer_video::{
    VideoColorMatrix, VideoColorPrimaries, VideoColorRange, VideoColorimetry, VideoFormat, VideoFrameRef,
    VideoInfo,
};
use protocol::Size;

use super::frame::{RawFrame, check_size};
use super::pipeline::VideoError;
use super::tone_map::ToneMap;

/// Video up to this height is of standard definition, and has BT.601's matrix unless it names one.
const MAX_SD_HEIGHT: u32 = 576;

/// Converts the frames of one file.
#[derive(Default)]
pub(crate) struct TrueColour {
    tone_map: Option<(VideoColorimetry, Option<ToneMap>)>,
}

impl TrueColour {
    pub fn frame(&mut self, sample: &gst::Sample, at: Timestamp) -> Result<RawFrame, VideoError> {
        let mut frame = RawFrame::from_sample(sample, at)?;
        let (size, aspect, colours) = (frame.size(), frame.info.par(), colorimetry(sample, &frame.info));
        check_size(size)?;
        let (_, tone_map) = match self.tone_map.take().filter(|(known, _)| *known == colours) {
            Some(known) => self.tone_map.insert(known),
            None => self.tone_map.insert((colours, ToneMap::new(&colours))),
        };
        frame.info = describe(&frame, frame.info.format(), size, &colours)?;
        if let Some(tone_map) = tone_map.as_ref().filter(|_| frame.info.is_yuv()) {
            frame = map_tones(&frame, tone_map)?;
        }
        // The narrower direction is stretched, so that no detail is lost.
        let stretch = |side: u32, numerator: i32, denominator: i32| {
            let factor = f64::from(numerator) / f64::from(denominator);
            if factor > 1.0 { (f64::from(side) * factor / 2.0).round() as u32 * 2 } else { side }
        };
        let shape = Size {
            width: stretch(size.width, aspect.numer(), aspect.denom()),
            height: stretch(size.height, aspect.denom(), aspect.numer()),
        };
        let shape = if check_size(shape).is_ok() { shape } else { size };
        if shape != size || frame.info.format() != VideoFormat::I420 {
            frame = frame
                .convert_to(describe(&frame, VideoFormat::I420, shape, &frame.info.colorimetry())?, None)?;
        }
        if frame.info.colorimetry().range() == VideoColorRange::Range0_255 {
            limit_range(&mut frame)?;
        }
        Ok(frame)
    }
}

/// GStreamer's own reading drops all that a file says about its colours if that does not include the matrix.
fn colorimetry(sample: &gst::Sample, info: &VideoInfo) -> VideoColorimetry {
    let stated =
        sample.caps().and_then(|caps| caps.structure(0)?.get::<&str>("colorimetry").ok()?.parse().ok());
    let stated: VideoColorimetry = stated.unwrap_or_else(|| info.colorimetry());
    let matrix = match stated.matrix() {
        VideoColorMatrix::Unknown | VideoColorMatrix::Rgb
            if stated.primaries() == VideoColorPrimaries::Bt2020 =>
        {
            VideoColorMatrix::Bt2020
        }
        VideoColorMatrix::Unknown | VideoColorMatrix::Rgb if info.height() > MAX_SD_HEIGHT => {
            VideoColorMatrix::Bt709
        }
        VideoColorMatrix::Unknown | VideoColorMatrix::Rgb => VideoColorMatrix::Bt601,
        matrix => matrix,
    };
    let is_full = stated.range() == VideoColorRange::Range0_255;
    let range = if is_full { VideoColorRange::Range0_255 } else { VideoColorRange::Range16_235 };
    VideoColorimetry::new(range, matrix, stated.transfer(), stated.primaries())
}

/// Describes a progressive frame with square pixels, at the rate of `frame`.
fn describe(
    frame: &RawFrame,
    format: VideoFormat,
    size: Size,
    colours: &VideoColorimetry,
) -> Result<VideoInfo, VideoError> {
    Ok(VideoInfo::builder(format, size.width, size.height)
        .fps(frame.info.fps())
        .colorimetry(colours)
        .build()?)
}

fn limit_range(frame: &mut RawFrame) -> Result<(), VideoError> {
    let mut pixels = VideoFrameRef::from_buffer_ref_writable(frame.buffer.make_mut(), &frame.info)?;
    for (plane, steps) in [(0, 219), (1, 224), (2, 224)] {
        let limit = |level: &mut u8| *level = 16 + ((u16::from(*level) * steps + 127) / 255) as u8;
        pixels.plane_data_mut(plane)?.iter_mut().for_each(limit);
    }
    drop(pixels);
    let old = frame.info.colorimetry();
    let colours =
        VideoColorimetry::new(VideoColorRange::Range16_235, old.matrix(), old.transfer(), old.primaries());
    frame.info = describe(frame, VideoFormat::I420, frame.size(), &colours)?;
    Ok(())
}

/// Converts each pixel through linear light. A pixel of chroma gets the mean of its four.
fn map_tones(frame: &RawFrame, tone_map: &ToneMap) -> Result<RawFrame, VideoError> {
    let size = frame.size();
    let info = describe(frame, VideoFormat::I420, size, &"bt709".parse()?)?;
    let from = VideoFrameRef::from_buffer_ref_readable(&frame.buffer, &frame.info)?;
    let is_deep = frame.info.format() == VideoFormat::I42010le;
    let planes = [from.plane_data(0)?, from.plane_data(1)?, from.plane_data(2)?];
    let level = |plane: usize, x: usize, y: usize| {
        let row = &planes[plane][y * from.plane_stride()[plane] as usize..];
        if is_deep {
            f32::from(u16::from_le_bytes([row[2 * x], row[2 * x + 1]])) / 4.0
        } else {
            f32::from(row[x])
        }
    };
    let mut pixels = vec![0; info.size()];
    let index =
        |plane: usize, x: usize, y: usize| info.offset()[plane] + y * info.stride()[plane] as usize + x;
    let (width, height) = (size.width as usize, size.height as usize);
    // Most of a screen is flat colour.
    let mut last = ([-1.0; 3], [0.0; 3]);
    for (row, column) in
        (0..height.div_ceil(2)).flat_map(|row| (0..width.div_ceil(2)).map(move |column| (row, column)))
    {
        let (blue, red) = (level(1, column, row), level(2, column, row));
        let mut chroma = [0.5; 2];
        for (right, down) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
            let (x, y) = ((2 * column + right).min(width - 1), (2 * row + down).min(height - 1));
            let pixel = [level(0, x, y), blue, red];
            if pixel != last.0 {
                last = (pixel, tone_map.convert(pixel));
            }
            let [luma, blue, red] = last.1;
            pixels[index(0, x, y)] = (luma + 0.5) as u8;
            chroma = [chroma[0] + blue / 4.0, chroma[1] + red / 4.0];
        }
        (pixels[index(1, column, row)], pixels[index(2, column, row)]) = (chroma[0] as u8, chroma[1] as u8);
    }
    Ok(RawFrame::new(gst::Buffer::from_mut_slice(pixels), info, frame.at))
}
