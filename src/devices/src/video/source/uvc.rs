//! Captures from a USB (UVC) capture stick, which scales its input to one mode and never reports its signal.

use std::sync::Arc;
use std::time::Duration;

use super::bars::shows_colour_bars;
use super::mjpeg::MjpegDecoder;
use super::{FrameCounters, FrameSource, check_size};
use crate::media::RawFrame;
use crate::video::v4l2::{BufferQueue, FrameLayout, PixelFormat, VideoMode, VideoNode, best_mode};
use crate::video::{FaultKind, ScreenError};

pub struct UvcSource {
    queue: BufferQueue,
    layout: FrameLayout,
    decoder: Option<MjpegDecoder>,
    counters: FrameCounters,
    showing_bars: bool,
}

pub fn choose_format(node: &VideoNode) -> Result<VideoMode, ScreenError> {
    best_mode(&node.modes()).ok_or_else(|| {
        FaultKind::UnsupportedMode.error(format!("{} offers no YUV, MJPEG or RGB", node.path.display()))
    })
}

impl UvcSource {
    pub fn open(node: VideoNode) -> Result<Self, ScreenError> {
        let mut layout = node.set_format(choose_format(&node)?, 0)?;
        layout.mode.rate = node.set_rate(layout.mode.rate).unwrap_or(layout.mode.rate);
        let VideoMode { pixel_format, size, rate } = layout.mode;
        check_size(size)?;
        let decoder =
            (pixel_format == PixelFormat::Mjpeg).then(|| MjpegDecoder::start(size, rate)).transpose();
        let decoder = decoder.map_err(|error| FaultKind::UnsupportedMode.error(error))?;
        let node = Arc::new(node);
        let queue = BufferQueue::start(&node)?;
        tracing::info!(device = %node.path.display(), "capturing {}", layout.mode);
        Ok(Self { queue, layout, decoder, counters: FrameCounters::default(), showing_bars: false })
    }
}

impl FrameSource for UvcSource {
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<RawFrame>, ScreenError> {
        self.showing_bars = false;
        let Some(buffer) = self.queue.next(timeout, None)? else { return Ok(None) };
        let frame = self.counters.read_counted(buffer, |buffer| match &mut self.decoder {
            Some(decoder) => decoder.decode(&buffer.memory.map_readable()?[..buffer.used], buffer.at),
            None => buffer.into_frame(&self.layout),
        });
        self.showing_bars = frame.as_ref().is_some_and(shows_colour_bars);
        if self.showing_bars {
            let cause = "the stick shows colour bars, so it probably has no signal";
            return Err(FaultKind::NoSignal.error(cause));
        }
        Ok(frame)
    }

    fn counters(&mut self) -> &mut FrameCounters {
        &mut self.counters
    }

    fn survives_error(&self) -> bool {
        self.showing_bars
    }
}
