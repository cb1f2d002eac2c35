//! Making the pictures, sound and film of one chunk. All of it blocks.

use std::io::Read;

use base::config;
use base::picture::{EncodedImage, ImageFormat, Picture};
use bytes::Bytes;
use devices::audio::SampleRate;
use protocol::{Rect, Size};
use speech::wav;
use tokio_util::sync::CancellationToken;

use super::question::Modality;
use super::sampling::{self, FramePick, NewContent};
use crate::recording::{Interval, LoggedAction, Millis, RecordingError, RecordingReader};

/// Reading is left to the close-ups.
const FRAME_PIXELS: f64 = 1280.0 * 720.0;
const DENSE_FRAME_PIXELS: f64 = 960.0 * 540.0;
/// Room for the words beside a change.
const CLOSE_UP_MARGIN: Size = Size { width: 72, height: 20 };
/// Anything larger is no closer than its frame.
const MAX_CLOSE_UP_PIXELS: u64 = 400_000;
const MAX_CLOSE_UPS: usize = 8;
/// As Qwen3-VL counts; Gemma gives any picture the least.
const PIXELS_PER_TOKEN: u64 = 1024;
const MIN_IMAGE_TOKENS: u64 = 256;
/// For the words of the request, and the reply.
const TEXT_TOKENS: u64 = 2500;
/// It is held in memory three times over on its way out.
const MAX_VIDEO_BYTES: u64 = 32 << 20;

/// What is wanted of a chunk.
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
    /// In order of time.
    pub frames: Vec<ChunkFrame>,
    pub still_intervals: Vec<Interval>,
    /// A WAV file, unless all is silent.
    pub audio: Option<Bytes>,
    /// An MP4 file, and when it starts.
    pub video: Option<(Millis, Bytes)>,
}

pub struct ChunkFrame {
    pub at: Millis,
    /// A JPEG.
    pub image: EncodedImage,
    /// When what is new in it was on the screen.
    pub new_content: Option<Interval>,
    /// Of that, at its native size.
    pub close_up: Option<EncodedImage>,
}

impl MediaSpec {
    pub fn prepare(
        &self,
        reader: &RecordingReader,
        cancel: &CancellationToken,
    ) -> Result<ChunkMedia, RecordingError> {
        let audio = Some(reader.audio()?).filter(|audio| !audio.is_empty());
        let audio = audio.map(|audio| wav::encode(&audio, SampleRate::SPEECH).into());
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
        let film = (self.wants_video && reader.packet_bytes() <= MAX_VIDEO_BYTES).then(|| read_video(reader));
        let film = film.and_then(|film| film.inspect_err(|error| tracing::debug!("no film: {error}")).ok());
        Ok(ChunkMedia { frames, still_intervals: sampling::still_intervals(reader), audio, video: film })
    }

    /// The picks that fit the host's context, each with the area of its close-up.
    pub fn picks_within_budget(&self, reader: &RecordingReader) -> Vec<(FramePick, Option<Rect>)> {
        let tokens = |pixels: u64| (pixels / PIXELS_PER_TOKEN).max(MIN_IMAGE_TOKENS);
        let mut left = self.context_tokens.map_or(u64::MAX, |all| u64::from(all).saturating_sub(TEXT_TOKENS));
        let mut taken: Vec<(FramePick, Option<Rect>)> = Vec::new();
        for pick in sampling::choose(reader, &self.actions, &self.config, self.split_depth) {
            let size = reader.size(pick.tick);
            let has_room = taken.iter().filter(|(_, area)| area.is_some()).count() < MAX_CLOSE_UPS;
            let area = pick
                .new_content
                .filter(|_| has_room)
                .map(|NewContent { region, .. }| region.expanded(CLOSE_UP_MARGIN, size));
            let area = area.filter(|area| area.size().area() <= MAX_CLOSE_UP_PIXELS.min(size.area() / 2));
            let cost = tokens(downscaled_size(size, pick.is_dense).area())
                + area.map_or(0, |area| tokens(area.size().area()));
            // One picture could show no change. If two are too many, the host will say so.
            if cost <= left || taken.len() < 2 {
                left = left.saturating_sub(cost);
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

fn read_video(reader: &RecordingReader) -> Result<(Millis, Bytes), RecordingError> {
    let ((start, mut file), mut bytes) = (reader.to_mp4()?, Vec::new());
    file.read_to_end(&mut bytes)?;
    Ok((start, bytes.into()))
}
