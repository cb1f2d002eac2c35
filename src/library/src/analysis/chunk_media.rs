//! Prepares the images, audio and video of one chunk. Every call may block.

use base::config;
use bytes::Bytes;
use devices::audio::SampleRate;
use picture::{EncodedImage, ImageFormat, Picture};
use protocol::{Millis, Rect, Size};
use speech::wav;
use tokio_util::sync::CancellationToken;

use super::question::Modality;
use super::sampling::{self, FramePick};
use crate::recording::{Interval, LoggedAction, RecordingError, RecordingReader};

/// Whole frames can be small, because text is read from the close-ups.
const FRAME_PIXELS: f64 = 1280.0 * 720.0;
const DENSE_FRAME_PIXELS: f64 = 960.0 * 540.0;
/// The margin leaves room for the words beside a change.
const CLOSE_UP_MARGIN: Size = Size { width: 72, height: 20 };
/// A larger close-up would show no more detail than its whole frame.
const MAX_CLOSE_UP_PIXELS: u64 = 400_000;
const MAX_CLOSE_UPS: usize = 8;
/// This is how Qwen3-VL counts. Gemma charges `MIN_IMAGE_TOKENS` for any image.
const PIXELS_PER_TOKEN: u64 = 1024;
const MIN_IMAGE_TOKENS: u64 = 256;
/// The tokens that are reserved for the request's text and for the reply.
const TEXT_TOKENS: u64 = 2500;
/// The video is held in memory three times over while it is sent.
const MAX_VIDEO_BYTES: u64 = 32 << 20;

/// Describes which media to prepare for a chunk.
#[derive(Clone)]
pub struct MediaSpec {
    pub config: config::AnalysisConfig,
    pub modality: Modality,
    pub actions: Vec<LoggedAction>,
    pub split_depth: u32,
    pub context_tokens: Option<u32>,
    pub wants_video: bool,
}

#[derive(Default)]
pub struct ChunkMedia {
    /// The frames, in order of time.
    pub frames: Vec<ChunkFrame>,
    pub still_intervals: Vec<Interval>,
    /// A WAV file, unless the chunk is silent.
    pub audio: Option<Bytes>,
    /// The start time and bytes of an MP4 file.
    pub video: Option<(Millis, Bytes)>,
}

pub struct ChunkFrame {
    pub at: Millis,
    /// The whole frame as a JPEG.
    pub image: EncodedImage,
    /// When the frame's new content was on the screen.
    pub new_content: Option<Interval>,
    /// A crop of the new content at its native size.
    pub close_up: Option<EncodedImage>,
}

impl MediaSpec {
    pub fn prepare(
        &self,
        reader: &RecordingReader,
        cancel: &CancellationToken,
    ) -> Result<ChunkMedia, RecordingError> {
        let audio = Some(reader.audio()?).filter(|audio| !audio.is_empty());
        let audio = audio.map(|audio| wav::encode(&audio, SampleRate::INPUT).into());
        if self.modality == Modality::Audio {
            return Ok(ChunkMedia { audio, ..ChunkMedia::default() });
        }
        let mut frames = Vec::new();
        for (pick, area) in self.picks_within_budget(reader) {
            let picture = reader.decode(pick.tick, cancel)?;
            frames.push(ChunkFrame {
                at: reader.time(pick.tick),
                image: downscale(&picture, pick.is_dense),
                new_content: pick.new_content.map(|new_content| new_content.during),
                close_up: area.and_then(|area| picture.crop(area)).map(|crop| crop.encode(ImageFormat::Png)),
            });
        }
        frames.sort_by_key(|frame| frame.at);
        let video = (self.wants_video && reader.packet_bytes() <= MAX_VIDEO_BYTES)
            .then(|| reader.to_mp4().map(|(start, mp4)| (start, mp4.into())));
        let video =
            video.and_then(|video| video.inspect_err(|error| tracing::debug!("no film: {error}")).ok());
        Ok(ChunkMedia { frames, still_intervals: sampling::still_intervals(reader), audio, video })
    }

    /// Returns the picks that fit the host's context, each with the area of its close-up.
    pub fn picks_within_budget(&self, reader: &RecordingReader) -> Vec<(FramePick, Option<Rect>)> {
        let tokens = |pixels: u64| (pixels / PIXELS_PER_TOKEN).max(MIN_IMAGE_TOKENS);
        let mut tokens_left =
            self.context_tokens.map_or(u64::MAX, |all| u64::from(all).saturating_sub(TEXT_TOKENS));
        let mut taken: Vec<(FramePick, Option<Rect>)> = Vec::new();
        for pick in sampling::choose(reader, &self.actions, &self.config, self.split_depth) {
            let size = reader.size(pick.tick);
            let has_room = taken.iter().filter(|(_, area)| area.is_some()).count() < MAX_CLOSE_UPS;
            let area =
                pick.new_content.filter(|_| has_room).map(|new| new.region.expanded(CLOSE_UP_MARGIN, size));
            let area = area.filter(|area| area.size().area() <= MAX_CLOSE_UP_PIXELS.min(size.area() / 2));
            let cost = tokens(downscaled_size(size, pick.is_dense).area())
                + area.map_or(0, |area| tokens(area.size().area()));
            // A single image cannot show a change. If two are too many, the host will say so.
            if cost <= tokens_left || taken.len() < 2 {
                tokens_left = tokens_left.saturating_sub(cost);
                taken.push((pick, area));
            }
        }
        taken
    }
}

pub fn downscale(picture: &Picture, is_dense: bool) -> EncodedImage {
    let area = picture.content_area();
    picture.resized(area, downscaled_size(area.size(), is_dense)).encode(ImageFormat::Jpeg)
}

fn downscaled_size(size: Size, is_dense: bool) -> Size {
    let pixels = if is_dense { DENSE_FRAME_PIXELS } else { FRAME_PIXELS };
    size.scaled((pixels / size.area() as f64).sqrt().min(1.0))
}
